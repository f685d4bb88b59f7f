/**
 * Reads and writes uncompressed record batches in Kafka's format 2. kafkajs allocates several buffers and big
 * integers per record, which costs more than processing a small record does. It still handles all other batches.
 */
import { crc32c } from '@node-rs/crc32';

/** Positions in the header of a record batch. */
export const AT = {
  length: 8,
  afterLength: 12,
  magic: 16,
  crc: 17,
  attributes: 21,
  lastOffsetDelta: 23,
  firstTimestamp: 27,
  maxTimestamp: 35,
  producerId: 43,
  count: 57,
};
export const BATCH_HEADER_BYTES = 61;
export const IN_TRANSACTION = 0x10;
const MAGIC = 2;

type Bytes = Buffer | string | null | undefined;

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

export interface Message {
  key?: Bytes;
  value: Bytes;
  headers?: Record<string, Bytes | Bytes[]>;
  timestamp?: string;
}

export function byteLength(bytes: Bytes): number {
  return typeof bytes === 'string' ? Buffer.byteLength(bytes) : (bytes?.length ?? 0);
}

/** Not compressed, not a transaction's marker, and dated by its producer. */
export function isPlain(batch: Buffer): boolean {
  return (batch.readInt16BE(AT.attributes) & ~IN_TRANSACTION) === 0;
}

export function unpack(batch: Buffer, batchContext: FetchedMessage['batchContext']): FetchedMessage[] {
  const firstOffset = Number(batch.readBigInt64BE());
  const firstTimestamp = Number(batch.readBigInt64BE(AT.firstTimestamp));
  const cursor = new Cursor(batch, BATCH_HEADER_BYTES);
  const messages: FetchedMessage[] = [];
  for (let left = batch.readInt32BE(AT.count); left > 0; left -= 1) {
    const end = cursor.readNumber() + cursor.at;
    // A record's attributes are unused.
    cursor.at += 1;
    const timestamp = String(firstTimestamp + cursor.readNumber());
    const offset = String(firstOffset + cursor.readNumber());
    const key = cursor.readBytes();
    const value = cursor.readBytes();
    const headers: FetchedMessage['headers'] = {};
    // If a header is repeated, its last value counts.
    for (let count = cursor.readNumber(); count > 0; count -= 1)
      headers[String(cursor.readBytes())] = cursor.readBytes();
    if (cursor.at !== end) throw new Error('a record is not as long as it says');
    messages.push({ offset, timestamp, key, value, headers, isControlRecord: false, batchContext });
  }
  return messages;
}

/** A batch of a producer that is not idempotent, with all records dated `now`. */
export function pack(messages: readonly Message[], now: number): Buffer {
  const records = messages.map(({ key, value, headers }, index) => {
    const pairs = headers
      ? Object.entries(headers).flatMap(([name, sent]) => [sent].flat().flatMap((one) => [name, one]))
      : [];
    // One byte each for the attributes and the timestamp's delta.
    let size =
      2 + sizeOfNumber(index) + sizeOfBytes(key) + sizeOfBytes(value) + sizeOfNumber(pairs.length / 2);
    for (const part of pairs) size += sizeOfBytes(part);
    return { key, value, pairs, size };
  });
  const batch = Buffer.alloc(
    records.reduce((sum, { size }) => sum + sizeOfNumber(size) + size, BATCH_HEADER_BYTES),
  );
  const cursor = new Cursor(batch, BATCH_HEADER_BYTES);
  records.forEach(({ key, value, pairs, size }, index) => {
    cursor.writeNumber(size);
    cursor.at += 2;
    cursor.writeNumber(index);
    cursor.writeBytes(key);
    cursor.writeBytes(value);
    cursor.writeNumber(pairs.length / 2);
    for (const part of pairs) cursor.writeBytes(part);
  });
  batch.writeInt32BE(batch.length - AT.afterLength, AT.length);
  batch.writeInt8(MAGIC, AT.magic);
  batch.writeInt32BE(messages.length - 1, AT.lastOffsetDelta);
  for (const at of [AT.firstTimestamp, AT.maxTimestamp]) batch.writeBigInt64BE(BigInt(now), at);
  batch.writeBigInt64BE(-1n, AT.producerId);
  batch.writeInt32BE(messages.length, AT.count);
  batch.writeUInt32BE(crc32c(batch.subarray(AT.attributes)), AT.crc);
  return batch;
}

const zigzag = (number: number): number => (number < 0 ? -2 * number - 1 : 2 * number);

function sizeOfNumber(number: number): number {
  return Math.ceil((32 - Math.clz32(zigzag(number) | 1)) / 7);
}

function sizeOfBytes(bytes: Bytes): number {
  const length = byteLength(bytes);
  return sizeOfNumber(length) + length;
}

/** Numbers are zigzag varints. Bytes follow their length, which is -1 for none. */
class Cursor {
  constructor(
    private readonly buffer: Buffer,
    public at: number,
  ) {}

  readNumber(): number {
    let encoded = 0;
    for (let weight = 1; ; weight *= 128) {
      const byte = this.buffer[this.at++];
      if (byte === undefined) throw new Error('it ends within a record');
      encoded += (byte & 0x7f) * weight;
      if (byte < 0x80) return encoded % 2 === 0 ? encoded / 2 : -(encoded + 1) / 2;
    }
  }

  readBytes(): Buffer | null {
    const length = this.readNumber();
    return length < 0 ? null : this.buffer.subarray(this.at, (this.at += length));
  }

  writeNumber(number: number): void {
    let rest = zigzag(number);
    for (; rest >= 0x80; rest >>>= 7) this.buffer[this.at++] = (rest & 0x7f) | 0x80;
    this.buffer[this.at++] = rest;
  }

  writeBytes(bytes: Bytes): void {
    if (bytes === null || bytes === undefined) return this.writeNumber(-1);
    this.writeNumber(byteLength(bytes));
    this.at +=
      typeof bytes === 'string' ? this.buffer.write(bytes, this.at) : bytes.copy(this.buffer, this.at);
  }
}
