import { expect, test } from 'vitest';
import { collect } from '../../../src/sinks/blindata/client/blindata.js';
import { codesIn, namesIn } from '../../support/catalog.js';
import { deploy, eventually } from '../../support/deployment.js';
import { DB, runEvent } from '../../support/events.js';
import { crawl, forNamespace } from '../../support/tenant.js';
import { QUALITY, EVENTS, ORDERS } from './orders.js';

const mappedTo = (systemName) => ({
  ...QUALITY,
  namespaceMappings: systemName ? [{ match: DB, systemName }] : [],
});

test.each([
  ['a wrong mapping', 'Staging'],
  ['a missing mapping', undefined],
])('after %s is corrected, the sandbox equals one filled with the right one', async (_, wrong) => {
  const [corrected, right] = [
    await deploy({ rules: mappedTo(wrong) }),
    await deploy({ rules: mappedTo('Production') }),
  ];
  for (const { blindata, produce, drain } of [corrected, right]) {
    for (const name of ['Production', 'Staging']) await crawl(blindata, { name }, ORDERS);
    await produce(EVENTS);
    await drain();
  }
  expect(await corrected.catalog()).not.toEqual(await right.catalog());

  corrected.configure({ rules: mappedTo('Production') });
  expect((await corrected.cli('verify')).status).toBe(1);
  await corrected.drain();
  expect((await corrected.reports()).at(-1)).toMatchObject({
    kind: 'reconcile',
    status: 'SUCCESS',
    removals: [{ reason: 'MISPLACED' }, { reason: 'MISPLACED' }],
  });
  expect(await corrected.catalog()).toEqual(await right.catalog());
  expect(await corrected.systemNames()).toEqual(await right.systemNames());
  const staging = await collect(
    corrected.blindata.entities.list({ name: 'orders' }),
    ({ system }) => system.name === 'Staging',
  );
  expect(staging[0].additionalProperties ?? []).toEqual([]);
  expect(await corrected.cli('verify')).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('holds what the catalog topic says'),
  });
});

test("a changed rule moves a namespace's jobs, under the cap", async () => {
  const { produce, drain, configure, serve, json, reports, catalog, systemNames } = await deploy();
  await produce([...EVENTS, runEvent({ job: 'other' })]);
  await drain();
  const before = namesIn(await catalog());

  configure({
    rules: { jobSystems: [{ match: 'etl', systemName: 'Nightly' }], cleanup: { maxRemovalsPerRun: 1 } },
  });
  await drain();
  const held = (await reports()).at(-1);
  expect(codesIn(held)).toEqual(['REMOVAL_LIMIT_EXCEEDED']);
  expect(namesIn(await catalog()).jobs).toEqual(['load', 'load', 'other', 'other']);

  serve();
  await json('removals', 'approve', held.id);
  const after = await catalog();
  expect(namesIn(after)).toMatchObject({ jobs: before.jobs, tables: before.tables, columns: before.columns });
  expect([namesIn(after).entity('load').system, ...after.routines.map(({ system }) => system)]).toEqual([
    'Nightly',
    'Nightly',
  ]);
  expect(await systemNames()).not.toContain('OpenLineage');
});

test('an UNMAPPED_NAMESPACE heals once the System is mapped, with no event sent again', async () => {
  const rules = { ...QUALITY, systemPolicies: [{ match: DB, creation: 'NEVER' }] };
  const { serve, send, blindata, catalog } = await deploy({
    rules,
    connection: { systemsRefreshSeconds: 1 },
  });
  const system = await crawl(blindata, { name: 'Shop' }, ORDERS);
  serve();
  expect(codesIn(await send(EVENTS))).toContain('UNMAPPED_NAMESPACE');

  await blindata.systems.replace({ ...system, ...forNamespace('Shop', DB) });
  await eventually(async () =>
    expect((await catalog()).checks).toMatchObject([{ results: [{ passed: true }, { passed: false }] }]),
  );
  expect(namesIn(await catalog()).columns).toEqual(['orders.total > daily.revenue']);
});

test('verify shows, and replay restores, the flows of a table that a crawler deleted and made again', async () => {
  const { serve, send, blindata, stored, catalog, sandbox, json, cli } = await deploy({ rules: QUALITY });
  const system = await crawl(blindata, forNamespace('Shop', DB), ORDERS);
  serve();
  await send(EVENTS);
  const whole = await catalog();
  await blindata.entities.remove((await stored('orders')).uuid);
  await crawl(blindata, system, ORDERS);

  sandbox.resetCalls();
  const { status, stdout } = await cli('verify', '--json');
  expect([status, sandbox.calls().writes]).toEqual([1, 0]);
  expect(
    JSON.parse(stdout).connections[0].differences.map(({ kind, problem }) => `${kind} ${problem}`),
  ).toEqual(['entity different', 'flow missing', 'flow missing', 'check different']);

  expect((await json('replay', '--from', 'catalog')).reports).toMatchObject([
    { objects: { flows: { created: 2 }, results: { created: 0, unchanged: 2 } } },
  ]);
  expect(await catalog()).toEqual(whole);
  sandbox.resetCalls();
  await json('replay', '--from', 'catalog');
  expect(sandbox.calls().writes).toBe(0);
  // Listings prove that all is in order, so no entity is read by itself.
  expect(
    Object.keys(sandbox.calls().byRoute).filter((route) => route.includes('/physicalentities/')),
  ).toEqual([]);
});

test('the periodic reconcile gives way to a table that a crawler stored after we did', async () => {
  const { serve, send, blindata, stored, catalog } = await deploy({ job: { reconcileEveryHours: 0.001 } });
  serve();
  await send(EVENTS);
  await crawl(blindata, (await stored('orders')).system, ORDERS);
  await eventually(async () =>
    expect((await catalog()).entities.filter(({ name }) => name === 'orders')).toMatchObject([
      { schema: 'public', description: 'By the event' },
    ]),
  );
  expect(namesIn(await catalog()).columns).toEqual(['orders.total > daily.revenue']);
});

test('an entity of ours that the catalog topic does not know is left alone', async () => {
  const [first, second] = [await deploy(), await deploy()];
  await first.produce(EVENTS);
  await first.drain();
  const before = await first.catalog();
  second.configure({ connection: first.connection });
  second.serve();
  await second.json('replay', '--from', 'catalog');
  expect(await first.catalog()).toEqual(before);
});

test('a job stays where it is if its new System is refused', async () => {
  const { produce, drain, configure, sandbox, reports, catalog } = await deploy();
  await produce(EVENTS);
  await drain();
  const before = await catalog();
  sandbox.addFault({ method: 'POST', path: '/systems', status: 403 });
  configure({ rules: { jobSystems: [{ match: 'etl', systemName: 'Nightly' }] } });
  await drain();
  expect((await reports()).find(({ kind }) => kind === 'reconcile')).toMatchObject({
    status: 'ERROR',
    removals: [],
  });
  expect(await catalog()).toEqual(before);
});
