/** The first step of a reconcile clears subjects by listings alone. It must miss no damage, and raise no false alarm. */
import { describe, expect, test, vi } from 'vitest';
import { collect, Refusal } from '../../../src/sinks/blindata/client/blindata.js';
import { dataformDefinition, relation, writesIn } from '../../support/dataform.js';
import { columnLineage, documented, from, runEvent, schema, table } from '../../support/events.js';
import { contentsOf, edit, live, site } from '../../support/sites.js';

const orders = table('orders', { ...documented('All orders'), ...schema('id', 'total') });
const copy = (job, output) =>
  runEvent({
    job,
    facets: { sql: { query: `select total -- ${job}` } },
    inputs: [orders],
    outputs: [table(output, columnLineage({ revenue: [from(orders, 'total')] }))],
  });

async function loaded() {
  const definitions = [live()];
  const one = site(definitions);
  await one.send([copy('load', 'daily'), copy('ship', 'weekly')]);
  return { ...one, emptyCache: () => one.restart(definitions) };
}

const named = (name) => (object) => object.name === name;
const uuidOf = (objects, matches) => objects.find().find(matches).uuid;
const isColumnFlow = (flow) => flow.scope.endsWith('|load') && flow.fromPhysicalField;
const withoutProperty = (name) => (object) => ({
  additionalProperties: object.additionalProperties.filter((property) => property.name !== name),
});
const kindsIn = (differences) => differences.map(({ kind, problem }) => `${kind} ${problem}`);

const DAMAGE = {
  'a deleted table': [
    ({ entities }) => entities.remove(uuidOf(entities, named('daily'))),
    ['entity missing', 'flow missing', 'flow missing'],
  ],
  'a deleted field': [
    ({ entities }) =>
      edit(entities, named('orders'), ({ physicalFields }) => ({
        physicalFields: physicalFields.slice(0, 1),
      })),
    ['entity different', 'flow missing', 'flow missing'],
  ],
  'a changed type': [
    ({ entities }) =>
      edit(entities, named('orders'), ({ physicalFields }) => ({
        physicalFields: physicalFields.map((field) => ({ ...field, type: 'blob' })),
      })),
    ['entity different'],
  ],
  'a deleted property': [
    ({ entities }) => edit(entities, named('orders'), withoutProperty('openLineage.name')),
    ['entity different'],
  ],
  'an erased description': [
    ({ entities }) => edit(entities, named('orders'), { description: null }),
    ['entity different'],
  ],
  'a deleted routine': [
    ({ routines }) => routines.remove(uuidOf(routines, named('load'))),
    ['routine missing'],
  ],
  'a changed routine': [
    ({ routines }) => edit(routines, named('load'), { definition: 'select 1' }),
    ['routine different'],
  ],
  'a deleted flow': [({ flows }) => flows.remove(uuidOf(flows, isColumnFlow)), ['flow missing']],
  'a flow that is no longer stated': [
    ({ flows }) => {
      const flow = flows.find().find(isColumnFlow);
      const name = flow.name.replace(/#.*/, `#${'x'.repeat(16)}`);
      flows.put('late', { ...flow, uuid: 'late', name, fromPhysicalField: undefined });
    },
    ['flow surplus'],
  ],
  'a copy of a table in another System': [
    async ({ systems, entities }) => {
      const system = await systems.create({ name: 'Elsewhere' });
      await entities.create({ ...entities.find().find(named('daily')), system, physicalFields: [] });
    },
    ['entity surplus'],
  ],
};

describe.each([
  ['with the write cache', () => undefined],
  ['with no write cache', (one) => one.emptyCache()],
])('%s', (_, prepare) => {
  test.each(Object.entries(DAMAGE))(
    'verify lists %s, and a reconcile mends it',
    async (_, [damage, kinds]) => {
      const one = await loaded();
      const whole = await one.shown();
      await damage(one.blindata);
      prepare(one);

      const damaged = contentsOf(one.blindata);
      expect(kindsIn(await one.verify())).toEqual(kinds);
      expect(contentsOf(one.blindata)).toEqual(damaged);
      await one.reconcile();
      expect((await one.shown()).catalog).toEqual(whole.catalog);
      expect(await one.verify()).toEqual([]);
    },
  );

  test("people's work is no difference", async () => {
    const one = await loaded();
    edit(one.blindata.entities, named('daily'), { description: 'By a steward', name: 'daily_v2' });
    edit(one.blindata.flows, isColumnFlow, { description: 'Checked by finance' });
    prepare(one);
    expect(await one.verify()).toEqual([]);
    expect(writesIn(await one.reconcile())).toBe(0);
  });
});

test('what is in order is counted, and is not read by itself', async () => {
  const one = await loaded();
  const { entities, flows } = one.blindata;
  one.emptyCache();
  const { objects } = await one.reconcile();

  const [get, list] = [vi.spyOn(entities, 'get'), vi.spyOn(flows, 'list')];
  expect((await one.reconcile()).objects).toEqual(objects);
  expect([objects.entities.unchanged, get.mock.calls, list.mock.calls]).toEqual([5, [], [[]]]);
});

test('only the subjects in doubt, and the jobs whose flows end there, are read by themselves', async () => {
  const { blindata, reconcile } = await loaded();
  edit(blindata.entities, named('daily'), withoutProperty('openLineage.name'));
  const list = vi.spyOn(blindata.flows, 'list');
  expect((await reconcile()).objects.entities).toMatchObject({ updated: 1, unchanged: 4 });
  expect(list.mock.calls).toEqual([[], [{ scope: 'openlineage|etl|load' }]]);
});

describe.each(['entities', 'routines', 'flows'])('a listing of %s', (kind) => {
  test.each([
    ['ends early', () => undefined],
    ['is refused halfway', () => Promise.reject(new Refusal(500, 'A bad object'))],
  ])('that %s changes nothing', async (_, end) => {
    const { blindata, reconcile } = await loaded();
    const before = contentsOf(blindata);
    const list = blindata[kind].list.bind(blindata[kind]);
    vi.spyOn(blindata[kind], 'list').mockImplementationOnce(async function* (filter) {
      yield* (await collect(list(filter))).slice(0, 1);
      await end();
    });
    expect(await reconcile()).toMatchObject({ status: 'SUCCESS', removals: [] });
    expect(contentsOf(blindata)).toEqual(before);
  });
});

test("an action's statement and flows are compared too", async () => {
  const { blindata, crawl, reconcile, verify, shown } = site([dataformDefinition()]);
  await crawl(['a', 'b'].map((name) => relation(name, 'select id from raw.sales.orders')));
  const whole = await shown();
  const get = vi.spyOn(blindata.entities, 'get');
  expect((await reconcile()).objects.statements).toMatchObject({ unchanged: 2 });
  expect(get).not.toHaveBeenCalled();

  const [first, second] = blindata.statements.find();
  await blindata.statements.replace({ ...first, queryText: 'select 1' });
  await blindata.statements.remove(second.uuid);
  await blindata.flows.remove(blindata.flows.find()[0].uuid);
  expect(kindsIn(await verify())).toEqual(['statement different', 'statement missing', 'flow missing']);
  await reconcile();
  expect((await shown()).catalog).toEqual(whole.catalog);
});
