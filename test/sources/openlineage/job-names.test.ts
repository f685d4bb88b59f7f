import { describe, expect, test } from 'vitest';
import { withoutRunIds } from '../../../src/model/names/run-ids.js';
import { preview } from '../../support/catalog.js';
import { DAY, dataset, file, HIVE, runEvent, schema, symlink, table } from '../../support/events.js';

test.each([
  ['rollup_ds=2026_03_02.save', 'rollup_ds.save'],
  ['rollup - 2026-03-02', 'rollup'],
  ['20260302_rollup', 'rollup'],
  ['rollup 02.03.2026', 'rollup'],
  ['rollup_2026/03/02', 'rollup'],
  ['rollup_2026030208.save', 'rollup.save'],
  ['rollup_20260302_080000', 'rollup'],
  ['rollup_20260302080000123', 'rollup'],
  ['rollup 2026-03-02 08:00:00.123+01:00', 'rollup'],
  ['rollup_2026-03-02T08:00', 'rollup'],
  ['rollup_scheduled_2026_03_02_t08_00_00_00_00.save', 'rollup.save'],
  ['rollup_2026_03_02_t08_00_00_z.save', 'rollup.save'],
  ['dag.manual__2026-03-02T08:00:00.123456+00:00_Xk29aBcd.load', 'dag.load'],
  ['rollup_2026-03-01_to_2026-03-02_eu', 'rollup_to_eu'],
  ['rollup_dt=2026-03-02/hour=08', 'rollup_dt'],
  ['rollup_year_2026_month_3_day_2', 'rollup'],
  ['close_2026-03', 'close'],
  ['close_month=202603', 'close_month'],
  ['close_202603', 'close'],
  ['rollup20260302.save', 'rollup.save'],
  ['rollup_d20260302', 'rollup_d'],
  ['rollup 2 Mar 2026', 'rollup'],
  ['app_7d3f0c1a9b2e4f60a1c2d3e4f5061728.save', 'app.save'],
  ['etl_pipeline_7d3f0c1a-9b2e-4f60-a1c2-d3e4f5061728', 'etl_pipeline'],
  ['stream-1772438400', 'stream'],
  ['stream-1772438400123.sink', 'stream.sink'],
  ['customer_sync_1772438400', 'customer_sync'],
  ['sales_20260302_1001', 'sales_1001'],
  ['sales_2026_03_02_07', 'sales_07'],
  ['job-1712345678-run-94713302', 'job-1712345678'],
])('the job %s is %s', (sent, name) => {
  expect(withoutRunIds(sent)).toBe(name);
});

test.each([
  'load_shard_07',
  'budget_2026',
  'budget_2025_2026',
  'form_1099_12',
  'accounts_12345678',
  'accounts_20261399',
  'store_202603',
  'ads_account_1712345678',
  'orders_9876543210',
  'model_v20260302',
  'digest_5f20260302',
  'schema_migration_20260302',
  'hotfix-2026-03-02',
  'airbyte_sync_7d3f0c1a-9b2e-4f60-a1c2-d3e4f5061728',
  'export.tenant_id=7d3f0c1a-9b2e-4f60-a1c2-d3e4f5061728',
  'release_2.10.2',
  'top_100_by_30_days',
  '2026-03-02',
])('the job %s keeps its numbers', (name) => {
  expect(withoutRunIds(name)).toBe(name);
});

test('a parent loses its date as its own events do', async () => {
  const ofDay = (day) => {
    const app = `rollup_2026_03_0${day}`;
    const runFacets = { parent: { run: { runId: app }, job: { namespace: 'etl', name: app } } };
    return [
      runEvent({ at: day, run: app, job: app }),
      runEvent({ at: day, job: `${app}.save`, runFacets, outputs: [table('a')] }),
    ];
  };
  const { jobs, entity } = await preview([...ofDay(1), ...ofDay(2)]);
  expect(jobs).toEqual(['rollup', 'rollup.save']);
  expect(JSON.stringify(entity('rollup.save'))).not.toContain('2026_03');
});

test.each([
  ['a table', (month) => table(`sales_${month}`), ['app.sales_2026_02', 'app.sales_2026_03']],
  [
    'the path of a table',
    (month) => file(`wh/sales_${month}`, symlink(HIVE, `shop.sales_${month}`)),
    ['app.sales_2026_02', 'app.sales_2026_03'],
  ],
  ['a file', (month) => file(`out/sales_${month}.csv`), ['app.sales']],
  ['a table with another number', () => table('sales_v2'), ['app.sales']],
])('jobs that each write %s are as many as their datasets', async (_, outputOf, jobs) => {
  const events = ['2026_02', '2026_03'].map((month, at) =>
    runEvent({ at, job: `app_177243840${at}.sales_${month}`, outputs: [outputOf(month)] }),
  );
  expect((await preview(events)).jobs).toEqual(jobs);
});

describe('a job that is named after a query id', () => {
  const CLUSTER = 'trino://trino.internal:8080';
  const REVENUE = 'INSERT INTO lake.mart.revenue SELECT sum(total) FROM lake.shop.orders';

  /** The two events of a query, of which only the last names tables. */
  function query(
    day,
    sql,
    {
      input = 'lake.shop.orders',
      output = 'lake.mart.revenue',
      cluster = CLUSTER,
      namespace,
      type = 'COMPLETE',
      job,
      startSql = sql,
    } = {},
  ) {
    const trino = (name) => dataset(cluster, name);
    const common = { namespace, run: day, job: job ?? `2026030${2 + day}_080000_0000${day}_k7d2m` };
    const tables = output ? { inputs: [trino(input)], outputs: [trino(output)] } : {};
    return [
      runEvent({ ...common, at: day * DAY, type: 'START', facets: { sql: { query: startSql } } }),
      runEvent({ ...common, at: day * DAY + 5, type, facets: { sql: { query: sql } }, ...tables }),
    ];
  }
  const jobsOf = async (...queries) => (await preview(queries.flat())).jobs;

  test('is one job for all runs of its statement', async () => {
    const { jobs, tables } = await preview([
      ...query(0, `${REVENUE} WHERE day = DATE '2026-03-02' AND id IN (1, 2) AND run = 'r_20260302'`),
      ...query(
        1,
        `/* try 2 */ ${REVENUE.toLowerCase()}\nwhere "day" = date '2026-03-03' and id in (3) and run = 'r_20260303';`,
      ),
    ]);
    expect(jobs).toEqual([expect.stringMatching(/^insert\.lake\.mart\.revenue\.[\da-f]{10}$/)]);
    expect(tables).toEqual([`${jobs[0]} > revenue`, `orders > ${jobs[0]}`]);
  });

  test('is one job whatever rows it inserts', async () => {
    const insert = 'INSERT INTO lake.mart.revenue VALUES';
    expect(
      await jobsOf(query(0, `${insert} ('a', 1)`), query(1, `${insert} ('b', 2), ('c', 3)`)),
    ).toHaveLength(1);
  });

  test('is another job for each other statement', async () => {
    const statements = [
      REVENUE,
      REVENUE.replace('sum', 'avg'),
      `${REVENUE}_2025`,
      `${REVENUE}_20260302`,
      `${REVENUE} WHERE country = 'IT'`,
      `${REVENUE} WHERE country = 'DE'`,
      'DELETE FROM lake.mart.revenue',
    ];
    expect(await jobsOf(...statements.map((sql, day) => query(day, sql)))).toHaveLength(statements.length);
  });

  test('is another job where the same text writes a table of another schema', async () => {
    const sql = 'INSERT INTO revenue SELECT * FROM lake.shop.orders';
    const outputs = ['lake.dev.revenue', 'lake.mart.revenue', 'lake.mart.revenue'];
    expect(await jobsOf(...outputs.map((output, day) => query(day, sql, { output })))).toHaveLength(2);
  });

  test('is another job where the same text reads a table of another schema', async () => {
    const sql = 'INSERT INTO lake.mart.revenue SELECT * FROM orders';
    const inputs = ['lake.eu.orders', 'lake.us.orders', 'lake.us.orders'];
    expect(await jobsOf(...inputs.map((input, day) => query(day, sql, { input })))).toHaveLength(2);
  });

  test('is another job on another cluster', async () => {
    const clusters = ['trino://test:8080', 'trino://prod:8080', 'trino://PROD:8080'];
    expect(await jobsOf(...clusters.map((cluster, day) => query(day, REVENUE, { cluster })))).toHaveLength(2);
  });

  test('is one job for dated sources and batch ids, but not for dated targets', async () => {
    const load = (day, output) => {
      const input = `lake.raw.orders_2026030${day}`;
      const sql = `INSERT INTO ${output} SELECT * FROM ${input} WHERE batch = '${day}fe03a9c41d'`;
      return query(day, sql, { input, output });
    };
    expect(await jobsOf(...[1, 2].map((day) => load(day, 'lake.mart.t')))).toHaveLength(1);
    expect(await jobsOf(...[1, 2].map((day) => load(day, `lake.mart.t_2026030${day}`)))).toHaveLength(2);
  });

  test("has the name of its other runs when it fails with no table, in its cluster's namespace", async () => {
    const sql = 'INSERT INTO lake.mart.revenue WITH o AS (SELECT * FROM lake.shop.orders) SELECT * FROM o';
    const jobOf = async (options) => {
      const events = query(0, sql, { namespace: CLUSTER, ...options });
      return (await preview(events, { allowedJobNamespaces: [CLUSTER] })).jobs;
    };
    const completed = await jobOf({});
    expect(completed).toHaveLength(1);
    expect(await jobOf({ type: 'FAIL', output: '' })).toEqual(completed);
  });

  test.each([
    ['only its end has SQL', query(0, REVENUE, { startSql: '' })],
    ['only its start has SQL', query(0, '', { startSql: REVENUE })],
    [
      'a run fails before it names a table',
      [...query(0, REVENUE), ...query(1, REVENUE, { type: 'FAIL', output: '' })],
    ],
  ])('is one job if %s', async (_, events) => {
    expect(await jobsOf(events)).toEqual([expect.stringContaining('lake.mart.revenue')]);
  });

  test("keeps the rest of its name, as with Hive's user", async () => {
    const hive = (day) => `etl_2026030${2 + day}080000_0190a0c4-52f1-7d3e-8b6a-1f2e3d4c5b6${day}`;
    const sqls = [
      'INSERT INTO mart.a SELECT 1',
      'INSERT INTO mart.a SELECT 1',
      'INSERT INTO mart.b SELECT 1',
    ];
    expect(await jobsOf(...sqls.map((sql, day) => query(day, sql, { job: hive(day) })))).toEqual([
      expect.stringMatching(/^etl_insert\.mart\.a\./),
      expect.stringMatching(/^etl_insert\.mart\.b\./),
    ]);
  });

  test('can be ignored by its new name, or keep its id', async () => {
    expect((await preview(query(0, REVENUE), { ignoredJobs: ['insert.lake.*'] })).jobs).toEqual([]);
    expect((await preview(query(0, REVENUE), { builtInRewrites: { runIds: false } })).jobs).toEqual([
      '20260302_080000_00000_k7d2m',
    ]);
  });
});

test("a job that reads only an engine's own files or a header is left out, and a real reader is not", async () => {
  const reading = (job, ...inputs) => runEvent({ job, run: job, inputs });
  const { jobs } = await preview([
    reading('app.scan', file('carts/_delta_log/00000000000000000011.json')),
    reading('app.collect_limit', file('in/stops.csv', schema('value'))),
    reading('report.collect_limit', file('in/stops.csv', schema('stop_id'))),
    reading('app.count', file('carts/_delta_log'), file('carts')),
    reading('app'),
  ]);
  expect(jobs).toEqual(['app', 'app.count', 'report.collect_limit']);
});
