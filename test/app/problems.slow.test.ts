import { expect, test } from 'vitest';
import { problemsOf } from '../../src/engine/monitor/problems.js';
import { DataformCrawler } from '../../src/sources/dataform/crawler.js';
import { task } from '../support/catalog.js';
import { consoleOf } from '../support/console.js';
import { addExample, JOB } from '../support/dataform.js';
import { deploy, eventually, service } from '../support/deployment.js';
import { problemsIn } from '../support/doctor.js';
import { runEvent, table } from '../support/events.js';
import { endpoint } from '../support/export.js';
import { googleSandbox } from '../support/google.js';
import { relayTo } from '../support/relay.js';

const EVENT = runEvent({ outputs: [table('orders')] });

/** Waits for a problem, without the cost of a command at each look. */
const problemIn = ({ pipeline }, wanted) =>
  eventually(async () => {
    const problems = await problemsOf(pipeline, []);
    expect(problems).toContainEqual(expect.objectContaining(wanted));
    return problems.find(({ subject }) => subject === wanted.subject);
  });

const noProblemIn = ({ pipeline }) =>
  eventually(async () => expect(await problemsOf(pipeline, [])).toEqual([]));

test("status, the doctor and the console name what only serve's own key suffers, until it is mended", async () => {
  const hub = await endpoint();
  hub.answer = () => 503;
  const site = await deploy({
    settings: { console: { port: 0 }, destinations: [{ name: 'hub', type: 'OPENLINEAGE', url: hub.url }] },
  });
  const startedAt = new Date().toISOString();
  await site.submit([EVENT]);
  const [unattended] = (await site.json('status')).problems;
  expect(unattended).toMatchObject({ kind: 'NO_CONSUMER', stages: ['normalize.etl'] });
  expect(unattended.since >= startedAt).toBe(true);

  site.configure({ connection: { apiKey: 'wrong-secret' } });
  const suffering = site.serve();
  const url = await consoleOf(suffering);
  site.configure({ connection: {} });
  const outage = { kind: 'OUTAGE', subject: 'Blindata', message: expect.stringContaining('answered 401') };
  await problemIn(site, { subject: 'Destination hub', message: expect.stringContaining('503') });
  const { since } = await problemIn(site, { ...outage, stages: expect.arrayContaining(['resolve']) });
  hub.answer = () => 200;

  await site.emptyRedis();
  await problemIn(site, { ...outage, since });
  const [status, doctor] = await Promise.all([site.cli('status'), site.cli('doctor', '--json')]);
  expect(status.stdout).toMatch(new RegExp(`Blindata: Blindata answered 401 .*since ${since}`));
  expect(doctor.status).toBe(1);
  const { findings } = JSON.parse(doctor.stdout);
  expect(findings).toContainEqual(
    expect.objectContaining({ area: 'Blindata (sandbox)', check: 'login', status: 'ok' }),
  );
  expect(problemsIn(findings)).toContainEqual(
    expect.stringMatching(`^failed Blindata: .*401.*since ${since}`),
  );
  const shown = await (await fetch(`${url}api/problems`)).json();
  expect(shown.items).toContainEqual(expect.objectContaining({ ...outage, since }));
  expect(JSON.stringify([status, doctor, shown])).not.toContain('wrong-secret');

  await suffering.stop();
  expect((await problemsOf(site.pipeline, [])).filter(({ kind }) => kind === 'OUTAGE')).toEqual([]);
  site.serve();
  await site.accountedFor(1);
  await noProblemIn(site);
});

test('a Redis that only serve cannot reach is named, and so is a registry, and both clear by themselves', async () => {
  const [redis, registry] = await Promise.all(
    ['REDIS_URL', 'SCHEMA_REGISTRY_URL'].map((name) => relayTo(service(name))),
  );
  const site = await deploy();
  site.configure({ settings: { redis: { url: redis.url }, schemaRegistry: { url: registry.url } } });
  redis.cut();
  registry.cut();
  site.serve();
  await site.submit([EVENT]);
  await problemIn(site, { subject: 'Redis', since: expect.any(String) });
  await problemIn(site, { subject: 'Schema registry', stages: expect.arrayContaining(['normalize.etl']) });
  redis.restore();
  registry.restore();
  await site.accountedFor(1);
  await noProblemIn(site);
});

test('what Google refuses a crawl is named since the first such crawl, until one reads it', async () => {
  const google = await googleSandbox();
  addExample(google);
  const { pipeline } = await deploy({
    google: google.connection,
    crawls: { dataform: { configuration: JOB } },
  });
  const definition = pipeline.config.definitions.find(({ name }) => name === 'dataform');
  const crawl = async () => {
    await new DataformCrawler(pipeline, definition, task, () => {}).crawl();
    return (await problemsOf(pipeline, [])).filter(({ kind }) => kind === 'CRAWL_INCOMPLETE');
  };
  google.deny();
  const first = await crawl();
  expect(first).toMatchObject([
    { subject: 'Google Cloud', message: expect.stringContaining('answered 403') },
  ]);
  expect(await crawl()).toEqual(first);
  google.clearFaults();
  expect(await crawl()).toEqual([]);
});
