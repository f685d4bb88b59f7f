import { expect, test } from 'vitest';
import { Analyzer, analyzeTransfer } from '../../../src/sources/bigquery-history/analyzer.js';

const query = (sql, statementType, destination?, rest = {}) => ({
  kind: 'query',
  sql,
  statementType,
  isScript: false,
  isLegacy: false,
  defaultProject: 'p',
  defaultDataset: 'm',
  destination: destination && `p.m.${destination}`,
  rewrites: statementType === 'CREATE_TABLE_AS_SELECT',
  referencedTables: [],
  ...rest,
});
const create = (table, select, rest?) =>
  query(`CREATE OR REPLACE TABLE ${table} AS ${select}`, 'CREATE_TABLE_AS_SELECT', table, rest);
const insert = (table, select, rest?) => query(`INSERT ${table} (id) ${select}`, 'INSERT', table, rest);
const drop = (table) => query(`DROP TABLE ${table}`, 'DROP_TABLE', table);
const rename = (from, to) => query(`ALTER TABLE ${from} RENAME TO ${to}`, 'ALTER_TABLE', from);
const ids = (table) => `SELECT id FROM ${table}`;

const analyze = (queries) =>
  new Analyzer({ fieldsOf: async () => ['id', 'email'].map((name) => ({ name, type: 'STRING' })) }).ofQueries(
    queries,
  );
const short = ({ name }) => name.replace('p.m.', '');
const flowsOf = async (queries) =>
  (await analyze(queries)).lineage.outputs.flatMap(({ dataset, sources }) =>
    sources.map(
      (source) =>
        `${short(source.dataset)}(${source.columns.map(({ from }) => from).join()}) > ${short(dataset)}`,
    ),
  );

const [ONE, OTHER] = ['1f', '2e'].map((digits) => `t_${digits.repeat(16)}`);
const intoA = [create('stg', ids('orders')), insert('a', ids('stg'))];
const intoB = [insert('b', ids('stg')), drop('stg')];

test.each([
  ['a staging table that is replaced', [...intoA, create('stg', ids('refunds')), ...intoB]],
  [
    'one that is truncated',
    [...intoA, query('TRUNCATE TABLE stg', 'TRUNCATE_TABLE', 'stg'), insert('stg', ids('refunds')), ...intoB],
  ],
  [
    'one that is dropped in between',
    [
      ...intoA,
      drop('stg'),
      query(`CREATE TABLE IF NOT EXISTS stg AS ${ids('refunds')}`, 'CREATE_TABLE_AS_SELECT', 'stg'),
      ...intoB,
    ],
  ],
  [
    'two tables named by UUIDs',
    [
      create(ONE, ids('orders')),
      create(OTHER, ids('refunds')),
      insert('a', ids(ONE)),
      insert('b', ids(OTHER)),
    ],
  ],
])('with %s, each target has only its own source', async (_, queries) => {
  expect(await flowsOf(queries)).toEqual(['orders(id) > a', 'refunds(id) > b']);
});

test('a table that is only counted into a staging table feeds only the readers of that table', async () => {
  const queries = [create('stg', 'SELECT COUNT(*) AS id FROM refunds'), insert('a', ids('orders')), ...intoB];
  expect(await flowsOf(queries)).toEqual(['orders(id) > a', 'refunds() > b']);
});

test('files that are loaded into a staging table feed its readers', async () => {
  const load = query(
    "LOAD DATA OVERWRITE stg FROM FILES (format = 'CSV', uris = ['gs://b/in/*'])",
    'LOAD_DATA',
    'stg',
  );
  expect(await flowsOf([...intoA, load, ...intoB])).toEqual(['orders(id) > a', 'in() > b']);
});

test('the tables that BigQuery reports for unparsed SQL pass through each creation of a staging table', async () => {
  const from = (table) => ({ referencedTables: [`p.m.${table}`] });
  const queries = [
    create('stg', 'SELECT FROM FROM', from('orders')),
    insert('a', ids('stg'), from('stg')),
    create('stg', 'SELECT FROM FROM', from('refunds')),
    insert('b', ids('stg'), from('stg')),
    drop('stg'),
  ];
  expect(await flowsOf(queries)).toEqual(['orders() > a', 'refunds() > b']);
});

test.each([
  [[query('ASSERT (SELECT COUNT(*) FROM audit) > 0', 'ASSERT')]],
  [[query(ids('audit'), 'SELECT')]],
  [[query(`CREATE TEMP TABLE t AS ${ids('audit')}`, 'CREATE_TABLE_AS_SELECT'), query(ids('t'), 'SELECT')]],
])('statements that write no lasting table are reads, and feed nothing (%#)', async (checks) => {
  const queries = [...checks, insert('a', ids('orders'))];
  expect(await flowsOf(queries)).toEqual(['orders(id) > a']);
  expect((await analyze(queries)).reads.map(({ table }) => short(table))).toEqual(['audit', 'orders']);
});

test('each statement has its own default project and dataset', async () => {
  const defaults = [{}, { defaultDataset: 'eu' }, { defaultProject: 'q' }];
  expect(await flowsOf(defaults.map((rest) => insert('a', ids('orders'), rest)))).toEqual([
    'p.eu.orders(id) > p.eu.a',
    'orders(id) > a',
    'q.m.orders(id) > q.m.a',
  ]);
});

test.each([
  [[drop('a'), rename('a_new', 'a')]],
  [[rename('a', 'a_old'), rename('a_new', 'a'), drop('a_old')]],
])('a swap rewrites the table, and leaves no other (%#)', async (swap) => {
  const queries = [create('a_new', ids('orders')), ...swap];
  expect(await flowsOf(queries)).toEqual(['orders(id) > a']);
  expect((await analyze(queries)).lineage.outputs).toMatchObject([{ rewritten: true }]);
});

test('columns that are named after people are masked, stay apart, and keep their name for a reader', async () => {
  const pivot = "SELECT * FROM orders PIVOT(MAX(id) FOR email IN ('ana@example.com', 'bo@example.com'))";
  const analysis = await analyze([create('a', pivot), insert('b', 'SELECT `ana@example.com` FROM a')]);
  expect(JSON.stringify(analysis)).not.toContain('example.com');
  const masked = expect.stringMatching(/^person_[\da-f]{6}$/);
  expect(analysis.lineage.used[0].columns).toEqual([masked, masked]);
});

test.each([
  [`gs://b/.spark-bigquery-app_1-${crypto.randomUUID()}/part-00000.parquet`, []],
  ['gs://b/topics/orders+0+0000011345.avro', ['topics/orders+*.avro']],
  ['gs://b/topics/orders-3-00000000000000011345.gz', ['topics/orders-*.gz']],
  ['gs://b/filings/0000320193.json', ['filings/0000320193.json']],
])('a load of %s has the inputs %j', (uri, inputs) => {
  const { lineage } = analyzeTransfer({ kind: 'load', sources: [uri], destinations: ['p.m.a'] });
  expect([lineage.inputs.map(short), lineage.outputs.length]).toEqual([inputs, 1]);
});
