import { expect, test } from 'vitest';
import { DECOMPRESSORS } from '../../../src/clients/kafka/codecs.js';
import { internal } from '../../../src/clients/kafka/kafkajs.js';

const Decoder = internal('protocol/decoder');
const Batch = internal('consumer/batch');
const { RecordBatch } = internal('protocol/recordBatch/v0');
const Record = internal('protocol/recordBatch/record/v0');

async function fetched(...batches) {
  const encoded = await Promise.all(batches.map(async (batch) => (await RecordBatch(batch)).buffer));
  const size = Buffer.alloc(4);
  size.writeInt32BE(Buffer.concat(encoded).length);
  const messages = await internal('protocol/requests/fetch/v4/decodeMessages')(
    new Decoder(Buffer.concat([size, ...encoded])),
  );
  return new Batch('topic', '0', { partition: 0, highWatermark: '1000000', messages });
}

test('a batch of 150,000 records is decoded', async () => {
  const records = Array.from({ length: 150_000 }, (_, offsetDelta) => Record({ offsetDelta, value: 'x' }));
  expect((await fetched({ records, lastOffsetDelta: records.length - 1 })).messages).toHaveLength(150_000);
});

test('a batch that compaction has emptied moves the position, and shows no record', async () => {
  const batch = await fetched({ records: [], lastOffsetDelta: 41 });
  expect([batch.messages, batch.isEmptyDueToFiltering(), batch.lastOffset()]).toEqual([[], true, '41']);
});

test('aborted records stay hidden where transactions overlap', () => {
  const record = (offset, producerId, marker?) => ({
    offset: String(offset),
    key: Buffer.from([0, 0, 0, marker ?? 0]),
    isControlRecord: marker !== undefined,
    batchContext: { producerId, inTransaction: true },
  });
  const messages = [
    record(0, 'a'),
    record(1, 'b'),
    record(2, 'b', 0),
    record(3, 'a'),
    record(4, 'a', 0),
    record(5, 'a'),
    record(6, 'a', 1),
  ];
  const abortedTransactions = [
    { producerId: 'b', firstOffset: '1' },
    { producerId: 'a', firstOffset: '0' },
  ];
  expect(
    new Batch('topic', '0', { messages, abortedTransactions }).messages.map(({ offset }) => offset),
  ).toEqual(['5']);
});

test("snappy is read in Java's framing", () => {
  const block = (text) =>
    Buffer.from([0, 0, 0, text.length + 2, text.length, (text.length - 1) << 2, ...Buffer.from(text)]);
  const header = Buffer.from('\x82SNAPPY\0\0\0\0\x01\0\0\0\x01', 'latin1');
  expect(DECOMPRESSORS.Snappy(Buffer.concat([header, block('open'), block('lineage')])).toString()).toBe(
    'openlineage',
  );
});
