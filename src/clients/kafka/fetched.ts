/** Replacements for the two kafkajs functions that turn a fetch response into messages. */
import { messageOf } from '../../runtime/errors.js';
import { crc32c } from './crc32c.js';
import { AT, BATCH_HEADER_BYTES, IN_TRANSACTION, isPlain, unpack } from './packed.js';

export interface FetchedMessage {
  offset: string;
  timestamp?: string;
  key: Buffer | null;
  value?: Buffer | null;
  headers?: Record<string, Buffer | null | (Buffer | null)[]>;
  unreadable?: string;
  isControlRecord: boolean;
  batchContext: { producerId: string; inTransaction: boolean };
}

interface Decoder {
  buffer: Buffer;
  offset: number;
  readInt32(): number;
  readBytes(length: number): Buffer;
}

interface Internals {
  Decoder: new (buffer: Buffer) => Decoder;
  decodeBatch: (decoder: Decoder) => Promise<{ records: FetchedMessage[] }>;
  decodeLegacy: (decoder: Decoder) => Promise<FetchedMessage[]>;
}

const SIZE_BYTES = 4;
/** Tiny records take far more memory as objects than as bytes. */
const MAX_BATCH_RECORDS = 1_000_000;
const RECORD_OVERHEAD_BYTES = 256;
/** One fetch can hold many batches that each expand to the bound. Past this, the rest is fetched again. */
const ENOUGH_BYTES = 16 * 1024 * 1024;
const ABORT_MARKER = Buffer.alloc(4);

/**
 * The original overflows the stack on a batch of about 130,000 records (kafkajs #1723), and never
 * gets past a batch that compaction has emptied (#1072), or one that it cannot decode.
 */
export function decodeFetched(internals: Internals): Internals['decodeLegacy'] {
  return async (response) => {
    const size = response.buffer.readInt32BE(response.offset);
    const magic = response.buffer[response.offset + SIZE_BYTES + AT.magic];
    if (size < BATCH_HEADER_BYTES || magic !== 2) return internals.decodeLegacy(response);

    const messages: FetchedMessage[] = [];
    let bytes = 0;
    for (const batch of wholeBatches(response.readBytes(response.readInt32()))) {
      for (const message of await messagesOf(batch, internals)) {
        messages.push(message);
        bytes += weightOf(message);
      }
      if (bytes > ENOUGH_BYTES) break;
    }
    return messages;
  };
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

async function messagesOf(batch: Buffer, { Decoder, decodeBatch }: Internals): Promise<FetchedMessage[]> {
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
    // Control records are hidden from handlers but move the position, as these need to.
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

interface Fetched {
  messages: FetchedMessage[];
  abortedTransactions?: { producerId: string; firstOffset: string }[] | null;
}

/** The original lets aborted records through where the transactions of two producers overlap. */
export function withoutAborted({ messages, abortedTransactions }: Fetched): FetchedMessage[] {
  if (!abortedTransactions?.length) return messages;
  const ahead = abortedTransactions.toSorted((a, b) => Number(b.firstOffset) - Number(a.firstOffset));
  const aborting = new Set<string>();
  return messages.filter(({ offset, key, isControlRecord, batchContext: { producerId, inTransaction } }) => {
    for (let next = ahead.at(-1); next && Number(next.firstOffset) <= Number(offset); next = ahead.at(-1)) {
      aborting.add(next.producerId);
      ahead.pop();
    }
    if (isControlRecord && key?.equals(ABORT_MARKER)) aborting.delete(producerId);
    return !(inTransaction && aborting.has(producerId));
  });
}
