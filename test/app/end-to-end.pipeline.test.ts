import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { namesIn, preview } from '../support/catalog.js';
import { ROOT } from '../support/cli.js';
import { deploy, eventually, service, total } from '../support/deployment.js';
import {
  columnLineage,
  dataset,
  documented,
  from,
  runEvent,
  schema,
  table,
  WAREHOUSE,
} from '../support/events.js';
import { crawl, forNamespace } from '../support/tenant.js';

const EXAMPLE_FILE = join(ROOT, 'examples/events.json');
const EXAMPLE = JSON.parse(readFileSync(EXAMPLE_FILE, 'utf8'));
/**
 * A new broker's group coordinator takes a moment to load, and Apicurio's embedded database can time out when subjects
 * are registered at once. Those retries are rightly logged.
 */
const STARTING_UP = /coordinator|registry did not register .*io\.apicurio/;
const shop = { allowedJobNamespaces: ['shop'] };

test('events on a topic become what preview shows, then a report, and SIGTERM stops the process cleanly', async () => {
  const { serve, produce, accountedFor, catalog, json, cli, pipeline } = await deploy({
    rules: shop,
    settings: { schemaRegistry: { url: service('SCHEMA_REGISTRY_URL') } },
  });
  await produce(EXAMPLE);
  const server = serve();
  expect(await accountedFor(4)).toMatchObject([
    {
      status: 'SUCCESS',
      kind: 'window',
      dryRun: false,
      objects: { systems: { created: 5 }, entities: { created: 7 }, flows: { created: 15 } },
    },
  ]);
  expect(await catalog()).toEqual((await preview(EXAMPLE, shop)).catalog);
  expect((await cli('reports')).stdout).toContain('4 read, 4 accepted, 0 rejected');
  await eventually(async () =>
    expect((await json('status')).stages.map(({ consumers, lag }) => [consumers, lag])).toEqual(
      Array(8).fill([1, 0]),
    ),
  );

  const { status, stdout, stderr } = await server.stop();
  expect({ status, stdout }).toEqual({ status: 0, stdout: '' });
  expect(
    stderr
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line))
      .filter(({ level }) => level !== 'info')
      .filter(({ level, error }) => !(level === 'warn' && STARTING_UP.test(error))),
  ).toEqual([]);
  expect((await json('status')).stages.map(({ consumers }) => consumers)).toEqual(Array(8).fill(0));

  const {
    value: { record },
  } = await pipeline.topics.reports.readAll().next();
  const registered = await (
    await fetch(`${service('SCHEMA_REGISTRY_URL')}/schemas/ids/${record.value.readInt32BE(1)}`)
  ).json();
  expect(record.value[0]).toBe(0);
  expect(JSON.parse(registered.schema)).toEqual(
    JSON.parse(readFileSync(join(ROOT, 'schemas/reports.json'), 'utf8')),
  );
});

test("a crawled table in another case is enriched, and keeps people's work", async () => {
  const { serve, send, blindata, stored, catalog } = await deploy();
  const peoples = {
    description: 'By a steward',
    dataCategories: [{ uuid: crypto.randomUUID(), name: 'Order' }],
    teamCode: 'sales',
  };
  const total = {
    name: 'TOTAL',
    type: 'NUMBER(12,2)',
    description: 'With tax',
    logicalFields: [{ uuid: crypto.randomUUID() }],
  };
  const property = { name: 'retention', value: '7 years' };
  await crawl(blindata, forNamespace('Warehouse', 'snowflake://ACME-PROD'), {
    'PUBLIC.ORDERS': {
      ...peoples,
      additionalProperties: [property],
      physicalFields: [total, { name: 'ID' }],
    },
  });
  const before = await stored('ORDERS');

  const orders = dataset(WAREHOUSE, 'dw.public.orders', {
    ...documented('By the event'),
    ...schema(
      { name: 'id', description: 'The key' },
      { name: 'total', type: 'decimal', description: 'Sum' },
      'channel:text',
    ),
  });
  serve();
  const report = await send([
    runEvent({
      inputs: [orders],
      outputs: [table('daily', columnLineage({ revenue: [from(orders, 'total')] }))],
    }),
  ]);

  expect(report.status).toBe('SUCCESS');
  const after = await stored('ORDERS');
  expect(after).toMatchObject({ uuid: before.uuid, schema: 'PUBLIC', tableType: 'BASE_TABLE', ...peoples });
  expect(after.additionalProperties).toEqual(
    expect.arrayContaining([property, { name: 'openLineage.name', value: 'dw.public.orders' }]),
  );
  expect(after.physicalFields).toMatchObject([
    { ...total, uuid: before.physicalFields[0].uuid },
    { name: 'ID', description: 'The key' },
    { name: 'channel', type: 'text' },
  ]);
  expect(namesIn(await catalog())).toMatchObject({
    datasets: ['ORDERS', 'daily'],
    columns: ['ORDERS.TOTAL > daily.revenue'],
  });
});

test('definitions share a topic; a dry run touches nothing, and going live reads the topic from its start', async () => {
  const deployment = await deploy({ jobs: { spark: { outputOptions: {} }, dbt: {} } });
  const { produce, drain, reports, catalog, configure, submit, json } = deployment;
  await produce(
    ['spark', 'dbt', 'nobody'].map((namespace) =>
      runEvent({ namespace, job: namespace, inputs: [table('shared')] }),
    ),
  );
  await submit([runEvent({ namespace: 'spark', job: 'only tried out' })], 'spark');
  await drain();

  const of = async (name, dryRun) =>
    (await reports()).filter((report) => report.definition === name && report.dryRun === dryRun);
  expect([total(await of('spark', true), 'accepted'), total(await of('spark', true), 'rejected')]).toEqual([
    2, 1,
  ]);
  expect([total(await of('dbt', false), 'accepted'), total(await of('dbt', false), 'rejected')]).toEqual([
    1, 1,
  ]);
  expect(namesIn(await catalog()).jobs).toEqual(['dbt']);

  configure({ jobs: { spark: {}, dbt: {} } });
  await drain();
  expect(namesIn(await catalog())).toMatchObject({
    jobs: ['dbt', 'spark'],
    tables: ['shared > dbt', 'shared > spark'],
  });
  expect((await json('dead-letters', 'list')).deadLetters).toMatchObject([
    { code: 'JOB_NAMESPACE_NOT_ALLOWED', subject: 'nobody' },
  ]);
});

test('a dry run calls Blindata for nothing, and leaves no fact, dead letter or cache', async () => {
  const { produce, drain, reports, sandbox, pipeline, emptyRedis } = await deploy({
    rules: { ...shop, outputOptions: {} },
  });
  await produce([...EXAMPLE, 'broken']);
  await drain();
  expect(await reports()).toMatchObject([
    { dryRun: true, events: { accepted: 4, rejected: 1 }, objects: { entities: { created: 7 } } },
  ]);
  expect(sandbox.calls().total).toBe(0);
  for (const topic of [pipeline.topics.facts.topic, pipeline.topics['dead-letters']])
    expect((await topic.extents()).filter(({ end }) => end > 0)).toEqual([]);
  expect(await emptyRedis()).toBe(0);
});

test('each role can run in a process of its own, with OAuth2', async () => {
  const { serve, send, catalog, configure, sandbox } = await deploy({ rules: shop });
  const oauth2 = {
    tokenUrl: `${sandbox.url}/oauth/token`,
    clientId: 'sandbox',
    clientSecret: 'sandbox-client-secret',
  };
  configure({ connection: { user: undefined, apiKey: undefined, oauth2 } });
  for (const roles of ['normalize', 'merge,resolve', 'sink']) serve('--roles', roles);
  expect((await send(EXAMPLE)).status).toBe('SUCCESS');
  expect(sandbox.calls().tokens).toBe(2);
  expect(await catalog()).toEqual((await preview(EXAMPLE, shop)).catalog);
});

test('startFrom: latest skips what the topic held before', async () => {
  const { produce, drain, catalog } = await deploy({ job: { startFrom: 'latest' } });
  for (const job of ['before', 'after']) {
    await produce([runEvent({ job })]);
    await drain();
  }
  expect(namesIn(await catalog()).jobs).toEqual(['after']);
});
