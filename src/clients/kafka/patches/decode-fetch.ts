/**
 * Replaces the function that turns a fetch response into messages. The original has three faults:
 * - It overflows the stack on a batch of about 130,000 records. https://github.com/tulios/kafkajs/pull/1723
 * - It never gets past a batch that compaction has emptied. https://github.com/tulios/kafkajs/issues/1072
 * - It never gets past a batch that it cannot decode.
 */
import { crc32c } from '@node-rs/crc32';
import { messageOf } from '../../../runtime/errors.js';
import { internal, replaceModule } from '../protocol/internals.js';
import {
  AT,
  BATCH_HEADER_BYTES,
  type FetchedMessage,
  IN_TRANSACTION,
  isPlain,
  unpack,
} from '../protocol/record-batch.js';

interface Decoder {
  buffer: Buffer;
  offset: number;
  readInt32(): number;
  readBytes(length: number): Buffer;
}

const MODULE = 'protocol/requests/fetch/v4/decodeMessages';
const original = internal<(response: Decoder) => Promise<FetchedMessage[]>>(MODULE);
const Decoder = internal<new (buffer: Buffer) => Decoder>('protocol/decoder');
const decodeBatch = internal<(batch: Decoder) => Promise<{ records: FetchedMessage[] }>>(
  'protocol/recordBatch/v0/decoder',
);

const SIZE_BYTES = 4;
/** Tiny records take far more memory as objects than as bytes. */
const MAX_BATCH_RECORDS = 1_000_000;
const RECORD_OVERHEAD_BYTES = 256;
/** Each batch of a fetch may expand greatly. Decoding stops at this size, and the next fetch gets the rest. */
const ENOUGH_BYTES = 16 * 1024 * 1024;

replaceModule(MODULE, decodeMessages);

async function decodeMessages(response: Decoder): Promise<FetchedMessage[]> {
  const size = response.buffer.readInt32BE(response.offset);
  const magic = response.buffer[response.offset + SIZE_BYTES + AT.magic];
  if (size < BATCH_HEADER_BYTES || magic !== 2) return original(response);

  const messages: FetchedMessage[] = [];
  let bytes = 0;
  for (const batch of wholeBatches(response.readBytes(response.readInt32()))) {
    for (const message of await messagesOf(batch)) {
      messages.push(message);
      bytes += weightOf(message);
    }
    if (bytes > ENOUGH_BYTES) break;
  }
  return messages;
}

function* wholeBatches(fetched: Buffer): Generator<Buffer> {
  for (let rest = fetched; rest.length >= BATCH_HEADER_BYTES;) {
    const size = Math.max(AT.afterLength + rest.readInt32BE(AT.length), BATCH_HEADER_BYTES);
    // A fetch ends wherever its size limit falls.
    if (size > rest.length) return;
    yield rest.subarray(0, size);
    rest = rest.subarray(size);
  }
}

async function messagesOf(batch: Buffer): Promise<FetchedMessage[]> {
  const last = {
    offset: String(Number(batch.readBigInt64BE()) + Math.max(0, batch.readInt32BE(AT.lastOffsetDelta))),
    key: null,
    batchContext: {
      producerId: String(batch.readBigInt64BE(AT.producerId)),
      inTransaction: (batch.readInt16BE(AT.attributes) & IN_TRANSACTION) !== 0,
    },
  };
  try {
    if (crc32c(batch.subarray(AT.attributes)) !== batch.readUInt32BE(AT.crc))
      throw new Error('its checksum is wrong');
    if (batch.readInt32BE(AT.count) > MAX_BATCH_RECORDS)
      throw new Error(`it holds more than ${MAX_BATCH_RECORDS} records`);
    const records = isPlain(batch)
      ? unpack(batch, last.batchContext)
      : (await decodeBatch(new Decoder(batch))).records;
    // The position must move to the end of the batch. A control record does that, and no handler sees it.
    if (records.at(-1)?.offset !== last.offset) records.push({ ...last, isControlRecord: true });
    return records;
  } catch (error) {
    const timestamp = String(batch.readBigInt64BE(AT.maxTimestamp));
    const unreadable = `The record batch from offset ${batch.readBigInt64BE()} to ${last.offset} cannot be read: ${messageOf(error)}`;
    return [{ ...last, timestamp, value: batch, unreadable, isControlRecord: false }];
  }
}

function weightOf({ key, value, headers = {} }: FetchedMessage): number {
  let bytes = RECORD_OVERHEAD_BYTES + (key?.length ?? 0) + (value?.length ?? 0);
  for (const name in headers) for (const part of [name, headers[name]].flat()) bytes += part?.length ?? 0;
  return bytes;
}
