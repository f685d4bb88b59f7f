import { expect, test } from 'vitest';
import { shownSql, templateOf } from '../../../src/sources/bigquery-history/sql-text.js';
import { full, writesIn } from '../../support/dataform.js';
import { dataset, runEvent } from '../../support/events.js';
import { createTable, dropTable, hour, insert, withHistory } from '../../support/history.js';

const scheduled = (job) => ({
  id: `scheduled_query_${crypto.randomUUID()}`,
  user: 'ana@example.com',
  ...job,
});
const REFUND = insert('refunds', '(id) SELECT id FROM mart.orders');

test.each([
  ["SELECT a FROM t WHERE b = 'x' -- Monday", 'SELECT  a\nFROM t WHERE b = "y"'],
  ['SELECT a FROM t WHERE b IN (1)', 'SELECT a FROM t WHERE b IN (-2, 3, 4)'],
  ["INSERT t VALUES (1, 'a')", "INSERT t VALUES (2, NULL), (3, 'c')"],
  ['SELECT a FROM `p.d.events_20260301`', 'SELECT a FROM `p.d.events_20260302`'],
  [`SELECT a FROM d.stage_${'1f'.repeat(16)}`, `SELECT a FROM d.stage_${'2e'.repeat(16)}`],
  ['SELECT a FROM d.t__dbt_tmp031500123456', 'SELECT a FROM d.t__dbt_tmp041500654321'],
  ['SELECT a FROM d.stg_1767193201', 'SELECT a FROM d.stg_1767193202'],
  ['SELECT a FROM `d.tmp_orders_1767193201000`', 'SELECT a FROM `d.tmp_orders_1767193202000`'],
  ['INSERT t VALUES ([1], F(G()))', 'INSERT t VALUES ([2, 3], F(G())), ([4], F(G()))'],
])('%s is the same statement as %s', (one, other) => {
  expect(templateOf(one)).toBe(templateOf(other));
});

test.each([
  ['SELECT a FROM shop-1.d.t', 'SELECT a FROM shop-2.d.t'],
  ['SELECT a FROM d.Orders', 'SELECT a FROM d.orders'],
  ['SELECT a FROM d.ads_1234567890', 'SELECT a FROM d.ads_1234567891'],
  ['SELECT a, b FROM t GROUP BY 1', 'SELECT a, b FROM t GROUP BY 2'],
  ['INSERT t SELECT 1, a FROM s', 'INSERT t SELECT 1, 2, a FROM s'],
  ['SELECT a FROM d.stg_ads_1767193201', 'SELECT a FROM d.stg_ads_1767193202'],
  ['SELECT a FROM d.t__dbt_tmp031500123456', 'SELECT a FROM d.t'],
  ['INSERT t VALUES (F(1))', 'INSERT t VALUES (F(1)), ((SELECT a FROM s))'],
  ['INSERT t VALUES (1); SELECT a FROM s', 'INSERT t VALUES (1); SELECT b FROM s'],
])('%s is another statement than %s', (one, other) => {
  expect(templateOf(one)).not.toBe(templateOf(other));
});

test('SQL is masked as that of an event, and loses addresses and what changes with each run', () => {
  const sql = `SELECT id FROM d.e_20260301 -- by ana@example.com
WHERE status = 'paid' AND password = 'hunter2' AND email = "ana@example.com" AND day = '2026-03-01' AND id > 90210`;
  expect(shownSql(sql)).toBe(`SELECT id FROM d.e_* -- ***
WHERE status = 'paid' AND password = '***' AND email = '***' AND day = '***' AND id > ***`);
});

test('loads, copies and extracts are one job each, however their files and tables are dated', async () => {
  const { addJob, crawlAt } = await withHistory();
  const addRuns = (at, day) => {
    addJob({
      at,
      load: { from: [`gs://lake/raw/dt=2026-03-0${day}/*.csv`], to: full(`orders$2026030${day}`) },
    });
    addJob({
      at,
      load: { from: [`gs://lake/in/${crypto.randomUUID()}/refunds_2026030${day}.csv`], to: full('refunds') },
    });
    addJob({ at, copy: { from: [full('orders')], to: full(`backup_2026030${day}_120${day}00`) } });
    addJob({ at, extract: { from: full('orders'), to: [`gs://lake/in/orders_2026030${day}.csv`] } });
  };
  addRuns(1, 1);
  addRuns(2, 2);
  expect((await crawlAt(3)).tables).toEqual([
    'copy backup_* > backup_*',
    'extract orders > orders_*.csv',
    'load orders > orders',
    'load refunds > refunds',
    'orders > copy backup_*',
    'orders > extract orders',
    'raw > load orders',
    'refunds_*.csv > load refunds',
  ]);
  addRuns(30, 3);
  expect(writesIn((await crawlAt(31)).report)).toBe(0);
});

test('two statements that write one table are two jobs, and so is one statement with two destinations', async () => {
  const { addJob, crawlAt } = await withHistory();
  addJob(scheduled({ query: 'SELECT id FROM mart.orders', destination: full('a') }));
  addJob(scheduled({ query: 'SELECT id FROM mart.orders', destination: full('b') }));
  addJob(scheduled({ query: 'SELECT total AS id FROM mart.orders', destination: full('a') }));
  expect(await crawlAt(2)).toMatchObject({
    jobs: ['scheduled_query a', 'scheduled_query a', 'scheduled_query b'],
    columns: ['orders.id > a.id', 'orders.id > b.id', 'orders.total > a.id'],
  });
});

test('scheduled scripts that differ only in their strings are different jobs', async () => {
  const { addJob, crawlAt } = await withHistory();
  for (const table of ['a', 'b']) {
    const child = createTable(table, 'SELECT id FROM mart.orders');
    addJob({ query: `EXECUTE IMMEDIATE '${child.query}'`, children: [child] });
    for (const day of [1, 2])
      addJob(scheduled({ query: `CALL mart.sync('${table}_table', '2026-03-0${day}')`, children: [child] }));
  }
  expect((await crawlAt(2)).jobs).toEqual([
    'query a',
    'query b',
    'scheduled_query mart.sync',
    'scheduled_query mart.sync',
  ]);
});

test('a job that reads a view has the view as its input, and the tables behind it count as read', async () => {
  const { addJob, crawlAt, readsOf } = await withHistory();
  addJob(
    scheduled({
      query: 'SELECT id FROM mart.paid',
      referencedTables: [full('orders')],
      destination: full('a'),
    }),
  );
  expect((await crawlAt(2)).datasets).toEqual(['a', 'paid']);
  expect([readsOf('paid'), readsOf('orders').withUnknownColumns]).toEqual([undefined, 1]);
});

test('a job in an unexpected form is a gap, and holds up no other', async () => {
  const { addJob, crawlAt } = await withHistory();
  addJob({ query: '' });
  addJob(scheduled(REFUND));
  expect(await crawlAt(2)).toMatchObject({ gaps: ['INVALID_JOB'], jobs: ['scheduled_query refunds'] });
});

test('lineage passes through the temporary and staging tables of a script, which are no entities', async () => {
  const { addJob, crawlAt } = await withHistory();
  const temporary = `shop-analytics._script${'3c'.repeat(20)}.paid`;
  const children = [
    {
      query: 'CREATE TEMP TABLE paid AS SELECT amount * rate AS amount FROM mart.unknown',
      statementType: 'CREATE_TABLE_AS_SELECT',
      destination: temporary,
    },
    { ...createTable('stage', 'SELECT amount AS net FROM paid'), referencedTables: [temporary] },
    insert('refunds', '(total) SELECT net FROM mart.stage'),
    dropTable('stage'),
  ];
  addJob(scheduled({ query: 'DECLARE rate DEFAULT 2; CALL mart.settle(rate)', children }));
  expect(await crawlAt(2)).toMatchObject({
    jobs: ['scheduled_query mart.settle'],
    datasets: ['refunds', 'unknown'],
    columns: ['unknown.amount > refunds.total'],
  });
});

test('failed jobs, failed or rolled back statements, staging loads and our own export change nothing', async () => {
  const { addJob, crawlAt, readsOf } = await withHistory();
  addJob(scheduled({ ...REFUND, fails: true }));
  addJob({ query: 'SELECT id FROM mart.orders', fails: true });
  addJob({ query: 'BEGIN', children: [{ ...REFUND, fails: true }] });
  const rollback = { query: 'ROLLBACK', statementType: 'ROLLBACK_TRANSACTION' };
  addJob({ query: 'BEGIN', children: [REFUND, rollback].map((child) => ({ ...child, transaction: 't1' })) });
  addJob({
    load: { from: ['gs://lake/raw/*'], to: full(`stage_${crypto.randomUUID().replaceAll('-', '_')}`) },
  });
  addJob({ ...REFUND, labels: { application: 'tributary' } });
  expect(await crawlAt(2)).toMatchObject({ gaps: [], jobs: [], datasets: [] });
  expect(readsOf('orders')).toBeUndefined();
});

test.each([
  ['COMMIT', false, ['query refunds']],
  ['COMMIT', true, []],
  ['ROLLBACK', false, []],
])("a session's write waits for its %s (which fails: %s)", async (query, fails, jobs) => {
  const { addJob, crawlAt, kafka } = await withHistory();
  addJob({ ...REFUND, transaction: 't1' });
  expect((await crawlAt(2)).jobs).toEqual([]);
  addJob({ query, statementType: `${query}_TRANSACTION`, transaction: 't1', at: 25, fails });
  expect((await crawlAt(26)).jobs).toEqual(jobs);
  expect([...kafka.marks.values()]).toMatchObject([{ unfinished: [] }]);
});

test.each([
  [{}, [], 1],
  [{ adHocQueries: true }, ['query refunds'], undefined],
])("with %j, a person's own write gives the jobs %j", async (settings, jobs, reads) => {
  const { addJob, crawlAt, readsOf } = await withHistory(settings);
  addJob({ ...REFUND, user: 'ana@example.com' });
  expect([(await crawlAt(2)).jobs, readsOf('orders')?.count]).toEqual([jobs, reads]);
});

test('SQL that cannot be followed gives the tables that BigQuery reports, and a gap that quotes nothing', async () => {
  const { addJob, crawlAt } = await withHistory();
  const query = "SELECT id FROM [shop-analytics:mart.orders] WHERE email = 'ana@example.com'";
  addJob(
    scheduled({ query, useLegacySql: true, referencedTables: [full('orders')], destination: full('old') }),
  );
  const { tables, report } = await crawlAt(2);
  expect(tables).toEqual(['orders > scheduled_query old', 'scheduled_query old > old']);
  expect(JSON.stringify(report.gaps)).toMatch(/LINEAGE_INCOMPLETE.*LEGACY_SQL in the SQL that BigQuery ran/);
});

test('what OpenLineage events tell of is not doubled, in either order, but other writers of the table stay', async () => {
  const { addJob, crawlAt, send } = await withHistory();
  const ofDbt = {
    ...insert('refunds', '(id) SELECT id FROM mart.snapshot'),
    labels: { dbt_invocation_id: 'a1' },
  };
  addJob(ofDbt);
  expect((await crawlAt(2)).jobs).toEqual(['query refunds']);

  const [orders, refunds] = ['orders', 'refunds'].map((name) => dataset('bigquery', full(name)));
  await send({
    ...runEvent({ job: 'model', inputs: [orders], outputs: [refunds] }),
    eventTime: new Date(hour(3)).toISOString(),
  });
  addJob({ ...ofDbt, at: 3 });
  addJob({ ...REFUND, at: 3 });
  addJob({ at: 3, load: { from: ['gs://tmp/.spark-bigquery-app-1/part-0.parquet'], to: full('refunds') } });
  addJob({ at: 3, load: { from: ['gs://lake/manual/*'], to: full('refunds') } });
  addJob(scheduled({ ...REFUND, at: 3 }));
  expect((await crawlAt(30)).jobs).toEqual(['load refunds', 'model', 'scheduled_query refunds']);
});

test('a dropped table is gone, unless BigQuery has it again', async () => {
  const { addJob, crawlAt, google, everythingStored } = await withHistory();
  addJob(scheduled(REFUND));
  await crawlAt(2);
  google.removeTable(full('refunds'));
  for (const name of ['orders', 'refunds', 'scratch'])
    addJob({ ...dropTable(name), at: 3, user: 'ana@example.com' });
  expect(await crawlAt(4)).toMatchObject({ datasets: ['orders'], gone: ['refunds'], columns: [] });
  expect(everythingStored()).not.toContain('scratch');
});

test('a table that is written and dropped within one crawl is not left in the catalog', async () => {
  const { addJob, crawlAt } = await withHistory();
  addJob(createTable('trial', 'SELECT id FROM mart.orders'));
  addJob({ ...dropTable('trial'), at: 30 });
  expect((await crawlAt(31)).datasets).toEqual(['orders']);
});
