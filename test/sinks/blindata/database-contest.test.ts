import { expect, test } from 'vitest';
import { codesIn } from '../../support/catalog.js';
import { dataset, DB, runEvent, schema } from '../../support/events.js';
import { live, site, uuidsIn } from '../../support/sites.js';
import { crawl, forNamespace } from '../../support/tenant.js';

const read = (database, at = 0) =>
  runEvent({
    at,
    job: `read_${database}`,
    inputs: [dataset(DB, `${database}.sales.orders`, schema(database))],
  });
const ORDERS = { 'sales.orders': { physicalFields: [{ name: 'crawled' }] } };
const mappedToProd = (more = {}) =>
  live({ namespaceMappings: [{ match: DB, database: 'prod', systemName: 'Shop' }], ...more });

async function contested(first, second) {
  const one = site([live()]);
  await crawl(one.blindata, forNamespace('Shop', DB), ORDERS);
  await one.send([read(first)]);
  const before = uuidsIn(one.blindata);
  const report = await one.send([read(second)]);
  const state = async () => {
    const { fieldsOf, tables } = await one.shown();
    return [fieldsOf('orders').sort(), tables];
  };
  return { ...one, before, report, state };
}

test('a second database gives a gap, and takes nothing from the first', async () => {
  const { report, before, blindata, state, send, reconcile } = await contested('prod', 'dev');
  expect(codesIn(report)).toContain('AMBIGUOUS_DATABASE');
  expect(codesIn(await send([read('prod', 1)]))).toEqual(['AMBIGUOUS_DATABASE']);
  expect((await reconcile()).removals).toEqual([]);
  expect(await state()).toEqual([['crawled', 'prod'], ['orders > read_prod']]);
  expect(uuidsIn(blindata)).toEqual(expect.arrayContaining(before));
});

test.each([
  ['prod', 'dev', []],
  ['dev', 'prod', [['MISPLACED', 'dev.sales.orders']]],
])('a mapping gives the table to the winner, when %s came before %s', async (first, second, removals) => {
  const { restart, reconcile, state, send } = await contested(first, second);
  restart([mappedToProd()]);
  expect((await reconcile()).removals.map(({ reason, ref }) => [reason, ref.name])).toEqual(removals);
  expect(await state()).toEqual([['crawled', 'prod'], ['orders > read_prod']]);
  expect(codesIn(await send([read('prod', 1)]))).toEqual([]);
  expect((await reconcile()).removals).toEqual([]);
});

test('the loser keeps all while the cap holds its removal back', async () => {
  const { restart, reconcile, state } = await contested('dev', 'prod');
  restart([mappedToProd({ cleanup: { maxRemovalsPerRun: 0 } })]);
  expect(codesIn(await reconcile())).toContain('REMOVAL_LIMIT_EXCEEDED');
  expect(await state()).toEqual([['crawled', 'dev'], ['orders > read_dev']]);
});

test('a database that is mapped elsewhere leaves the table to the other', async () => {
  const { restart, reconcile, blindata, shown, send } = await contested('dev', 'prod');
  await blindata.systems.create({ name: 'Development' });
  restart([live({ namespaceMappings: [{ match: DB, database: 'dev', systemName: 'Development' }] })]);
  await reconcile();
  const { flows } = (await shown()).catalog;
  expect(flows.map(({ from, to }) => `${from.system} > ${to.name}`)).toEqual([
    'Development > read_dev',
    'Shop > read_prod',
  ]);
  expect(codesIn(await send([read('prod', 1)]))).toEqual([]);
});

test('two databases keep their flows when the crawler comes after them', async () => {
  const { send, reconcile, blindata, shown } = site([live()]);
  const shop = await crawl(blindata, forNamespace('Shop', DB));
  await send([read('prod'), read('dev')]);
  await crawl(blindata, shop, ORDERS);
  await reconcile();
  expect((await reconcile()).removals).toEqual([]);
  expect((await shown()).tables).toEqual(['orders > read_dev', 'orders > read_prod']);
});
