import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseEventTime } from '../../../src/model/time.js';
import { rowsByTable } from '../../../src/sinks/bigquery/rows.js';
import { evolve, fieldsOf, lineOf } from '../../../src/sinks/bigquery/schema.js';
import { bigQuerySandbox, exportedDataset, exportedJob } from '../../support/bigquery.js';
import { PROJECT } from '../../support/google.js';

const TYPES = ['boolean', 'integer', 'float', 'text', 'instant', 'json'];
const TABLE = { name: 't', columns: Object.fromEntries(TYPES.map((type) => [type, [type, '']])) };

test('each kind of value has its type', () => {
  expect(fieldsOf(TABLE).map(({ type }) => type)).toEqual([
    'BOOL',
    'INT64',
    'FLOAT64',
    'STRING',
    'TIMESTAMP',
    'JSON',
  ]);
  expect(
    lineOf(TABLE, { boolean: false, integer: 0, float: null, text: 'a\n\ud800', json: [{ a: '\udc00' }] }),
  ).toBe('{"boolean":false,"integer":0,"text":"a\\n\ufffd","json":[{"a":"\ufffd"}]}');
});

test('an instant keeps its microseconds', () => {
  const kept = (instant) => parseEventTime(JSON.parse(lineOf(TABLE, { instant })).instant) === instant;
  fc.assert(fc.property(fc.integer({ min: -1e15, max: 4e15 }), kept), { seed: 1 });
});

test.each([
  [{ name: 'integer', type: 'INTEGER' }],
  [{ name: 'INTEGER', type: 'NUMERIC' }],
  [{ name: 'integer', type: 'BIGNUMERIC', precision: '30', scale: '11' }],
  [{ name: 'theirs', type: 'DATE', mode: 'REQUIRED', defaultValueExpression: 'CURRENT_DATE()' }],
])('the stored column %j will do', (field) => {
  const stored = [field, ...fieldsOf(TABLE).filter(({ name }) => name !== field.name.toLowerCase())];
  expect(evolve(TABLE, stored)).toEqual({ refusals: [] });
});

test.each([
  [{ name: 'float', type: 'INTEGER' }, 'float is INTEGER, which cannot hold every FLOAT64'],
  [
    { name: 'integer', type: 'NUMERIC', precision: '20', scale: '2' },
    'integer is NUMERIC(20, 2), which cannot hold every INT64',
  ],
  [{ name: 'instant', type: 'DATE' }, 'instant is DATE, which cannot hold every TIMESTAMP'],
  [
    { name: 'text', type: 'STRING', mode: 'REPEATED' },
    'text is repeated STRING, which cannot hold every STRING',
  ],
  [{ name: 'theirs', type: 'DATE', mode: 'REQUIRED' }, 'theirs is REQUIRED and has no default'],
])('the stored column %j is refused', (field, refusal) => {
  expect(evolve(TABLE, [field]).refusals).toEqual([refusal]);
});

test('a stored table gains columns once, and keeps what people gave it', async () => {
  const google = await bigQuerySandbox();
  const theirs = { name: 'steward', type: 'STRING', policyTags: { names: ['pii'] } };
  const name = { name: 'Name', type: 'STRING', description: 'Their words' };
  google.addTable(`${PROJECT}.lineage.datasets`, { fields: [theirs, { ...name, mode: 'REQUIRED' }] });
  for (let time = 0; time < 2; time++)
    await google.start().write({ subjects: [exportedDataset('orders', [])] });

  const { fields } = google.tables.get('datasets').schema;
  expect(fields.slice(0, 3)).toMatchObject([theirs, { ...name, mode: 'NULLABLE' }, { name: 'namespace' }]);
  expect(fields.filter((field) => /^name$/i.test(field.name))).toHaveLength(1);
  expect(
    google.exchanges.filter(({ request }) => request.method === 'PATCH' && request.body.includes('schema')),
  ).toHaveLength(1);
});

test('no two rows of a table share a key, which would fail the MERGE, and no edge is lost', () => {
  const end = fc.constantFrom('a.x', 'a.y', 'b.x');
  const edges = fc.array(fc.tuple(end, end).map((ends) => ends.join('>')));
  const holds = (lists) => {
    const subjects = lists.map((list, index) => exportedJob(`job${index}`, list));
    for (const [{ name }, rows] of rowsByTable({ subjects, activities: [], results: [], reports: [] })) {
      expect(new Set(rows.map(({ id }) => id)).size).toBe(rows.length);
      if (name === 'column_lineage')
        expect(rows).toHaveLength(lists.flatMap((list) => [...new Set(list)]).length);
    }
  };
  fc.assert(fc.property(fc.array(edges, { minLength: 1 }), holds), { seed: 1 });
});
