import { expect, test } from 'vitest';
import { compilation, full, operations, relation, writesIn } from '../../support/dataform.js';
import { actionLabels, createTable, insert, withHistory } from '../../support/history.js';

const DYNAMIC = `EXECUTE IMMEDIATE (SELECT statement FROM mart.settings)`;
const dynamic = (name = 'refresh') => operations(name, DYNAMIC);
const runOf = (name, children, more = {}) => ({
  id: `dataform-gcp-${crypto.randomUUID()}`,
  labels: actionLabels(name),
  query: DYNAMIC,
  children,
  ...more,
});
const FROM_ORDERS = [createTable('totals', 'SELECT total FROM mart.orders')];

test('a dynamic script, a scheduled query that ran 500 times and many reads give the right lineage, and then no write', async () => {
  const { crawlDataform, crawlAt, addJob, readsOf } = await withHistory({}, { maxPageSize: 1000 });
  await crawlDataform([dynamic()]);
  const addDay = (start) => {
    addJob(
      runOf('refresh', [{ query: 'SELECT statement FROM mart.settings' }, ...FROM_ORDERS], { at: start + 1 }),
    );
    for (let run = 0; run < 500; run += 1) {
      const query = `SELECT day, SUM(total) AS revenue FROM mart.orders WHERE day > '${2000 + start + run}-01-01' GROUP BY 1`;
      addJob({
        id: `scheduled_query_${start}-${run}`,
        at: start + run / 25,
        query,
        destination: full('daily'),
      });
    }
    for (let read = 0; read < 1000; read += 1)
      addJob({ at: start + read / 50, query: `SELECT status FROM mart.orders WHERE id = ${read}` });
  };

  addDay(0);
  const first = await crawlAt(24);
  expect(first.gaps).toEqual([]);
  expect(first.jobs).toEqual(['refresh', 'scheduled_query daily']);
  expect(first.datasets).toEqual(['daily', 'orders', 'settings', 'totals']);
  expect(first.tables).toEqual([
    'orders > refresh',
    'orders > scheduled_query daily',
    'refresh > totals',
    'scheduled_query daily > daily',
    'settings > refresh',
  ]);
  expect(first.columns).toEqual([
    'orders.day > daily.day',
    'orders.total > daily.revenue',
    'orders.total > totals.total',
  ]);
  expect(first.catalog.flows.find(({ to }) => to.name === 'totals' && !to.field).scope).toBe('dataform');

  expect(writesIn((await crawlAt(24.001)).report)).toBe(0);
  addDay(25);
  const later = await crawlAt(48);
  expect([writesIn(later.report), later.catalog]).toEqual([0, first.catalog]);
  expect(readsOf('orders')).toMatchObject({ count: 2000, columns: [{ name: 'id' }, { name: 'status' }] });
});

test('what ran outlasts crawls, follows a later rewrite, and goes once the SQL is no longer dynamic', async () => {
  const { crawlDataform, crawlAt, addJob } = await withHistory();
  await crawlDataform([dynamic()]);
  addJob(runOf('refresh', FROM_ORDERS));
  await crawlAt(2);
  const again = await crawlDataform([dynamic()]);
  expect([writesIn(again.report), again.columns]).toEqual([0, ['orders.total > totals.total']]);

  addJob(runOf('refresh', [createTable('totals', 'SELECT total FROM mart.refunds')], { at: 3 }));
  expect((await crawlAt(4)).columns).toEqual(['refunds.total > totals.total']);

  const plain = await crawlDataform([
    operations('refresh', 'INSERT mart.refunds (id) SELECT id FROM mart.orders'),
  ]);
  expect(plain.columns).toEqual(['orders.id > refunds.id']);
  expect(plain.tables).toEqual(['orders > refresh', 'refresh > refunds']);
});

test('a run that was read before its repository was crawled is matched afterwards, and its reads count once', async () => {
  const { crawlDataform, crawlAt, addJob, readsOf, kafka } = await withHistory();
  addJob(runOf('refresh', FROM_ORDERS));
  expect(await crawlAt(2)).toMatchObject({ gaps: ['REPOSITORY_NOT_CRAWLED'], jobs: [], datasets: [] });

  await crawlDataform([dynamic()]);
  expect(await crawlAt(3)).toMatchObject({
    gaps: [],
    jobs: ['refresh'],
    columns: ['orders.total > totals.total'],
  });
  expect(readsOf('orders').count).toBe(1);
  expect([...kafka.marks.values()][0].unmatched).toEqual([]);
});

test('an action whose SQL is understood costs no call, and a run of a workspace or a failed one adds nothing', async () => {
  const { crawlDataform, crawlAt, addJob, listings } = await withHistory();
  const before = await crawlDataform([dynamic(), relation('plain', 'SELECT id FROM mart.orders')]);
  addJob(
    runOf('plain', [createTable('plain_temp', 'SELECT id FROM mart.orders')], { id: 'dataform-gcp-plain' }),
  );
  addJob(runOf('refresh', FROM_ORDERS, { fails: true }));
  const ofWorkspace = {
    ...actionLabels('refresh'),
    dataform_workflow_execution_action_id_schema: 'mart_ana',
  };
  addJob(runOf('refresh', FROM_ORDERS, { labels: ofWorkspace, id: 'dataform-gcp-workspace' }));

  expect(await crawlAt(2)).toMatchObject({ gaps: [], catalog: before.catalog });
  expect(listings().flatMap((query) => query.get('parentJobId') ?? [])).toEqual(['dataform-gcp-workspace']);
});

test('labels find the action in its own repository, whatever the case and the length of its name', async () => {
  const { crawlDataform, crawlAt, addJob } = await withHistory();
  const [long, rival] = ['A', 'B'].map((end) => `Refresh_${'x'.repeat(60)}${end}`);
  await crawlDataform([
    compilation([dynamic(long), dynamic(rival), dynamic('refresh')]),
    compilation([dynamic('refresh')], { repository: 'other' }),
  ]);
  addJob(runOf(long.toLowerCase().slice(0, 63), [createTable(long, 'SELECT id FROM mart.orders')]));
  addJob(runOf('refresh', FROM_ORDERS, { labels: actionLabels('refresh', 'other') }));

  const { catalog } = await crawlAt(2);
  const writes = catalog.flows.filter(({ from, to }) => from.system === 'Google Dataform' && !to.field);
  expect(writes.map(({ from, to }) => [from.schema.split('/')[2], from.name, to.name]).sort()).toEqual([
    ['other', full('refresh'), 'totals'],
    ['sales', full(long), long],
  ]);
});

test('a job of the command line has no labels, and is matched by its id and the table that it builds', async () => {
  const { crawlDataform, crawlAt, addJob } = await withHistory();
  await crawlDataform([dynamic('refunds')]);
  addJob({
    id: 'dataform-4f1c',
    query: DYNAMIC,
    children: [insert('refunds', '(id) SELECT id FROM mart.orders')],
  });
  expect(await crawlAt(2)).toMatchObject({ jobs: ['refunds'], columns: ['orders.id > refunds.id'] });
});
