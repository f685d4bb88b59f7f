import { describe, expect, test } from 'vitest';
import { dataformDefinition, relation, writesIn } from '../../support/dataform.js';
import { documented, jobEvent, schema, table } from '../../support/events.js';
import { asVersionOne, contentsOf, live, site, uuidsIn } from '../../support/sites.js';

const RULES = { snapshotMode: 'BATCH_SNAPSHOT', systemPolicies: [{ match: '*', cleanupMode: 'CUTOFF' }] };
const load = (at, query, ...inputs) =>
  jobEvent({ at, facets: { sql: { query } }, inputs: inputs.map((name) => table(name)) });
const idle = (at) => jobEvent({ at, job: 'idle' });

function twoSites(first, second) {
  const one = site([first]);
  return [one, site([second], { blindata: one.blindata, mark: 'site-two' })];
}

describe.each([
  ['one name', 'etl'],
  ['two names', 'other'],
])('two deployments whose definitions have %s', (_, name) => {
  async function loaded({ isOld = false } = {}) {
    const [one, two] = twoSites(live(RULES), live(RULES, name));
    await one.send([load(0, 'select a', 'a', 'both')]);
    if (isOld) {
      asVersionOne(one.blindata);
      one.restart([live(RULES)]);
    }
    await two.send([load(0, 'select b', 'b', 'both')]);
    return [one, two];
  }

  test.each([false, true])(
    'keep the flows of both, once, and take no turns (version 1: %s)',
    async (isOld) => {
      const [one, two] = await loaded({ isOld });
      expect((await one.shown()).tables).toEqual(['a > load', 'b > load', 'both > load']);
      const uuids = uuidsIn(one.blindata);
      if (isOld) await one.reconcile();
      const before = contentsOf(one.blindata);
      for (const each of [one, two, one]) expect(writesIn(await each.reconcile())).toBe(0);
      expect([contentsOf(one.blindata), uuidsIn(one.blindata)]).toEqual([before, uuids]);
    },
  );

  test.each([0, 1])('delete only what the other does not need (%i goes first)', async (index) => {
    const sites = await loaded();
    const [leaving, staying] = index ? sites.toReversed() : sites;
    const own = index ? 'a' : 'b';
    await leaving.send([idle(1)]);
    expect(await staying.shown()).toMatchObject({
      tables: [`${own} > load`, 'both > load'],
      catalog: { routines: [{ name: 'load' }] },
    });
    await staying.reconcile();
    expect((await staying.shown()).catalog.routines[0].definition).toBe(`select ${own}`);
    await staying.send([idle(1)]);
    expect(await staying.shown()).toMatchObject({ jobs: ['idle'], tables: [], catalog: { routines: [] } });
  });

  test("do not take away each other's descriptions and columns", async () => {
    const rules = { systemPolicies: [{ match: '*', cleanupMode: 'DAYS' }] };
    const [one, two] = twoSites(live(rules), live(rules, name));
    const reading = (at, facets) => [jobEvent({ at, inputs: [table('t', facets)] })];
    await one.send(reading(0, { ...documented('By the first'), ...schema('id:int', 'total') }));
    await two.send(reading(0, schema('id', 'total')));
    await two.send(reading(1, schema('id')));
    expect((await one.shown()).entity('t')).toMatchObject({
      description: 'By the first',
      fields: [{ name: 'id', type: 'int' }, { name: 'total' }],
    });
  });
});

test('a site that moves duplicates nothing and goes on updating, and removes once it names its former mark', async () => {
  const [old, moved] = twoSites(live(RULES), live(RULES));
  await old.send([load(0, 'select a', 'a', 'b')]);
  const before = uuidsIn(old.blindata);
  await moved.send([load(0, 'select a', 'a', 'b')]);
  await moved.send([load(1, 'select b', 'a')]);
  expect(uuidsIn(old.blindata)).toEqual(before);
  expect((await moved.shown()).catalog.routines).toMatchObject([{ definition: 'select b' }]);
  expect((await moved.unattended()).otherDeployments).toEqual([{ mark: 'site-one', entities: 3 }]);

  moved.restart([live(RULES)], ['site-one']);
  await moved.reconcile();
  expect(await moved.shown()).toMatchObject({ datasets: ['a'], tables: ['a > load'] });
  expect(await moved.unattended()).toEqual({ entities: [], flows: [], otherDeployments: [] });
});

test('what version 1 wrote is taken over as it is, and can then be removed', async () => {
  const { send, restart, reconcile, blindata, shown } = site([live(RULES)]);
  await send([load(0, 'select a', 'a', 'b')]);
  asVersionOne(blindata);
  const namesOf = () =>
    blindata.flows
      .find()
      .map(({ name }) => name)
      .sort();
  const before = [uuidsIn(blindata), namesOf()];
  restart([live(RULES)]);
  await reconcile();
  expect([uuidsIn(blindata), namesOf()]).toEqual(before);
  expect(writesIn(await reconcile())).toBe(0);
  await send([load(1, 'select a', 'a')]);
  expect(await shown()).toMatchObject({ datasets: ['a'], tables: ['a > load'] });
});

test('two deployments that crawl one repository share its flows and statements', async () => {
  const [one, two] = twoSites(dataformDefinition(), dataformDefinition());
  const actions = ['a', 'b'].map((name) => relation(name, 'select id from raw.sales.orders'));
  await one.crawl(actions);
  const before = uuidsIn(one.blindata);
  await two.crawl(actions);
  await one.crawl(actions.slice(1));
  expect(uuidsIn(one.blindata)).toEqual(before);
  await two.crawl(actions.slice(1));
  const { columns, catalog } = await one.shown();
  expect([columns, catalog.statements.length]).toEqual([['orders.id > b.id'], 1]);
});
