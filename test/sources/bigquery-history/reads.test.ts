import { expect, test } from 'vitest';
import { fromMillis } from '../../../src/model/time.js';
import { full, PROJECT, writesIn } from '../../support/dataform.js';
import { hour, insert, ROBOT, withHistory } from '../../support/history.js';

const READ = { query: 'SELECT id FROM mart.orders' };

test('reads give counts of tables and columns, and no entity', async () => {
  const { addJob, crawlAt, readsOf } = await withHistory();
  addJob({ at: 1, query: "SELECT COUNT(*) FROM mart.orders WHERE STATUS = 'paid'" });
  addJob({ at: 26, query: 'SELECT * EXCEPT (email, day) FROM orders', defaultDataset: `${PROJECT}.mart` });
  addJob({ at: 27, query: 'SELECT n FROM mart.overview', referencedTables: [full('orders')] });
  addJob({ at: 28, query: 'SELECT * FROM mart.INFORMATION_SCHEMA.TABLES' });

  const { report, catalog } = await crawlAt(30);
  expect([writesIn(report), catalog.entities, catalog.systems]).toEqual([0, [], []]);
  const column = (name, count) => ({ name, count, lastReadAt: fromMillis(hour(26)) });
  expect(readsOf('orders')).toEqual({
    count: 3,
    lastReadAt: fromMillis(hour(27)),
    since: fromMillis(hour(0)),
    serviceAccounts: [ROBOT],
    people: 0,
    columns: [column('id', 1), column('status', 2), column('total', 1)],
    withUnknownColumns: 1,
  });
  expect(readsOf('overview')).toMatchObject({ count: 1, columns: [{ name: 'n' }] });
});

test('a person counts once across crawls, and no address or secret is stored or reported', async () => {
  const { addJob, crawlAt, readsOf, everythingStored } = await withHistory();
  const filter = "FROM mart.orders WHERE email = 'cleo@example.com' AND token = 'hunter2'";
  addJob({ at: 1, user: 'ana@example.com', query: `SELECT id ${filter}` });
  addJob({
    at: 1,
    user: 'ben@example.com',
    id: 'scheduled_query_1',
    ...insert('refunds', `(id) SELECT id ${filter}`),
  });
  addJob({
    at: 1,
    user: 'ben@example.com',
    load: { from: ['gs://lake/dora@example.com/in.csv'], to: full('refunds') },
  });
  const { report, catalog } = await crawlAt(2);
  addJob({ at: 3, user: 'ana@example.com', ...READ });
  await crawlAt(4);
  expect(readsOf('orders')).toMatchObject({ count: 2, people: 1, serviceAccounts: [] });
  expect(catalog.entities).toHaveLength(5);
  expect(everythingStored() + JSON.stringify([report, catalog])).not.toMatch(/example\.com|hunter2/);
});

test('a job that runs past the mark, or past midnight, counts once when it ends', async () => {
  const { addJob, crawlAt, readsOf, listings } = await withHistory();
  const slow = addJob({ ...READ, at: 1, until: null });
  addJob({ ...READ, at: 1 });
  addJob({ ...READ, at: 1.5, until: 2.5 });
  await crawlAt(2);
  expect(readsOf('orders').count).toBe(1);
  await crawlAt(30);
  expect(readsOf('orders').count).toBe(2);

  // BigQuery's clock may be behind ours, so the end can lie before the mark.
  slow.endedAt = hour(29.9);
  const before = listings().length;
  await crawlAt(31);
  await crawlAt(32);
  expect(readsOf('orders').count).toBe(3);
  const spans = listings()
    .slice(before)
    .map((query) => query.get('maxCreationTime') - query.get('minCreationTime'));
  expect(Math.max(...spans)).toBeLessThan(hour(1) - hour(0));
});

test('no read counts twice after a crash before the mark, or after the marks are lost', async () => {
  const { addJob, crawlAt, readsOf, kafka } = await withHistory();
  for (let at = 0.5; at < 60; at += 1) addJob({ ...READ, at, until: at + 1 });
  await crawlAt(10);
  await crawlAt(30, { crashes: true });
  await crawlAt(20);
  await crawlAt(50, { crashes: true });
  await crawlAt(62);
  const counted = readsOf('orders');
  expect(counted.count).toBe(60);

  kafka.marks.clear();
  await crawlAt(63);
  expect(readsOf('orders')).toEqual(counted);
});

test('the schema of a table is read once in a crawl', async () => {
  const { addJob, crawlAt, google } = await withHistory();
  for (let id = 0; id < 20; id += 1) addJob({ query: `SELECT status FROM mart.orders WHERE id = ${id}` });
  addJob(READ);
  await crawlAt(2);
  expect(google.exchanges.filter(({ request }) => request.path.includes('/tables/'))).toHaveLength(1);
});

test.each([
  ['denied', (google) => google.deny({ path: `/${PROJECT}/jobs` }), /403 \(accessDenied\)/],
  ['redacted', (google) => google.redactedProjects.add(PROJECT), /lacks bigquery.jobs.listAll/],
  ['partly unreachable', (google) => google.makeUnreachable({ location: 'US' }), /could not reach US/],
  ['throttled for good', (google) => google.throttle({ path: '/tables/orders' }), /rateLimitExceeded/],
])('a project that is %s is a gap, holds up no other, and loses nothing', async (_, trouble, message) => {
  const { addJob, crawlAt, readsOf, google } = await withHistory({
    projects: [PROJECT, 'shop-reports'],
    lookbackDays: 0,
  });
  addJob(READ);
  addJob({ ...READ, location: 'US' });
  addJob({ project: 'shop-reports', query: `SELECT id FROM \`${full('refunds')}\`` });
  trouble(google);
  const { report } = await crawlAt(2);
  expect(report.gaps.map(({ code }) => code)).toEqual(['JOBS_UNREADABLE']);
  expect(JSON.stringify(report.gaps)).toMatch(message);
  expect(readsOf('refunds').count).toBe(1);

  google.clearFaults();
  google.redactedProjects.clear();
  expect((await crawlAt(50)).gaps).toEqual([]);
  expect([readsOf('orders').count, readsOf('refunds').count]).toEqual([2, 1]);
});

test('throttling is waited out, and calls keep to the configured rate', async () => {
  const { addJob, crawlAt, readsOf, google } = await withHistory({
    lookbackDays: 0,
    limits: { requestsPerMinute: 2 },
  });
  addJob(READ);
  google.throttle({ times: 1, retryDelay: '7s' });
  expect((await crawlAt(2)).gaps).toEqual([]);
  expect([readsOf('orders').count, google.clock.waits]).toEqual([1, [7000, 53_000]]);
});
