import { expect, test } from 'vitest';
import { fromMillis } from '../../../src/model/time.js';
import { crawl } from '../../../src/sources/dataform/crawl.js';
import { namesIn, task } from '../../support/catalog.js';
import { crawling, graphOf, JOB, writesIn } from '../../support/dataform.js';
import { eventually } from '../../support/deployment.js';
import { sandboxTenant } from '../../support/tenant.js';
import { crawlsWith, deployCrawler } from './deploy-crawler.js';

const CLEANUP = {
  daysFromLastUpdate: 30,
  physicalEntitiesDeletionEnabled: true,
  dataFlowsDeletionEnabled: true,
};

test('a crawl reaches Blindata as it does in memory, imports each result once, and can refill a tenant', async () => {
  const { google, repository, crawlAndWait, serve, sandbox, catalog, emptyRedis, cli, configure, json } =
    await deployCrawler();
  const invoke = (minutesAgo, outcome) =>
    repository.invoke({
      startedAt: Date.now() - minutesAgo * 60_000,
      outcomes: { no_future_revenue: outcome },
    });
  ['BAD_DATA', 'BROKEN_QUERY', 'SKIPPED'].forEach((outcome, index) => invoke(30 - index, outcome));
  const server = serve();

  expect(await crawlAndWait()).toMatchObject({
    kind: 'crawl',
    status: 'WARNING',
    gaps: [{ code: 'ASSERTION_NOT_EVALUATED' }],
  });
  const reader = google.reader(JOB);
  const inMemory = await crawling().crawlFrom({
    readDataform: () => reader.readDataform(fromMillis(Date.now()), new Map()),
    readTables: (names) => reader.readTables(names),
  });
  expect(await catalog()).toEqual(inMemory.catalog);

  await emptyRedis();
  sandbox.resetCalls();
  const unchanged = await crawlAndWait();
  expect([unchanged.status, writesIn(unchanged), sandbox.calls().writes]).toEqual(['SUCCESS', 0, 0]);

  invoke(0, 'SUCCEEDED');
  expect((await crawlAndWait()).objects.results).toEqual({
    created: 3,
    updated: 0,
    unchanged: 0,
    removed: 0,
  });
  const live = await catalog();
  expect(live.checks[0].results.map(({ passed }) => passed)).toEqual([false, false, true]);
  expect((await cli('verify')).status).toBe(0);

  await server.stop();
  const other = await sandboxTenant();
  configure({ connection: other.connection });
  serve();
  await json('replay', '--from', 'source', '--job', 'dataform');
  expect(await other.catalog()).toEqual(live);
});

test('only a whole crawl removes, and cleanup deletes nothing that is live', async () => {
  const { google, crawlAndWait, serve, catalog, pipeline, reportOf, sandbox } = await deployCrawler({
    cleanupOptions: CLEANUP,
  });
  const small = (tables) => google.addRepository({ id: 'small', graph: graphOf(tables) });
  const one = 'SELECT id FROM `shop-raw.sales.orders`';
  small({ kept: one, dropped: one });
  serve();
  await crawlAndWait();
  const before = await catalog();

  const definition = pipeline.config.definitions.at(-1);
  const crawlLater = async (days, keeps = () => true) => {
    const reader = google.reader(JOB);
    const at = fromMillis(Date.now() + days * 86_400_000);
    const source = {
      readDataform: () => reader.readDataform(at, new Map()),
      readTables: (names) => reader.readTables(names),
    };
    const { id, records, size } = await crawl(source, { ...task, definition, at, tell: () => {} });
    const sent = [...records].filter(keeps);
    await pipeline.topics.crawls.publish(sent.map((value) => ({ key: definition.name, value })));
    if (sent.length < size) {
      await pipeline.progress.passed(pipeline.progress.sourceInputs(definition), task);
      // As when its time is up.
      await pipeline.append({ definition: definition.name, dryRun: false }, { type: 'seal', run: id });
    }
    return reportOf(id);
  };
  sandbox.resetCalls();
  expect((await crawlLater(31)).crawl.cleanupSkipped).toBeUndefined();
  expect(sandbox.calls().writes).toBe(0);

  small({ kept: one });
  expect(await crawlLater(62, ({ index }) => index < 8)).toMatchObject({
    kind: 'crawl',
    gaps: [{ code: 'INCOMPLETE_BATCH' }],
  });
  expect((await crawlLater(63, ({ item }) => !item.action?.target.endsWith('kept'))).removals).toEqual([]);
  google.deny({ path: '/repositories/small/' });
  expect(await crawlLater(64)).toMatchObject({
    status: 'WARNING',
    crawl: { cleanupSkipped: expect.stringContaining('not complete') },
  });
  expect(await catalog()).toEqual(before);

  google.clearFaults();
  expect((await crawlLater(65)).removals).toMatchObject([
    { reason: 'STALE', ref: { name: expect.stringMatching(/dropped$/) } },
  ]);
  expect(namesIn(await catalog()).jobs).toEqual(
    namesIn(before).jobs.filter((name) => !name.endsWith('dropped')),
  );
});

test('two replicas crawl once for each time of the schedule, and one goes on alone', async () => {
  const { serve, pipeline } = await deployCrawler(
    {},
    { schedule: '*/3 * * * * *', timeZone: 'Asia/Kolkata' },
  );
  const replicas = [serve('--roles', 'crawl'), serve('--roles', 'crawl')];
  const read = async (channel) => {
    const values = [];
    for await (const { value } of channel.readAll()) values.push(value);
    return values;
  };
  const slots = async () =>
    (await read(pipeline.topics.crawls))
      .filter(({ index }) => index === 0)
      .map(({ at }) => Math.floor(at / 3_000_000));
  await eventually(async () => expect((await slots()).length).toBeGreaterThanOrEqual(3));
  const orders = await read(pipeline.topics['crawl-orders']);
  expect(orders.length).toBeGreaterThan(new Set(orders.map(({ dueAt }) => dueAt)).size);
  const soFar = await slots();
  expect(new Set(soFar).size).toBe(soFar.length);

  expect((await replicas[0].stop()).status).toBe(0);
  await eventually(async () => expect((await slots()).length).toBeGreaterThan(soFar.length + 1));
  expect(replicas.map(({ output }) => output.stderr).join()).toContain(
    'Cleanup skipped: daysFromLastUpdate is not greater than 0',
  );
});

test('a dry run calls Blindata for nothing and leaves nothing to the live run; a failed sign-in is an error', async () => {
  const { google, repository, crawlAndWait, serve, sandbox, configure, catalog, cli, drain, json } =
    await deployCrawler();
  repository.invoke();
  configure({ jobs: {}, crawls: crawlsWith({ outputOptions: {} }) });
  const server = serve();
  for (const time of ['first', 'second'])
    expect(await crawlAndWait(), time).toMatchObject({
      dryRun: true,
      objects: { systems: { created: 3 }, results: { created: 3 } },
    });
  expect(sandbox.calls().total).toBe(0);

  google.addFault({ path: 'token', status: 400 });
  const failed = await cli('crawl', 'dataform', '--wait');
  expect(failed).toMatchObject({ status: 1, stdout: '', stderr: expect.stringMatching(/token|sign/i) });
  google.clearFaults();
  await server.stop();

  configure({ crawls: crawlsWith() });
  await drain();
  expect((await catalog()).entities).toEqual([]);
  await json('crawl', 'dataform');
  await drain();
  expect((await catalog()).checks.flatMap(({ results }) => results)).toHaveLength(3);
});
