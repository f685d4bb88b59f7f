import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { compressFrameSync } from 'lz4-napi';
import snappy from 'snappyjs';
import { describe, expect, test } from 'vitest';
import { DECOMPRESSORS, MAX_BATCH_BYTES } from '../../../src/clients/kafka/protocol/codecs.js';
import { internal, kafkajs } from '../../../src/clients/kafka/kafkajs.js';
import { toRecord } from '../../../src/clients/kafka/record.js';

const Decoder = internal('protocol/decoder');
const crc32C = internal('protocol/recordBatch/crc32C');
const { RecordBatch } = internal('protocol/recordBatch/v0');
const Record = internal('protocol/recordBatch/record/v0');

const HEADER_BYTES = 61;
const MIB = 1024 * 1024;
const repeated = (bytes, count) => Buffer.concat(Array(count).fill(bytes));
const OVER = MAX_BATCH_BYTES / MIB + 1;

const ZSTD_HEADER = Buffer.from('28b52ffd0058', 'hex');
const zstdBlock = (type, size, content, isLast = 0) => {
  const header = Buffer.alloc(3);
  header.writeUIntLE((size << 3) | (type << 1) | isLast, 0, 3);
  return Buffer.concat([header, content]);
};
const zstd = (bytes, before = Buffer.alloc(0)) =>
  Buffer.concat([ZSTD_HEADER, before, zstdBlock(0, bytes.length, bytes, 1)]);

/** For each codec, how to compress, and a small input that expands beyond the bound. */
const CODECS = {
  GZIP: [gzipSync, () => repeated(gzipSync(Buffer.alloc(MIB)), OVER)],
  Snappy: [
    snappy.compress,
    () => {
      const block = Buffer.concat([Buffer.alloc(4), snappy.compress(Buffer.alloc(MIB))]);
      block.writeInt32BE(block.length - 4);
      return Buffer.concat([
        Buffer.from('\x82SNAPPY\0\0\0\0\x01\0\0\0\x01', 'latin1'),
        repeated(block, OVER),
      ]);
    },
  ],
  LZ4: [
    (bytes) => compressFrameSync(bytes, { blockChecksums: true, contentChecksum: true }),
    () => {
      const frame = compressFrameSync(Buffer.alloc(MIB));
      return Buffer.concat([frame.subarray(0, 7), repeated(frame.subarray(7, -4), OVER), frame.subarray(-4)]);
    },
  ],
  ZSTD: [zstd, () => zstd(Buffer.alloc(1), repeated(zstdBlock(1, MIB / 8, Buffer.alloc(1)), OVER * 8))],
};

/** Two records from `firstOffset`, with whatever `pack` makes of them as the body. */
async function batchOf(firstOffset, codec = 'None', pack = (bytes) => bytes, value = 'event'.repeat(200)) {
  const records = [0, 1].map((offsetDelta) => Record({ offsetDelta, value }));
  const { buffer } = await RecordBatch({ firstOffset, records, lastOffsetDelta: 1 });
  const batch = Buffer.concat([buffer.subarray(0, HEADER_BYTES), pack(buffer.subarray(HEADER_BYTES))]);
  batch.writeInt32BE(batch.length - 12, 8);
  batch.writeInt16BE(kafkajs.CompressionTypes[codec], 21);
  batch.writeUInt32BE(crc32C(batch.subarray(21)), 17);
  return batch;
}

async function fetched(...batches) {
  const response = Buffer.concat([Buffer.alloc(4), ...batches]);
  response.writeInt32BE(response.length - 4);
  const messages = await internal('protocol/requests/fetch/v4/decodeMessages')(new Decoder(response));
  return messages.map((message) => toRecord('topic', 0, message));
}
const outline = (records) => records.map(({ offset, unreadable }) => (unreadable ? `${offset}!` : offset));

describe.each(Object.entries(CODECS))('%s', (codec, [compress, tooLarge]) => {
  test.each([
    ['over the bound', tooLarge, /more than 256 MiB/],
    ['cut short', (bytes) => compress(bytes).subarray(0, -9), /cannot be read/],
    ['of other bytes', () => Buffer.alloc(40, 0x7f), /cannot be read/],
  ])('a batch %s is one record, between sound ones', async (_, pack, reason) => {
    const bad = await batchOf(2, codec, pack);
    const records = await fetched(await batchOf(0, codec, compress), bad, await batchOf(4, codec, compress));
    expect(outline(records)).toEqual([0, 1, '3!', 4, 5]);
    expect(records[2].unreadable).toMatch(reason);
    expect(records[2].value.equals(bad)).toBe(true);
    expect(String(records[4].value)).toBe('event'.repeat(200));
  });
});

test.each(['Snappy', 'LZ4'])(
  '%s is measured rightly on text, and on bytes that do not compress',
  async (codec) => {
    const text = readFileSync(new URL('../../../package-lock.json', import.meta.url));
    for (const bytes of [text, gzipSync(text)])
      expect(bytes.equals(await DECOMPRESSORS[codec](CODECS[codec][0](bytes)))).toBe(true);
  },
);

test('a flipped bit is noticed, and a batch that the fetch cut short is left for the next', async () => {
  const flipped = await batchOf(0);
  flipped[100] ^= 1;
  expect(outline(await fetched(flipped, (await batchOf(2)).subarray(0, 200)))).toEqual(['1!']);
});

test('one fetch does not expand many large batches at once', async () => {
  const large = await batchOf(0, 'GZIP', gzipSync, Buffer.alloc(33 * MIB));
  expect(outline(await fetched(large, await batchOf(2)))).toEqual([0, 1]);
});

test("snappy is read in Java's framing", () => {
  const block = (text) =>
    Buffer.from([0, 0, 0, text.length + 2, text.length, (text.length - 1) << 2, ...Buffer.from(text)]);
  const header = Buffer.from('\x82SNAPPY\0\0\0\0\x01\0\0\0\x01', 'latin1');
  expect(DECOMPRESSORS.Snappy(Buffer.concat([header, block('open'), block('lineage')])).toString()).toBe(
    'openlineage',
  );
});
