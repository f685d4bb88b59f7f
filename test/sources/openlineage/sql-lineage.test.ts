import { expect, test } from 'vitest';
import { preview } from '../../support/catalog.js';
import { columnLineage, dataset, from, runEvent, schema } from '../../support/events.js';

const bigQuery = (name, ...columns) =>
  dataset('bigquery', `shop.${name}`, columns.length > 0 ? schema(...columns) : undefined);
const orders = bigQuery('raw.orders', 'id', 'customer', 'total');
const customers = bigQuery('raw.customers', 'key', 'country');
const revenue = bigQuery('mart.revenue', 'country', 'revenue');
const JOIN =
  'SELECT country, sum(total) AS revenue FROM raw.orders JOIN customers ON customer = key GROUP BY 1';
const EDGES = ['customers.country > revenue.country', 'orders.total > revenue.revenue'];

const job = (query, { facets, dialect, ...rest } = {}) =>
  runEvent({
    inputs: [orders, customers],
    outputs: [revenue],
    facets: { sql: { query, dialect }, ...facets },
    ...rest,
  });
const edgesOf = async (...args) => (await preview([job(...args)])).columns;

test.each([
  ['a bare query', JOIN],
  ['an INSERT by position', `INSERT INTO \`shop.mart.revenue\` ${JOIN.replace(' AS revenue', '')}`],
  [
    'a script',
    `CREATE TEMP TABLE t AS ${JOIN}; CREATE OR REPLACE TABLE mart.revenue AS SELECT * FROM t; SELECT id AS revenue FROM orders`,
  ],
])('%s gives column lineage, with short names completed from the event', async (_, sql) => {
  expect(await preview([job(sql)])).toMatchObject({
    columns: EDGES,
    datasets: ['customers', 'orders', 'revenue'],
    gaps: [],
  });
});

test('the columns of a join are indirect', async () => {
  const { columns } = await preview([job(JOIN)], { includeIndirect: true });
  expect(columns).toContain('customers.key > revenue.revenue');
});

test('nested and repeated fields, and the shards of a wildcard, are traced', async () => {
  const items = { name: 'items', type: 'RECORD', fields: [{ name: 'price' }, { name: 'sku' }] };
  const inputs = ['20260301', '20260302'].map((day) => bigQuery(`web.events_${day}`, items));
  const sql = 'SELECT sum(price) AS revenue FROM `web.events_*`, UNNEST(items)';
  expect(await edgesOf(sql, { inputs })).toEqual(['events_*.items.price > revenue.revenue']);
});

test('a table that the event does not list gives no edge and no entity', async () => {
  const result = await preview([job(JOIN, { inputs: [orders] })]);
  expect(result).toMatchObject({ columns: [EDGES[1]], datasets: ['orders', 'revenue'] });
});

test.each([
  [
    'a short name fits two tables',
    'SELECT total AS revenue FROM orders',
    { inputs: [orders, bigQuery('old.orders', 'total')] },
  ],
  [
    'no schema says whose column it is',
    JOIN,
    { inputs: [bigQuery('raw.orders'), bigQuery('raw.customers')] },
  ],
  ['the name is of another project', 'SELECT total AS revenue FROM other.raw.orders', {}],
  ['a bare query has two outputs', JOIN, { outputs: [revenue, bigQuery('mart.copy', 'revenue')] }],
  ['a procedure writes the output', `CALL mart.refresh(); ${JOIN}`, {}],
  ['a statement cannot be read', `CREATE TEMP TABLE orders AS {{ x }}; INSERT mart.revenue ${JOIN}`, {}],
  ['the dialect is another', JOIN, { dialect: 'postgres' }],
  ["the SQL is Spark's", JOIN, { facets: { jobType: { integration: 'SPARK' } } }],
  [
    'dbt lists only the documented columns',
    JOIN,
    {
      facets: { jobType: { integration: 'DBT' } },
      inputs: [bigQuery('raw.orders', 'id'), bigQuery('raw.customers')],
    },
  ],
])('there is no edge if %s', async (_, sql, options) => {
  expect(await preview([job(sql, options)])).toMatchObject({ columns: [], gaps: [] });
});

test("the producer's own column lineage is all that counts", async () => {
  const facets = { ...revenue.facets, ...columnLineage({ revenue: [from(orders, 'id')] }) };
  expect(await edgesOf(JOIN, { outputs: [{ ...revenue, facets }] })).toEqual(['orders.id > revenue.revenue']);
});

test('a literal reaches nothing', async () => {
  const result = await preview([
    job(`SELECT country, 'hunter2' AS revenue FROM customers WHERE password = 'hunter2'`),
  ]);
  expect(result.columns).toEqual([EDGES[0]]);
  expect(JSON.stringify(result)).not.toContain('hunter2');
});

test('a query with too many indirect edges keeps its direct ones, and its event is accepted', async () => {
  const columns = Array.from({ length: 400 }, (_, index) => `c${index}`);
  const sql = `SELECT * FROM wide WHERE ${columns.join(' AND ')}`;
  const result = await preview([
    job(sql, { inputs: [bigQuery('raw.wide', ...columns)], outputs: [bigQuery('mart.copy')] }),
  ]);
  expect([result.gaps, result.columns.length]).toEqual([[], columns.length]);
});
