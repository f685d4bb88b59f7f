import fc from 'fast-check';
import { expect, test } from 'vitest';
import { LatestRecords } from '../../src/engine/catalog/latest-records.js';

test('gives the last value under each key, byte for byte, by subject and in the order of the topic', () => {
  const key = fc.constantFrom('a/1', 'a/1/seen', 'a/7', 'b/1', 'b/1/seen');
  const bytes = fc.oneof(fc.uint8Array(), fc.constantFrom('\n', '{"é":"\n"}\n'), fc.constant(null));
  fc.assert(
    fc.property(fc.array(fc.array(fc.tuple(key, bytes))), (fetches) => {
      const latest = new LatestRecords('catalog', 0);
      const expected = new Map();
      let next = 0;
      for (const fetched of fetches) {
        const records = fetched.map(([name, value]) => ({
          key: Buffer.from(name),
          value: value && Buffer.from(value),
          offset: next++,
        }));
        latest.add(records);
        for (const record of records) if (record.value) expected.set(String(record.key), record);
      }

      const inOrder = [...expected.values()].sort((a, b) => a.offset - b.offset);
      const groups = [...latest.bySubject()];
      for (const id of ['a', 'b']) {
        const isOwn = (record) => String(record.key).startsWith(id);
        expect(groups.find((group) => group.some(isOwn)) ?? []).toMatchObject(inOrder.filter(isOwn));
      }
    }),
    { seed: 18 },
  );
});
