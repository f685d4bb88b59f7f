import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Naming } from '../../../src/sources/openlineage/events/naming.js';
import { definitionOf, preview } from '../../support/catalog.js';
import { columnLineage, dataset, file, from, HIVE, runEvent, schema, table } from '../../support/events.js';

const UUID = '5b0f1c2d-3e4a-4b5c-8d6e-7f8091a2b3c4';
const HEX = UUID.replaceAll('-', '');
const bigQuery = (name, facets?) => dataset('bigquery', `shop.${name}`, facets);
const naming = new Naming(definitionOf().rules);
const nameOf = (path) => naming.dataset('s3://lake', path).ref.name;

test("an engine's own files and tables are left out, with no gap", async () => {
  const internals = [
    ...[
      't/_delta_log',
      't/_delta_log/00000000000000000010.checkpoint.parquet',
      't/.hoodie/metadata/files',
      't/_spark_metadata/7',
      't/metadata/v3.metadata.json',
      `t/metadata/snap-81-1-${UUID}.avro`,
      'wh/web.db/t/metadata',
      't#snapshots',
      't/_committed_42',
      't/_checkpoints/offsets/3',
      'checkpoints/stream/state/0/1',
      'checkpoints/stream/state',
      `flink/${HEX}/chk-12`,
      `redshift-temp/${UUID}/manifest.json`,
      `.spark-bigquery-local-1772-${UUID}/part-0000.parquet`,
      'wh/web.db/.hive-staging_hive_2026-03-01_08-00-00_1-1/-ext-10000',
      `tmp/presto-etl/${UUID}`,
    ].map((path) => file(path)),
    bigQuery(`_${HEX}01234567.anon${HEX}`),
    bigQuery(`_script${HEX}.step`),
    bigQuery(`views._bqc_${HEX}`),
    bigQuery(`views._sbc_${HEX}`),
    dataset(HIVE, 'web.t.all_manifests'),
    dataset('trino://t', 'ice.web."t$partitions"'),
    dataset('snowflake://a-b', 'DW.S.SNOWPARK_TEMP_TABLE_X1'),
    dataset('mssql://h', 'tempdb.dbo.#work'),
  ];
  const { datasets, gaps } = await preview([runEvent({ inputs: internals, outputs: [table('kept')] })]);
  expect({ datasets, gaps }).toEqual({ datasets: ['kept'], gaps: [] });
});

test('datasets whose names only resemble those are kept', async () => {
  const inputs = [
    ...[
      'films/metadata',
      'models/checkpoints',
      'delta_log',
      'wh/staging',
      'in/_raw',
      'race/checkpoints/times',
      'road_checkpoints/state',
      `sites/${UUID}/manifest.json`,
    ].map((path) => file(path)),
    bigQuery('_private.anonymous_users'),
    table('orders$history'),
  ];
  expect((await preview([runEvent({ inputs })])).datasets).toHaveLength(inputs.length);
});

test("a committer's working folder is the folder that it fills", async () => {
  const { tables } = await preview([
    runEvent({ inputs: [table('a')], outputs: [file('wh/t/_temporary/0/task_1')] }),
    runEvent({ job: 'commit', inputs: [file(`wh/t/.spark-staging-${UUID}`)], outputs: [file('wh/t')] }),
  ]);
  expect(tables).toEqual(['a > load', 'commit > t', 'load > t']);
});

test('column lineage is followed through the temporary results of one event', async () => {
  const [source, first, second] = ['raw.orders', '_SESSION.first', '_SESSION.second'].map((name) =>
    bigQuery(name),
  );
  const event = runEvent({
    inputs: [source, first, second],
    outputs: [
      {
        ...first,
        facets: columnLineage({ a: [from(source, 'total'), from(first, 'a')] }, [from(source, 'paid')]),
      },
      { ...second, facets: columnLineage({ b: [from(first, 'A')] }) },
      bigQuery('mart.daily', columnLineage({ revenue: [from(second, 'b')] })),
    ],
  });
  expect(await preview([event], { includeIndirect: false })).toMatchObject({
    tables: ['load > daily', 'orders > load'],
    columns: ['orders.total > daily.revenue'],
  });
  expect((await preview([event], { includeIndirect: true })).columns).toContain(
    'orders.paid > daily.revenue',
  );
});

describe('the names of files', () => {
  test.each([
    ['in/orders_2026-03-01.csv', 'in/orders_*.csv'],
    ['in/orders_2026-03-*.csv', 'in/orders_*.csv'],
    ['in/orders_20260301_0930.csv.gz', 'in/orders_*.csv.gz'],
    ['in/orders_2026-03-01T09:30:00.123+01:00.json', 'in/orders_*.json'],
    ['in/orders_2026-03-01-09.json', 'in/orders_*.json'],
    ['in/orders_01-03-2026.csv', 'in/orders_*.csv'],
    ['in/orders_31032026.csv', 'in/orders_*.csv'],
    ['in/orders_1Mar2026.csv', 'in/orders_*.csv'],
    ['in/orders_March_2026.csv', 'in/orders_*.csv'],
    ['in/ORDERS.D260301.T0930.txt', 'in/ORDERS.D*.txt'],
    ['in/2026/3/1/orders.csv', 'in/orders.csv'],
    ['in/year=2026/orders', 'in/orders'],
    ['raw/name=orders/dt=2026-03-01', 'raw/name=orders'],
    ['raw/source_system=crm/region=eu', 'raw/source_system=crm'],
    ['in/orders_2026-03.parquet', 'in/orders_*.parquet'],
    ['in/orders_202603.parquet', 'in/orders_*.parquet'],
    ['in/orders_1772438400000.json', 'in/orders_*.json'],
    [`in/orders_20260301_${UUID}.json`, 'in/orders_*.json'],
    ['in/20260301_orders.csv', 'in/*_orders.csv'],
    ['in/orders-00003-of-00010.avro', 'in/orders-*.avro'],
    ['in/orders-000000000007.csv', 'in/orders-*.csv'],
    ['in/orders_part_12.csv', 'in/orders_part_*.csv'],
    ['in/data_0_1_0.csv.gz', 'in/data_*.csv.gz'],
    ['in/orders/2026-03-01.csv', 'in/orders'],
    [`in/orders/${UUID}.json`, 'in/orders'],
    ['out/orders_20260301', 'out/orders_*'],
    ['export_2026-03-01/orders.csv', 'export_*/orders.csv'],
    [`run_${UUID}/orders.csv`, 'run_*/orders.csv'],
    [`wh/t/data/day=1/00000-4-${UUID}-0-00001.parquet`, 'wh/t'],
    ['raw/table=orders/dt=2026-03-01/region=eu', 'raw/table=orders'],
    ['raw/dt=2026-03-01/hour=09/db=shop/table_name=users', 'raw/db=shop/table_name=users'],
  ])('%s is the dataset %s', (path, name) => {
    expect(nameOf(path)).toBe(name);
  });

  test.each([
    'in/census_2020.csv',
    'in/orders_v2.csv',
    'in/region_12.csv',
    'in/account_12345678.csv',
    'in/season_2025-26.csv',
    'in/market_2026.csv',
    'in/grammar_2026.csv',
    'in/item_260301.csv',
    'seasons/2026/3/teams',
    'wh/web.db/visits_20260301',
    `wh/tables/${UUID}`,
    `wh/web/visits_${UUID}`,
    `tenants/${UUID}/orders.csv`,
  ])('%s stays as it is', (path) => {
    expect(nameOf(path)).toBe(path);
  });

  test('are read whatever the number of folders that look like partitions', () => {
    const path = `t/data${'/a=b=c'.repeat(200)}/x`;
    expect(nameOf(path)).toBe(path);
  });

  test('stay the same when they are read again, as from an export', () => {
    const unit = fc.constantFrom('a', '_', '/', '.csv', '*', '2026-03-01', '09', 'part_1', UUID, 'k=v');
    fc.assert(
      fc.property(fc.string({ unit, minLength: 1, maxLength: 6 }), (path) => {
        expect(nameOf(nameOf(path))).toBe(nameOf(path));
      }),
      { seed: 1, numRuns: 1000 },
    );
  });

  test('keep their dates where that is asked for', async () => {
    const events = [
      runEvent({ inputs: [1, 2].map((day) => file(`in/t_2026-03-0${day}.csv`, schema('id'))) }),
    ];
    expect((await preview(events)).datasets).toEqual(['t_*.csv']);
    expect((await preview(events, { builtInRewrites: { datedFiles: false } })).datasets).toHaveLength(2);
  });
});
