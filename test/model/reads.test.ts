import fc from 'fast-check';
import { expect, test } from 'vitest';
import { currentReads, READ_DAYS_REMEMBERED } from '../../src/model/reads.js';
import { statement } from '../../src/model/statement.js';
import { join } from '../../src/model/subject.js';
import { DAY } from '../../src/model/time.js';

const TABLE = { type: 'dataset', namespace: 'bigquery', name: 'shop.mart.orders' };

const total = ({ day, count, project = 'a', definition = 'history', people = 0 }) => {
  const lastReadAt = day * DAY + count;
  const columns = [{ name: 'id', count, lastReadAt }];
  const counts = { count, lastReadAt, withUnknownColumns: 0, serviceAccounts: [], people, columns };
  return statement({ kind: 'reads', definition, project, day, ...counts }, { at: lastReadAt });
};

test('totals give the same subject in any order, however often they come', () => {
  const anyTotal = fc.record({
    day: fc.nat(45),
    count: fc.integer({ min: 1, max: 3 }),
    people: fc.nat(1),
    project: fc.constantFrom('a', 'b'),
  });
  const oneByOne = (statements) =>
    statements.reduce((subject, one) => join(TABLE, [...subject.statements, one]), join(TABLE, []));
  fc.assert(
    fc.property(fc.array(anyTotal.map(total), { maxLength: 120, size: 'max' }), (totals) => {
      expect(oneByOne([...totals, ...totals.toReversed()])).toEqual(join(TABLE, totals));
    }),
    { seed: 16, numRuns: 10 },
  );
});

test('a table remembers its newest days, and projects add up while definitions do not', () => {
  const year = Array.from({ length: 365 }, (_, day) => [
    total({ day, count: 1 }),
    total({ day, count: 2 }),
  ]).flat();
  expect(join(TABLE, year).statements).toHaveLength(READ_DAYS_REMEMBERED);

  const others = [
    total({ day: 364, count: 5, project: 'b' }),
    total({ day: 364, count: 2, definition: 'renamed' }),
  ];
  expect(currentReads(join(TABLE, [...year, ...others]).statements)).toMatchObject({
    count: 2 * READ_DAYS_REMEMBERED + 5,
    since: (365 - READ_DAYS_REMEMBERED) * DAY,
    lastReadAt: 364 * DAY + 5,
  });
});
