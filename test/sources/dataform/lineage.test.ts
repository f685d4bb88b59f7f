import { expect, test } from 'vitest';
import {
  assertion,
  BUCKET,
  build,
  crawling,
  declaration,
  full,
  notebook,
  operations,
  relation,
  stored,
} from '../../support/dataform.js';

const BIGQUERY = {
  orders: stored(['id', 'total', 'state']),
  shops: stored(['id', 'name']),
  log: stored(['line']),
  names: stored(['name']),
};
const direct = (actions) => crawling({ capabilities: { processLayer: false } }).crawl(actions, BIGQUERY);

test('table flows are in dataFlowScope and pass through the action, and column flows are in the bucket', async () => {
  const { catalog, tables, columns } = await crawling().crawl(
    [relation('paid', "SELECT total FROM mart.orders WHERE state = 'paid'")],
    BIGQUERY,
  );
  expect(tables).toEqual([`orders > ${full('paid')}`, `${full('paid')} > paid`]);
  expect(columns).toEqual(['orders.total > paid.total']);
  expect(catalog.flows.map(({ scope }) => scope)).toEqual(['dataform', 'dataform', BUCKET]);
});

test('they follow the SQL, and not the run order', async () => {
  const { tables } = await direct([
    declaration('shops'),
    assertion('sound', 'SELECT * FROM mart.shops WHERE id IS NULL'),
    relation('paid', 'SELECT total FROM mart.orders', { dependencies: ['shops', 'sound'] }),
  ]);
  expect(tables).toEqual(['orders > paid']);
});

test('the run order stands in where the SQL does not tell', async () => {
  const dependencies = ['shops', 'sound'];
  const { tables, report } = await crawling().crawl(
    [
      declaration('shops'),
      assertion('sound', 'SELECT 1 FROM UNNEST([1]) WHERE FALSE'),
      relation('garbled', 'SELECT FROM WHERE', { dependencies }),
      operations('dynamic', 'EXECUTE IMMEDIATE CONCAT("CREATE TABLE ", @name)', {
        dependencies,
        hasOutput: true,
      }),
      notebook('study', { dependencies }),
    ],
    BIGQUERY,
  );
  expect(tables).toEqual([
    `${full('dynamic')} > dynamic`,
    `${full('garbled')} > garbled`,
    ...['dynamic', 'garbled', 'study'].map((name) => `shops > ${full(name)}`),
  ]);
  expect(report.gaps.map(({ message }) => message.split(' ')[0])).toEqual(['SYNTAX_ERROR', 'DYNAMIC_SQL']);
});

test('a script that writes two tables links each to its own sources, through its temporary table', async () => {
  const script = `CREATE TEMP TABLE staged AS SELECT state FROM mart.orders;
    INSERT mart.log SELECT state FROM staged; INSERT mart.names SELECT name FROM mart.shops`;
  const { tables, columns, datasets } = await direct([operations('load', script)]);
  expect(tables).toEqual(['orders > log', 'shops > names']);
  expect(columns).toEqual(['orders.state > log.line', 'shops.name > names.name']);
  expect(datasets).not.toContain('load');
});

test('both builds of an incremental table count, with their pre-operations, and it is not its own input', async () => {
  const { tables, columns } = await crawling().crawl(
    [
      relation('sales', 'SELECT id, total FROM mart.orders', {
        kind: 'INCREMENTAL_TABLE',
        incrementalBuild: build(
          'SELECT id, extra AS total FROM mart.orders WHERE id > (SELECT MAX(id) FROM mart.sales) -- new rows',
          ['DECLARE extra DEFAULT (SELECT MAX(name) FROM mart.shops);'],
        ),
      }),
    ],
    BIGQUERY,
  );
  expect(tables).toEqual([
    `orders > ${full('sales')}`,
    `${full('sales')} > sales`,
    `shops > ${full('sales')}`,
  ]);
  expect(columns).toEqual(['orders.id > sales.id', 'orders.total > sales.total', 'shops.name > sales.total']);
});

test("a function, BigQuery's own views and what a disabled action names are no tables", async () => {
  const { datasets, tables, entity } = await crawling().crawl([
    operations('double', 'CREATE FUNCTION mart.double(x INT64) AS (x * 2)', { hasOutput: true }),
    relation('costs', 'SELECT total_bytes_billed FROM `region-eu`.INFORMATION_SCHEMA.JOBS'),
    relation('old', 'SELECT id FROM mart.orders', { disabled: true }),
  ]);
  expect(datasets).toEqual(['costs']);
  expect(tables).toEqual([`${full('costs')} > costs`]);
  expect(entity(full('old')).properties['dataform.disabled']).toBe('true');
});

test('many tables with dated names are no cause for a warning', async () => {
  const months = Array.from({ length: 200 }, (_, index) => declaration(`${200001 + index}`));
  const { report } = await crawling({ capabilities: { bigQueryMetadata: false } }).crawl(months);
  expect(report.gaps).toEqual([]);
});

test('a query among the pre- or post-operations does not build the table', async () => {
  const { columns, fieldsOf } = await direct([
    relation('paid', '', {
      build: build('SELECT total FROM mart.orders;', ['SELECT 1 AS ready'], ['SELECT name FROM mart.shops']),
    }),
  ]);
  expect([columns, fieldsOf('paid')]).toEqual([['orders.total > paid.total'], ['total']]);
});

test('a procedure that an action calls is no table', async () => {
  const { datasets, gaps } = await crawling().crawl([
    operations(
      'tidy',
      `CREATE OR REPLACE PROCEDURE \`${full('tidy')}\`() BEGIN EXECUTE IMMEDIATE @sql; END`,
      { hasOutput: true },
    ),
    operations('nightly', 'CALL mart.tidy()', { dependencies: ['tidy'] }),
  ]);
  expect(datasets).toEqual([]);
  expect(gaps).not.toContain('METADATA_UNAVAILABLE');
});

test('tables are linked by their statements where no column tells', async () => {
  const script = `INSERT mart.log SELECT COUNT(*) FROM mart.orders; CREATE TABLE mart.copy AS SELECT * FROM mart.unknown;
    INSERT mart.names VALUES ('constant')`;
  expect((await direct([operations('load', script)])).tables).toEqual(['orders > log', 'unknown > copy']);
});
