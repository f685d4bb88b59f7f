import { expect, test } from 'vitest';
import { namesIn, preview } from '../../support/catalog.js';
import { deploy, eventually, plainKafka, uniqueName } from '../../support/deployment.js';
import { dataset, DB, file, runEvent, schema, table, WAREHOUSE } from '../../support/events.js';
import { crawl, forNamespace } from '../../support/tenant.js';

test("preview --topic reads a topic's history, and leaves no group or topic", async () => {
  const { produce, json, cli, topic, configure } = await deploy();
  const events = [
    runEvent({ inputs: [table('a')] }),
    runEvent({ job: 'ship', at: 1, outputs: [table('b')] }),
  ];
  await produce([events[0], 'broken']);
  await produce([events[1], runEvent({ namespace: 'theirs' })], { partition: 1 });
  const prefix = uniqueName();
  configure({ kafka: { prefix } });

  const { reports, catalog } = await json('preview', '--topic', topic, '--job', 'etl');
  expect(reports).toMatchObject([{ dryRun: true, events: { read: 4, accepted: 2, rejected: 2 } }]);
  expect(catalog).toEqual((await preview(events)).catalog);
  expect(await cli('preview', '--topic', `${prefix}-absent`)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('There is no topic'),
  });

  const admin = await plainKafka('admin');
  const names = [
    ...(await admin.listTopics()),
    ...(await admin.listGroups()).groups.map(({ groupId }) => groupId),
  ];
  expect(names.filter((name) => name.startsWith(prefix))).toEqual([]);
});

test('preview --against lists what would be matched and created, suggests a mapping that works, and writes nothing', async () => {
  const { blindata, sandbox, folder, json, cli } = await deploy();
  await crawl(blindata, forNamespace('Warehouse', WAREHOUSE), { 'PUBLIC.SALES': {} });
  await crawl(blindata, { name: 'Shop' }, { 'public.orders': {}, 'public.refunds': {} });
  await crawl(blindata, { name: 'CRM' }, { 'public.orders': {} });
  const events = folder.save(
    'events.json',
    runEvent({
      inputs: [table('orders'), table('refunds'), file('rates')],
      outputs: ['sales', 'daily'].map((name) => dataset(WAREHOUSE, `dw.public.${name}`)),
    }),
  );
  sandbox.resetCalls();

  const { fit } = await json('preview', events, '--against', 'sandbox');
  const outcomes = ({ systems, tables }) =>
    Object.fromEntries([...systems, ...tables].map(({ name, outcome }) => [name, outcome]));
  expect(outcomes(fit)).toMatchObject({
    Warehouse: 'matched',
    [DB]: 'created',
    'dw.public.sales': 'matched',
    'dw.public.daily': 'created',
    'shop.public.orders': 'created',
  });
  expect(fit.suggestedMappings).toEqual([
    { mapping: { match: DB, database: 'shop', systemName: 'Shop' }, found: 2, of: 2 },
  ]);
  expect((await cli('preview', events, '--against', 'sandbox')).stdout).toContain(
    'has 2 of 2 tables by name',
  );

  const job = folder.save('job.json', {
    allowedJobNamespaces: ['etl'],
    namespaceMappings: [fit.suggestedMappings[0].mapping],
  });
  const mapped = (await json('preview', events, '--against', 'sandbox', '--job', job)).fit;
  expect([outcomes(mapped)['shop.public.orders'], mapped.suggestedMappings]).toEqual(['matched', []]);

  const copy = folder.save(
    'copy.json',
    runEvent({ job: 'copy', inputs: [dataset(DB, 'dev.public.orders')] }),
  );
  const withCopy = (await json('preview', events, copy, '--against', 'sandbox', '--job', job)).fit;
  expect(withCopy.suggestedMappings).toEqual([]);
  expect(sandbox.calls().writes).toBe(0);
});

test("on a shared topic, other teams' events are counted and skipped, and broken ones are still dead letters", async () => {
  const { produce, drain, reports, json, submit } = await deploy({ job: { unclaimedEvents: 'skip' } });
  await produce([runEvent(), runEvent({ namespace: 'theirs' }), runEvent({ namespace: 'their|s' })]);
  await drain();
  expect(await reports()).toMatchObject([
    { status: 'SUCCESS', events: { read: 3, accepted: 1, rejected: 2 }, skippedEvents: 2 },
  ]);

  await produce(['broken']);
  await submit([runEvent({ namespace: 'mistyped' })]);
  await drain();
  expect((await json('dead-letters', 'list')).deadLetters.map(({ code }) => code).sort()).toEqual([
    'INVALID_JSON',
    'JOB_NAMESPACE_NOT_ALLOWED',
  ]);
});

test.each([
  ['the crawled one', { database: 'PROD', systemName: 'Warehouse' }],
  ['only the other', undefined],
])('DEV and PROD are never merged into one crawled table, and mapping %s settles it', async (_, ofProd) => {
  const { serve, send, blindata, catalog, configure } = await deploy();
  await crawl(blindata, forNamespace('Warehouse', WAREHOUSE), { 'PUBLIC.ORDERS': {} });
  await crawl(blindata, { name: 'Development' });
  const reading = (database) => [
    runEvent({
      job: database,
      inputs: [dataset(WAREHOUSE, `${database}.public.orders`, schema(`of_${database}`))],
    }),
  ];
  const server = serve();
  await send(reading('DEV'));
  expect((await send(reading('PROD'))).gaps[0]).toMatchObject({
    code: 'AMBIGUOUS_DATABASE',
    message: 'PUBLIC.ORDERS in Warehouse could be of the database dev or prod',
    remedy: expect.stringContaining('namespaceMappings'),
  });
  await eventually(async () =>
    expect(await catalog()).toMatchObject({
      flows: [{ from: { name: 'ORDERS' }, to: { name: 'DEV' } }],
      entities: [{ name: 'DEV' }, { name: 'PROD' }, { name: 'ORDERS', fields: [{ name: 'of_DEV' }] }],
    }),
  );

  await server.stop();
  const mappings = [{ database: 'DEV', systemName: 'Development' }, ...(ofProd ? [ofProd] : [])];
  configure({ rules: { namespaceMappings: mappings.map((mapping) => ({ match: WAREHOUSE, ...mapping })) } });
  serve();
  await eventually(async () => {
    const { tables, fieldsOf } = namesIn(await catalog());
    expect([tables, fieldsOf('ORDERS'), fieldsOf('orders')]).toEqual([
      ['ORDERS > PROD', 'orders > DEV'],
      ['of_PROD'],
      ['of_DEV'],
    ]);
  });
});
