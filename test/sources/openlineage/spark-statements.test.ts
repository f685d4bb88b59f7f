/** Events shaped as Spark 3.5 sends them for a catalog that is only a folder. */
import { expect, test } from 'vitest';
import { previewBatches } from '../../support/catalog.js';
import { columnLineage, DAY, dataset, from, runEvent, schema, symlink } from '../../support/events.js';

const lifecycle = (lifecycleStateChange, previousIdentifier?) => ({
  lifecycleStateChange: { lifecycleStateChange, previousIdentifier },
});
const copiedFrom = (source, columns) =>
  columnLineage(Object.fromEntries(columns.map((column) => [column, [from(source, column)]])));

const csv = (...columns) => dataset('file', '/landing/items.csv', schema(...columns));
const iceberg = (name, columns, facets?) =>
  dataset('file', `/iceberg/shop/${name}`, {
    ...schema(...columns),
    ...symlink('file:/iceberg', `shop.${name}`),
    storage: { storageLayer: 'iceberg' },
    ...facets,
  });

/** An event of an action. Each day is one run of the application. */
function action(name, at, { sql, listener = '1.53.0', ...rest }: Record<string, unknown>) {
  return runEvent({
    job: `app.${name}`,
    at,
    facets: { jobType: { integration: 'SPARK', jobType: 'SQL_JOB' }, sql: sql && { query: sql } },
    runFacets: {
      parent: { run: { runId: `app-${Math.floor(at / DAY)}` }, job: { namespace: 'etl', name: 'app' } },
      processing_engine: { name: 'spark', version: '3.5.10', openlineageAdapterVersion: listener },
    },
    ...rest,
  });
}

/** `createOrReplace` is a run for the statement and one for its write. Only the write ever sends FAIL. */
function replace(at, columns, { fails = false } = {}) {
  const source = csv('id', 'title', 'weight');
  const target = iceberg('items', columns, lifecycle('OVERWRITE'));
  const withLineage = { ...target, facets: { ...target.facets, ...copiedFrom(source, columns) } };
  const write = { inputs: [source], outputs: [withLineage] };
  const outputFacets = fails ? {} : { outputStatistics: { rowCount: 2 } };
  return [
    ...(fails ? ['START', 'FAIL', 'COMPLETE'] : ['START', 'COMPLETE']).map((type) =>
      action('overwrite_by_expression.shop_items', at, { ...write, type }),
    ),
    action('atomic_replace_table_as_select.shop_items', at + 1, {
      inputs: [source],
      outputs: [{ ...target, outputFacets }],
    }),
  ];
}

test('a REPLACE TABLE whose write fails changes no column, although the statement completes', async () => {
  const { fieldsOf, columns, gone } = await previewBatches([
    replace(0, ['id', 'title']),
    replace(DAY, ['id', 'weight'], { fails: true }),
  ]);
  expect(fieldsOf('items')).toEqual(['id', 'title']);
  expect(columns).toEqual(['items.csv.id > items.id', 'items.csv.title > items.title']);
  expect(gone).toEqual([]);
});

test.each([
  ['it has statistics', '1.53.0', { outputStatistics: { rowCount: 0 } }],
  ['its listener sends none', '1.9.1', {}],
])('the statement alone replaces the columns if %s', async (_, listener, outputFacets) => {
  const outputs = [{ ...iceberg('items', ['id'], lifecycle('OVERWRITE')), outputFacets }];
  const { gone } = await previewBatches([
    replace(0, ['id', 'title']),
    [action('atomic_replace_table_as_select.shop_items', DAY, { listener, outputs })],
  ]);
  expect(gone).toEqual(['items.title']);
});

test('a CREATE TABLE IF NOT EXISTS removes no column that was added since', async () => {
  const { fieldsOf } = await previewBatches([
    replace(0, ['id', 'title']),
    [
      action('create_table.shop_items', DAY, {
        sql: 'CREATE TABLE IF NOT EXISTS lake.shop.items (id INT) USING iceberg',
        outputs: [iceberg('items', ['id'], lifecycle('CREATE'))],
      }),
    ],
  ]);
  expect(fieldsOf('items')).toEqual(['id', 'title']);
});

test('a MERGE reads its target, and neither it nor a CSV header adds a column', async () => {
  const source = csv('id', 'title');
  const { fieldsOf, tables, jobs } = await previewBatches([
    [
      action('collect_limit', 0, { inputs: [csv('value')] }),
      action('replace_data.lake_shop_items', 1, {
        inputs: [source, iceberg('items', ['id', 'title', '_file'])],
        outputs: [iceberg('items', ['id', 'title'], copiedFrom(source, ['id', 'title']))],
      }),
    ],
  ]);
  const merge = 'app.replace_data.lake_shop_items';
  expect(jobs).toEqual([merge]);
  expect(tables).toEqual([`${merge} > items`, `items > ${merge}`, `items.csv > ${merge}`]);
  expect([fieldsOf('items'), fieldsOf('items.csv')]).toEqual([
    ['id', 'title'],
    ['id', 'title'],
  ]);
});

const parquet = (name, facets) =>
  dataset('file', `/warehouse/mart.db/${name}`, { ...symlink('file:/warehouse', `mart.${name}`), ...facets });

/** Spark gives a dropped table's database twice in its path, and lists the table twice. */
function drop(at, name) {
  const facets = { ...symlink('file:/warehouse/mart.db', `mart.${name}`), ...lifecycle('DROP') };
  const doubled = dataset('file', `/warehouse/mart.db/mart.db/${name}`, facets);
  return action('drop_table', at, { sql: `DROP TABLE IF EXISTS mart.${name}`, outputs: [doubled, doubled] });
}

function publish(at, sourceName, column) {
  const source = iceberg(sourceName, [column]);
  const facets = { ...schema(column), ...copiedFrom(source, [column]), ...lifecycle('CREATE') };
  const previous = { namespace: 'file', name: '/warehouse/mart.db/top_new' };
  return [
    action('create.mart_top_new', at, { inputs: [source], outputs: [parquet('top_new', facets)] }),
    drop(at + 1, 'top'),
    action('execute_alter_table_rename_command', at + 2, {
      outputs: [parquet('top', { ...schema(column), ...lifecycle('RENAME', previous) })],
    }),
  ];
}

test('a table that is dropped and renamed into place each night has its latest lineage, until it is only dropped', async () => {
  const nights = [publish(0, 'items', 'title'), publish(DAY, 'returns', 'reason')];
  const published = await previewBatches(nights);
  expect(published.datasets).toEqual(['items', 'returns', 'top']);
  expect(published.columns).toEqual(['returns.reason > top.reason']);
  expect(published.gone).toEqual(['top.title']);

  const dropped = await previewBatches([...nights, [drop(2 * DAY, 'top')]]);
  expect(dropped.gone).toEqual(['top']);
  expect(dropped.columns).toEqual([]);
});
