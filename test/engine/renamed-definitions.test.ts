import { describe, expect, test } from 'vitest';
import { definitionOf } from '../support/catalog.js';
import { dataformDefinition, relation, writesIn } from '../support/dataform.js';
import { datasetEvent, jobEvent, table } from '../support/events.js';
import { asVersionOne, contentsOf, live, site, uuidsIn } from '../support/sites.js';

const STATED = '0b0c6f4e-3a52-4d0e-9d55-1f0a8f3c2b77';
const RULES = { snapshotMode: 'BATCH_SNAPSHOT', systemPolicies: [{ match: '*', cleanupMode: 'CUTOFF' }] };
const allowing = (name, ...allowedJobNamespaces) => live({ ...RULES, allowedJobNamespaces }, name);
const withUuid = (definition, uuid) => ({ ...definition, uuid: uuid ?? definition.uuid });
const job = (name, at = 0, namespace = 'etl') =>
  jobEvent({
    at,
    namespace,
    job: name,
    facets: { sql: { query: 'select a' } },
    inputs: [table('shared')],
    outputs: [table(`of_${name}`)],
  });
const NOTHING = { entities: [], flows: [], otherDeployments: [] };

const UUIDS = [
  ['derived uuids', undefined, undefined],
  ['a stated uuid', STATED, STATED],
  ['a stated uuid that is dropped', STATED, undefined],
];

describe.each([false, true])('a renamed definition (its objects are of version 1: %s)', (isOld) => {
  test.each(UUIDS)('with %s takes over without history, and removes later', async (_, before, after) => {
    const { send, restart, reconcile, blindata, shown, unattended } = site([
      withUuid(live(RULES, 'old'), before),
    ]);
    await send([job('a'), job('b'), datasetEvent(table('described'))]);
    if (isOld) asVersionOne(blindata);
    const uuids = uuidsIn(blindata);
    restart([withUuid(live(RULES, 'new'), after)]);
    expect((await unattended()).entities).toHaveLength(6);

    await reconcile();
    expect([uuidsIn(blindata), await unattended()]).toEqual([uuids, NOTHING]);
    expect(writesIn(await reconcile())).toBe(0);
    await send([job('a', 1)]);
    expect(await shown()).toMatchObject({
      jobs: ['a'],
      datasets: ['of_a', 'shared'],
      catalog: { routines: [{ name: 'a' }] },
    });
  });

  test.each(UUIDS.slice(0, 2))(
    'that crawls, with %s, recreates nothing and removes later',
    async (_, before, after) => {
      const { crawl, restart, blindata, shown, unattended } = site([
        withUuid(dataformDefinition({}, 'old'), before),
      ]);
      const actions = ['a', 'b', 'c'].map((name) => relation(name, 'select id from raw.sales.orders'));
      await crawl(actions);
      if (isOld) asVersionOne(blindata);
      const uuids = uuidsIn(blindata);
      restart([withUuid(dataformDefinition({}, 'new'), after)]);
      await crawl(actions.slice(1));
      expect(uuids).toEqual(expect.arrayContaining(uuidsIn(blindata)));
      expect([(await shown()).columns, await unattended()]).toEqual([
        ['orders.id > b.id', 'orders.id > c.id'],
        NOTHING,
      ]);
      await crawl(actions.slice(2));
      const { columns, catalog } = await shown();
      expect([columns, catalog.statements.length]).toEqual([['orders.id > c.id'], 1]);
    },
  );
});

test('a definition can be renamed twice, and back', async () => {
  const { send, restart, reconcile, blindata, shown } = site([live(RULES, 'first')]);
  await send([job('a'), job('b')]);
  const uuids = uuidsIn(blindata);
  for (const name of ['second', 'third', 'first']) {
    restart([live(RULES, name)]);
    await reconcile();
  }
  expect(uuidsIn(blindata)).toEqual(uuids);
  await send([job('a', 1)]);
  expect(await shown()).toMatchObject({ jobs: ['a'], datasets: ['of_a', 'shared'] });
});

test('a removal from before the rename still holds against an old event', async () => {
  const { send, restart, reconcile, shown } = site([live(RULES, 'old')]);
  await send([job('a'), job('b')]);
  await send([job('a', 1)]);
  restart([live({}, 'new')]);
  await send([job('b')]);
  await reconcile();
  expect((await shown()).jobs).toEqual(['a']);
});

test('a definition that has only DatasetEvents is known by reading them again', async () => {
  const { send, restart, unattended } = site([live({}, 'old')]);
  await send(['a', 'b'].map((name) => datasetEvent(table(name))));
  restart([live({}, 'new')]);
  await send([datasetEvent(table('a'))]);
  expect(await unattended()).toEqual(NOTHING);
});

test.each([
  ['two new ones', 'east'],
  ['itself and a new one', 'both'],
])('a definition can be split into %s', async (_, east) => {
  const { send, restart, reconcile, blindata, shown, unattended } = site([allowing('both', 'east', 'west')]);
  await send([job('a', 0, 'east'), job('b', 0, 'west')]);
  const uuids = uuidsIn(blindata);
  restart([allowing(east, 'east'), allowing('west', 'west')]);
  for (const name of ['west', east]) await reconcile(name);
  expect([uuidsIn(blindata), await unattended()]).toEqual([uuids, NOTHING]);

  await send([jobEvent({ at: 1, job: 'idle', namespace: 'east' })], east);
  expect(await shown()).toMatchObject({ jobs: ['b', 'idle'], datasets: ['of_b', 'shared'] });
  await send([jobEvent({ at: 1, job: 'idle', namespace: 'west' })], 'west');
  expect(await shown()).toMatchObject({ jobs: ['idle', 'idle'], datasets: [] });
});

test('definitions can be merged, also into one that puts the jobs elsewhere', async () => {
  const { send, restart, reconcile, shown, unattended } = site([
    allowing('east', 'east'),
    allowing('west', 'west'),
  ]);
  await send([job('a', 0, 'east')], 'east');
  await send([job('b', 0, 'west')], 'west');
  restart([
    live({ ...RULES, allowedJobNamespaces: ['east', 'west'], openLineageSystem: { name: 'Jobs' } }, 'east'),
  ]);
  await reconcile();
  const { catalog, tables } = await shown();
  expect(catalog.entities.flatMap(({ role, system }) => (role === 'JOB' ? system : []))).toEqual([
    'Jobs',
    'Jobs',
  ]);
  expect([tables.length, await unattended()]).toEqual([4, NOTHING]);
});

test.each([
  ['taken out', []],
  ['turned into a dry run', [definitionOf({ allowedJobNamespaces: ['west'] }, 'west')]],
])('a definition that is %s loses nothing, and its objects are shown', async (_, rest) => {
  const { send, restart, reconcile, shown, unattended } = site([
    allowing('east', 'east'),
    allowing('west', 'west'),
  ]);
  await send([job('a', 0, 'east')], 'east');
  await send([job('b', 0, 'west'), datasetEvent(table('described'))], 'west');
  restart([allowing('east', 'east'), ...rest]);
  await reconcile();
  await send([jobEvent({ at: 1, job: 'idle', namespace: 'east' })]);
  expect((await shown()).tables).toEqual(['b > of_b', 'shared > b']);
  expect(await unattended()).toMatchObject({
    entities: ['b', 'described', 'of_b', 'shared'],
    flows: [{}, {}],
  });
});

test('a crawler that is taken out loses nothing to one of another repository', async () => {
  const [sales, stock] = ['sales', 'stock'].map((name) => dataformDefinition({}, name));
  const { crawl, restart, reconcile, blindata } = site([sales, stock]);
  for (const name of ['sales', 'stock'])
    await crawl([relation(name, 'select id from raw.sales.orders')], name, { repository: name });
  const flows = blindata.flows.find();
  restart([sales]);
  await reconcile();
  const before = contentsOf(blindata);
  await crawl([relation('sales', 'select id from raw.sales.orders')]);
  expect([blindata.flows.find(), contentsOf(blindata)]).toEqual([flows, before]);
});
