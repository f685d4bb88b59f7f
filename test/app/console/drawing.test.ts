import fc from 'fast-check';
import { expect, test } from 'vitest';
import { abbreviate } from '../../../src/app/console/page/graph/abbreviate.js';
import { asserted, columnLineage, from, runEvent, schema, table } from '../../support/events.js';
import { consoleOf } from './support.js';

const numbered = (prefix, count) => Array.from({ length: count }, (_, at) => `${prefix}${at + 10}`);
const nodeOf = ({ nodes }, title) => nodes.find((node) => node.title === title);
const rowsOf = (graph, title) => nodeOf(graph, title).rows.map(({ name }) => name);
const columnArrows = ({ arrows }) => arrows.filter((arrow) => arrow.includes('.'));

/** A run of `job` that makes the table `name`, with these columns and this column lineage. */
function making(job, inputs, name, columns, fields, rowUses?) {
  const output = table(name, { ...schema(...columns), ...columnLineage(fields, rowUses) });
  return runEvent({ job, inputs, outputs: [output] });
}

test('traced columns that have no row are counted, keep an edge, and are shown on request', async () => {
  const parts = numbered('part', 20);
  const source = table('source', schema(...parts, 'unused'));
  const { graph, idOf } = await consoleOf([
    [making('sum', [source], 'sums', ['total'], { total: parts.map((part) => from(source, part)) })],
  ]);
  const first = graph('sums', { column: 'total' });
  expect(nodeOf(first, 'source').folded).toEqual({ count: 4, traced: 'DIRECT' });
  expect(first.columnEdges.map(({ fromColumn }) => fromColumn)).toEqual([...parts.slice(0, 16), undefined]);

  const whole = graph('sums', { column: 'total', rows: idOf('source') });
  expect([rowsOf(whole, 'source'), nodeOf(whole, 'source').folded]).toEqual([parts, undefined]);
});

test('a trace follows one field through a STRUCT that is passed on whole', async () => {
  const address = { name: 'address', type: 'struct', fields: [{ name: 'city' }, { name: 'zip' }] };
  const people = table('people', schema(address));
  const copy = table('copy');
  const { graph } = await consoleOf([
    [
      making('pass', [people], 'copy', [address], { address: [from(people, 'address')] }),
      making('pick', [copy], 'places', ['city', 'zip'], {
        city: [from(copy, 'address.city')],
        zip: [from(copy, 'address.zip')],
      }),
    ],
  ]);
  const way = ['copy.address.city > places.city', 'people.address.city > copy.address.city'];
  expect(columnArrows(graph('people', { column: 'address.city' }))).toEqual(way);
  expect(columnArrows(graph('places', { column: 'city' }))).toEqual(way);
});

test('a trace keeps apart columns that differ only in case', async () => {
  const source = table('source', schema('Code', 'code'));
  const fields = { upper: [from(source, 'Code')], lower: [from(source, 'code')] };
  const { graph } = await consoleOf([[making('split', [source], 'target', ['upper', 'lower'], fields)]]);
  expect(columnArrows(graph('source', { column: 'Code' }))).toEqual(['source.Code > target.upper']);
  expect(columnArrows(graph('source', { column: 'code' }))).toEqual(['source.code > target.lower']);
});

test('a filter is one edge, the columns after it are folded, and it can be left out', async () => {
  const columns = numbered('c', 12);
  const source = table('source', schema('state', ...columns));
  const copies = Object.fromEntries(['state', ...columns].map((name) => [name, [from(source, name)]]));
  const { graph } = await consoleOf([
    [
      making('keep', [source], 'kept', ['state', ...columns], copies, [
        from(source, 'state', 'INDIRECT FILTER'),
      ]),
    ],
  ]);
  const traced = graph('source', { column: 'state' });
  expect(traced.columnEdges).toMatchObject([
    { toColumn: 'state', isIndirect: false },
    { toColumn: undefined, isIndirect: true },
  ]);
  expect(nodeOf(traced, 'kept')).toMatchObject({
    rows: [{ name: 'state', traced: 'DIRECT' }],
    folded: { count: 12, traced: 'INDIRECT' },
  });

  const direct = graph('source', { column: 'state', indirect: 'no' });
  expect([direct.hasIndirect, nodeOf(direct, 'kept').folded]).toEqual([true, undefined]);
  expect(columnArrows(direct)).toEqual(['source.state > kept.state']);
});

test('a trace shows the reader whose column lineage is unknown', async () => {
  const source = table('source', schema('id'));
  const { graph } = await consoleOf([
    [runEvent({ job: 'opaque', inputs: [source], outputs: [table('out')] })],
  ]);
  expect(nodeOf(graph('source', { column: 'id' }), 'opaque').unknown).toContain('no column lineage');
});

test("a graph counts a job's other inputs and a table's checks", async () => {
  const { graph, idOf } = await consoleOf(
    [
      [
        runEvent({
          job: 'join',
          inputs: ['a', 'b', 'c'].map((name) => table(name)),
          outputs: [table('out')],
        }),
        runEvent({ job: 'test', inputs: [asserted(table('out'), { unique: true, not_null: true })] }),
      ],
    ],
    { quality: { enabled: true } },
  );
  expect(nodeOf(graph('a'), 'join').others).toEqual({ up: 2, down: 0 });
  expect(nodeOf(graph('a'), 'out').checkCount).toBe(2);
  expect(graph('a', { more: `up.${idOf('join')}` }).arrows).toContain('c > join');
});

test('an abbreviation keeps the word in which long names differ', () => {
  const names = ['emea', 'apac'].map((region) => `fct_customer_orders_daily_${region}_rollup_by_channel_v2`);
  const labels = [...abbreviate([...names, 'orders'], 28).values()];
  expect(labels).toEqual([expect.stringContaining('emea'), expect.stringContaining('apac'), 'orders']);
  for (const label of labels) expect(label.length).toBeLessThanOrEqual(28);
});

test('no two names get the same abbreviation', () => {
  const word = fc.constantFrom('orders_', 'order', 'Daily', '.', 'é', '…', '2024', 'aaaaaaaaaaaaaaaa');
  const name = fc.array(word, { maxLength: 12 }).map((words) => words.join(''));
  fc.assert(
    fc.property(fc.uniqueArray(name, { maxLength: 20 }), (names) => {
      expect(new Set(abbreviate(names, 12).values()).size).toBe(names.length);
    }),
    { seed: 17, numRuns: 200 },
  );
});
