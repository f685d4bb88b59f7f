import { expect, test } from 'vitest';
import { deploy, uniqueName } from '../support/deployment.js';
import {
  columnLineage,
  dataset,
  datasetEvent,
  DELETED,
  documented,
  dropped,
  from,
  minute,
  runEvent,
  schema,
  symlink,
} from '../support/events.js';
import { findMarquez } from './marquez.js';

/** A deployment with no setting that exports to Marquez, under names that no earlier test has used. */
async function exportingToMarquez() {
  const marquez = await findMarquez();
  const namespace = uniqueName();
  const store = `postgres://${namespace}:5432`;
  const deployment = await deploy({
    jobs: { [namespace]: {} },
    job: { removalGraceSeconds: 0 },
    settings: { destinations: [marquez.destination] },
  });
  const short = ({ name, field }) => [name.replace('shop.public.', ''), field].filter(Boolean).join(':');
  const arrows = (links) =>
    [...new Set(links.map((link) => `${short(link.from)} > ${short(link.to)}`))].sort();
  return {
    marquez,
    namespace,
    table: (name, facets?) => dataset(store, `shop.public.${name}`, facets),
    run: (job, rest) => runEvent({ namespace, job, ...rest }),
    async publish(events) {
      await deployment.produce(events);
      await deployment.drain();
      expect((await deployment.json('dead-letters', 'list')).deadLetters).toEqual([]);
    },
    async lineage() {
      const links = await marquez.lineage([namespace, 'tributary'], (one) => one.namespace === store);
      return { tables: arrows(links.tableLinks), columns: arrows(links.columnLinks) };
    },
  };
}

const fieldsOf = ({ fields }) => fields.map(({ name, type }) => `${name}:${type ?? ''}`).sort();

test('Marquez shows the lineage, the schemas and the last runs, also after removals', async () => {
  const { marquez, namespace, table, run, publish, lineage } = await exportingToMarquez();
  const lastRunOf = async (name) => (await marquez.job({ namespace, name })).latestRun;
  const buyer = { name: 'buyer', type: 'struct', fields: [{ name: 'city', type: 'text' }] };
  const orders = table('orders', {
    ...schema('total:int', 'note', buyer),
    ...documented('All orders'),
    ...symlink(`s3://${namespace}`, 'warehouse/orders', 'LOCATION'),
    ownership: { owners: [{ name: 'ann' }] },
  });
  const sales = table('sales', {
    ...schema('city:text', 'total:int'),
    ...columnLineage({ city: [from(orders, 'buyer.city')], total: [from(orders, 'total')] }),
  });
  const summed = (name, source) =>
    table(name, { ...schema('total:int'), ...columnLineage({ total: [from(table(source), 'total')] }) });
  const clean = {
    inputs: [orders],
    outputs: [{ ...sales, outputFacets: { outputStatistics: { rowCount: 7 } } }],
  };
  const report = { inputs: [table('sales')], outputs: [summed('report', 'sales')] };

  await publish([
    run('clean', { ...clean, run: 'first', type: 'START', at: 0 }),
    run('clean', { ...clean, run: 'first', at: 2 }),
    run('report', { ...report, at: 3 }),
    run('follow', { inputs: [table('orders')], outputs: [summed('feed', 'orders')], type: 'START', at: 4 }),
    datasetEvent(summed('overview', 'report'), 5),
  ]);
  expect(await lineage()).toEqual({
    tables: ['orders > feed', 'orders > sales', 'report > overview', 'sales > report'],
    columns: [
      'orders:buyer.city > sales:city',
      'orders:total > feed:total',
      'orders:total > sales:total',
      'report:total > overview:total',
      'sales:total > report:total',
    ],
  });
  const shown = await marquez.dataset(orders);
  expect(shown.description).toBe('All orders');
  expect(fieldsOf(shown)).toEqual(['buyer.city:text', 'buyer:struct', 'note:', 'total:int']);
  expect((await marquez.dataset(sales)).facets.tributary.lastWrite).toEqual({ at: minute(2), rows: 7 });
  expect(await lastRunOf('clean')).toMatchObject({ state: 'COMPLETED', durationMs: 120_000 });
  expect(await lastRunOf('follow')).toMatchObject({ state: 'RUNNING' });

  // Facets are withdrawn, a table is dropped, a column goes, and a job fails.
  const errorMessage = {
    message: 'No login at postgres://ann:hunter2@db/shop',
    programmingLanguage: 'Python',
  };
  await publish([
    datasetEvent(table('orders', { documentation: DELETED, ownership: DELETED, symlinks: DELETED }), 10),
    run('tidy', { outputs: [dropped(table('feed'))], at: 11 }),
    datasetEvent(table('sales', schema('total:int')), 12),
    run('report', { ...report, type: 'FAIL', runFacets: { errorMessage }, at: 13 }),
  ]);
  expect(await lineage()).toEqual({
    tables: ['orders > sales', 'report > overview', 'sales > report'],
    columns: ['orders:total > sales:total', 'report:total > overview:total', 'sales:total > report:total'],
  });
  expect(await marquez.dataset(table('feed'))).toMatchObject({ deleted: true });
  expect(fieldsOf(await marquez.dataset(sales))).toEqual(['total:int']);
  expect((await marquez.dataset(orders)).description).toBeFalsy();
  expect(await lastRunOf('clean')).toMatchObject({ state: 'COMPLETED', durationMs: 120_000 });
  expect(await lastRunOf('report')).toMatchObject({
    state: 'FAILED',
    facets: { errorMessage: { message: 'No login at postgres://***@db/shop' } },
  });

  // The job is mended, and a day later only repeats itself.
  await publish([run('report', { ...report, at: 14 })]);
  await publish([run('report', { ...report, at: 1440 })]);
  const repeated = await lastRunOf('report');
  expect([repeated.state, new Date(repeated.endedAt).toISOString()]).toEqual(['COMPLETED', minute(1440)]);
  expect((await lineage()).columns).toContain('sales:total > report:total');
});
