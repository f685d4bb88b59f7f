import { describe, expect, test } from 'vitest';
import { Refusal } from '../../../src/sinks/blindata/client/blindata.js';
import { dataformDefinition, relation } from '../../support/dataform.js';
import {
  columnLineage,
  dataset,
  datasetEvent,
  dropped,
  from,
  jobEvent,
  runEvent,
  schema,
  table,
  WAREHOUSE,
} from '../../support/events.js';
import { asVersionOne, edit, isStale, live, site, uuidsIn } from '../../support/sites.js';

const policy = (more = {}) => ({ systemPolicies: [{ match: '*', cleanupMode: 'DAYS', ...more }] });
const named = (name) => (object) => object.name === name;
const labelled = (label) => (flow) => flow.name.startsWith(`shop.public.${label}`);
const reading = (at, ...inputs) => jobEvent({ at, inputs: inputs.map((name) => table(name)) });
const drop = (at, name = 'orders') => runEvent({ job: 'drop', at, outputs: [dropped(table(name))] });

describe('a flow that is no longer stated', () => {
  const WORK = [
    ['a description', { description: 'Checked by finance' }],
    ['words after our description', { description: 'OpenLineage: DIRECT, but only on Mondays' }],
    ['a glossary link', { logicalFields: [{ uuid: 'term' }] }],
    ['a property', { additionalProperties: [{ name: 'sla', value: 'daily' }] }],
  ];

  test.each(WORK)('is marked stale if it has %s, until it returns', async (_, work) => {
    const { send, blindata } = site([live()]);
    await send([reading(0, 'a', 'b', 'c')]);
    const uuid = edit(blindata.flows, labelled('a'), work);
    await send([reading(1, 'c')]);
    expect(blindata.flows.find().map(isStale).sort()).toEqual([false, true]);
    await send([reading(2, 'a', 'c')]);
    expect(blindata.flows.find().map(isStale)).toEqual([false, false]);
    expect(await blindata.flows.get(uuid)).toMatchObject(work);
  });

  test.each([
    ['words before its name', (name) => `Nightly ${name}`],
    ['words after its name', (name) => `${name} (checked)`],
    ['a new name', () => 'The nightly load'],
  ])('is neither duplicated nor deleted if it has %s', async (_, rename) => {
    for (const isOld of [false, true]) {
      const { send, reconcile, blindata } = site([live()]);
      await send([reading(0, 'a')]);
      if (isOld) asVersionOne(blindata);
      const uuid = edit(blindata.flows, labelled('a'), ({ name }) => ({ name: rename(name) }));
      const { name } = await blindata.flows.get(uuid);
      await reconcile();
      await send([reading(1)]);
      expect(blindata.flows.find().map((flow) => [flow.uuid, flow.name, isStale(flow)])).toEqual([
        [uuid, name, true],
      ]);
    }
  });

  test('goes with its description under replaceUserDocumentation', async () => {
    const { send, blindata } = site([live(policy({ replaceUserDocumentation: true }))]);
    await send([reading(0, 'a')]);
    edit(blindata.flows, labelled('a'), { description: 'Checked by finance' });
    await send([reading(1)]);
    expect(blindata.flows.find()).toEqual([]);
  });

  test('keeps its description when a mapping moves its end', async () => {
    const { send, restart, reconcile, blindata } = site([live()]);
    await send([reading(0, 'a')]);
    edit(blindata.flows, labelled('a'), { description: 'Checked by finance' });
    await blindata.systems.create({ name: 'Shop' });
    restart([live({ namespaceMappings: [{ match: 'postgres://*', systemName: 'Shop' }] })]);
    await reconcile();
    const flows = blindata.flows.find();
    expect(flows.map((flow) => [flow.description, isStale(flow)])).toEqual([
      ['Checked by finance', true],
      ['', false],
    ]);
    expect(flows[0].name).not.toBe(flows[1].name);
  });
});

describe('a dropped table', () => {
  const ofOrders = (change) => (blindata) => edit(blindata.entities, named('orders'), change);
  const check = (targetsOf) => (blindata) =>
    blindata.checks.create({
      name: 'Fresh',
      code: 'by-a-steward',
      ...targetsOf(blindata.entities.find({ name: 'orders' })[0]),
    });
  const WORK = [
    ['a label', ofOrders({ dataSet: 'Finance' })],
    ['isHidden', ofOrders({ isHidden: true })],
    ['a key that we do not know', ofOrders({ steward: { name: 'Ada' } })],
    ['another name', ofOrders({ name: 'Orders of the shop' })],
    ['another schema', ofOrders({ schema: 'archive' })],
    [
      'a renamed column',
      ofOrders(({ physicalFields: [id] }) => ({ physicalFields: [{ ...id, name: 'Key' }] })),
    ],
    [
      'a documented flow of ours',
      (blindata) => edit(blindata.flows, labelled('orders'), { description: 'Checked' }),
    ],
    ['a check', check(({ uuid }) => ({ physicalEntities: [{ uuid }] }))],
    ['a check on a column', check(({ physicalFields: [{ uuid }] }) => ({ physicalFields: [{ uuid }] }))],
  ];
  const event = (at) => jobEvent({ at, inputs: [table('orders', schema('id'))] });

  async function dropAfter(work, rules = policy(), isOld = false) {
    const one = site([live(rules)]);
    await one.send([event(0)]);
    const [{ uuid }] = one.blindata.entities.find({ name: 'orders' });
    if (isOld) asVersionOne(one.blindata);
    await work(one.blindata);
    const { name, schema: schemaName } = await one.blindata.entities.get(uuid);
    one.restart([live(rules)]);
    await one.reconcile();
    await one.send([drop(1)]);
    return { ...one, names: { name, schema: schemaName }, stored: () => one.blindata.entities.get(uuid) };
  }

  test.each(WORK)('is marked stale if it has %s, until it returns', async (_, work) => {
    for (const isOld of [false, true]) {
      const { stored, send, restart, shown, names } = await dropAfter(work, policy(), isOld);
      expect(isStale(await stored())).toBe(true);
      restart([live(policy())]);
      await send([event(2)]);
      expect(isStale(await stored())).toBe(false);
      expect(await stored()).toMatchObject({ ...names, physicalFields: [{}] });
      expect(await shown()).toMatchObject({ datasets: [names.name], tables: [`${names.name} > load`] });
    }
  });

  test.each(WORK.slice(0, 7))('is deleted with %s under replaceUserDocumentation', async (_, work) => {
    const { stored } = await dropAfter(work, policy({ replaceUserDocumentation: true }));
    expect(await stored()).toBeUndefined();
  });

  test("is deleted if it has only the server's dates and defaults", async () => {
    const defaults = {
      creationDate: '2026-03-02',
      updatedAt: 1,
      isHidden: false,
      dataSet: null,
      dataCategories: [],
    };
    expect(await (await dropAfter(ofOrders(defaults))).stored()).toBeUndefined();
  });

  test('is marked stale if its checks may not be read', async () => {
    const { stored } = await dropAfter((blindata) => {
      blindata.checksOn = () => Promise.reject(new Refusal(403, 'Forbidden'));
    });
    expect(isStale(await stored())).toBe(true);
  });
});

test('a table, a column and a routine that a person renamed follow the events under their new names', async () => {
  const { send, restart, blindata, shown } = site([live()]);
  const event = (at, query, column) =>
    jobEvent({
      at,
      facets: { sql: { query } },
      inputs: [table('orders', schema('total'))],
      outputs: [table('daily', columnLineage({ [column]: [from(table('orders'), 'total')] }))],
    });
  await send([event(0, 'select a', 'gross')]);
  edit(blindata.entities, named('orders'), ({ physicalFields: [total] }) => ({
    name: 'Sales',
    physicalFields: [{ ...total, name: 'Amount' }],
  }));
  edit(blindata.routines, named('load'), { name: 'Nightly load' });
  restart([live()]);
  await send([event(1, 'select b', 'net')]);
  const { datasets, fieldsOf, columns, catalog } = await shown();
  expect([datasets, fieldsOf('Sales'), columns]).toEqual([
    ['Sales', 'daily'],
    ['Amount'],
    ['Sales.Amount > daily.net'],
  ]);
  expect(catalog.routines).toMatchObject([{ name: 'Nightly load', definition: 'select b' }]);
});

test('where case is ignored, a spelling that a person chose stays, and one that events gave follows them', async () => {
  const { send, blindata, shown } = site([live()]);
  await send(['db.s.orders', 'db.s.rates'].map((name) => datasetEvent(dataset(WAREHOUSE, name))));
  edit(blindata.entities, named('orders'), { name: 'Orders' });
  const before = uuidsIn(blindata);
  await send(
    ['db.s.ORDERS', 'db.s.RATES'].map((name) => datasetEvent(dataset(WAREHOUSE, name, schema('id')), 1)),
  );
  expect((await shown()).datasets).toEqual(['Orders', 'RATES']);
  expect(uuidsIn(blindata)).toEqual(expect.arrayContaining(before));
});

test("an action's documented flow and statement are marked stale until it returns", async () => {
  const { crawl, blindata } = site([dataformDefinition()]);
  const actions = ['a', 'b'].map((name) => relation(name, 'select id from raw.sales.orders'));
  await crawl(actions);
  const flow = edit(blindata.flows, ({ name }) => name.includes('mart.a.id'), { description: 'Checked' });
  const statement = edit(blindata.statements, ({ name }) => name.includes('mart.a '), {
    description: 'Checked',
  });
  const marks = async () =>
    [await blindata.flows.get(flow), await blindata.statements.get(statement)].map(isStale);
  await crawl(actions.slice(1));
  expect(await marks()).toEqual([true, true]);
  await crawl(actions);
  expect(await marks()).toEqual([false, false]);
});
