import { createRequire } from 'node:module';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { crc32c } from '@node-rs/crc32';
import { internal } from '../../../src/clients/kafka/kafkajs.js';
import { pack, unpack } from '../../../src/clients/kafka/protocol/record-batch.js';
import { toRecord } from '../../../src/clients/kafka/record.js';

const seed = Number(process.env.SEED ?? 11);
const Decoder = internal('protocol/decoder');
const decodeBatch = internal('protocol/recordBatch/v0/decoder');
const { RecordBatch } = internal('protocol/recordBatch/v0');
const Record = internal('protocol/recordBatch/record/v0');
const originalCrc = createRequire(import.meta.url)('kafkajs/src/protocol/recordBatch/crc32C/crc32C');

const NOW = 1_772_438_400_000;
const some = fc.oneof(
  fc.string({ unit: 'binary' }),
  fc.constantFrom(0, 63, 64, 8191, 8192).map((length) => Buffer.alloc(length, 'event')),
);
const bytes = fc.option(some);
const headers = fc.dictionary(fc.constantFrom('a', 'é', 'tributary-origin'), fc.oneof(some, fc.array(some)));
const message = fc.record({ key: bytes, value: bytes, headers }, { requiredKeys: ['value'] });
const messages = fc.array(message, { minLength: 1, maxLength: 80, size: 'max' });

const byKafkajs = async (all, more = {}) => {
  const records = all.map((one, offsetDelta) => Record({ offsetDelta, ...one }));
  const times = { firstTimestamp: NOW, maxTimestamp: NOW };
  return (await RecordBatch({ records, lastOffsetDelta: all.length - 1, ...times, ...more })).buffer;
};

test("the checksum is kafkajs's, at any length and alignment", () => {
  expect(crc32c(Buffer.from('123456789'))).toBe(0xe3069283);
  fc.assert(
    fc.property(fc.uint8Array({ maxLength: 200, size: 'max' }), fc.nat(7), (array, skipped) => {
      const part = Buffer.from(array).subarray(skipped);
      expect(crc32c(part)).toBe(originalCrc(part));
    }),
    { seed },
  );
});

test('a batch is packed into the very bytes that kafkajs gives', async () => {
  await fc.assert(
    fc.asyncProperty(messages, async (all) => pack(all, NOW).equals(await byKafkajs(all))),
    { seed, numRuns: 40 },
  );
});

test('a batch is unpacked into the records that kafkajs gives', async () => {
  const dated = fc.tuple(message, fc.integer({ min: -1e9, max: 1e9 }), fc.nat(70_000));
  const asRecords = (all) => JSON.stringify(all.map((one) => toRecord('topic', 0, one)));
  await fc.assert(
    fc.asyncProperty(fc.array(dated, { maxLength: 4 }), fc.maxSafeNat(), async (all, offset) => {
      const sent = all.map(([one, timestampDelta, offsetDelta]) => ({ ...one, timestampDelta, offsetDelta }));
      const batch = await byKafkajs(sent, { firstOffset: Math.floor(offset / 2) });
      const { records } = await decodeBatch(new Decoder(batch));
      expect(asRecords(unpack(batch, {}))).toBe(asRecords(records));
    }),
    { seed, numRuns: 60 },
  );
});

test('a batch that holds less than it says is refused', () => {
  const batch = pack([{ value: 'one' }, { value: 'two' }], NOW);
  for (let length = 61; length < batch.length; length += 1)
    expect(() => unpack(batch.subarray(0, length), {})).toThrow();
});
