import { describe, expect, test } from 'vitest';
import { MemoryCache } from '../../../src/clients/redis/cache.js';
import { collect } from '../../../src/sinks/blindata/client/blindata.js';
import {
  compilation,
  crawling,
  dataformDefinition,
  declaration,
  DENIED,
  full,
  moveClock,
  operations,
  relation,
  removalsIn,
  stored,
  writesIn,
} from '../../support/dataform.js';

const BIGQUERY = { orders: stored(['id', 'total']), log: stored(['line']), audit: stored(['line']) };
const paid = relation('paid', 'SELECT id FROM mart.orders');
const load = operations('load', 'INSERT mart.log SELECT total FROM mart.orders');
const ALL_FLAGS = {
  physicalEntitiesDeletionEnabled: true,
  dataFlowsDeletionEnabled: true,
  systemRoutinesDeletionEnabled: true,
};
const cleaning = (flags = ALL_FLAGS) => ({ cleanupOptions: { daysFromLastUpdate: 30, ...flags } });

describe('in an environment that is read completely', () => {
  test('an action that is gone loses its statement, routine and flows, and gets them back if it returns', async () => {
    const { crawl } = crawling();
    const before = await crawl([paid, load], BIGQUERY);
    const { catalog, report, tables, columns, entity, datasets } = await crawl([paid], BIGQUERY);
    expect(report.removals).toMatchObject([{ reason: 'MISSING_FROM_CRAWL', ref: { name: full('load') } }]);
    expect([catalog.routines.length, catalog.statements.length, tables.length]).toEqual([0, 1, 2]);
    expect(columns).toEqual(['orders.id > paid.id']);
    expect(entity(full('load')).properties['dataform.retired']).toBe('true');
    expect(datasets).toEqual(before.datasets);

    expect((await crawl([paid], BIGQUERY)).report.removals).toEqual([]);
    expect((await crawl([paid, load], BIGQUERY)).catalog).toEqual(before.catalog);
  });

  test.each([true, false])(
    'changed SQL replaces its flows, also into a table that it no longer writes (process layer: %s)',
    async (processLayer) => {
      const { crawl, pipeline } = crawling({ capabilities: { processLayer } });
      const changed = [paid, operations('load', 'INSERT mart.audit SELECT id FROM mart.orders')];
      await crawl([paid, load], BIGQUERY);
      pipeline.tenant.cache = new MemoryCache();
      const { catalog } = await crawl(changed, BIGQUERY);
      const fresh = (await crawling({ capabilities: { processLayer } }).crawl(changed, BIGQUERY)).catalog;
      expect([catalog.flows, catalog.statements, catalog.routines]).toEqual([
        fresh.flows,
        fresh.statements,
        fresh.routines,
      ]);
    },
  );

  test("another action's and a person's flows between the same tables stay", async () => {
    const { crawl, blindata } = crawling({ capabilities: { processLayer: false } });
    const twin = { ...load, target: full('twin') };
    await crawl([load, twin], BIGQUERY);
    const [flow] = await collect(blindata.flows.list({ scope: 'dataform' }));
    await blindata.flows.create({ ...flow, name: 'By a steward' });
    expect(await crawl([twin], BIGQUERY)).toMatchObject({
      tables: ['orders > log', 'orders > log'],
      columns: ['orders.total > log.line'],
    });
  });
});

test.each([
  ['its compilation has errors', (actions) => [[compilation(actions, { isBroken: true })], BIGQUERY]],
  ['BigQuery denies a table', (actions) => [actions, { ...BIGQUERY, orders: DENIED }]],
  [
    'it is not found at all',
    () => [
      [compilation([], { repository: 'other' })],
      BIGQUERY,
      { blindSpots: ['europe-west3 is unreachable'] },
    ],
  ],
])('nothing of an environment is removed if %s, even with cleanup due', async (_, partial) => {
  const { crawl } = crawling(cleaning());
  const before = await crawl([paid, load], BIGQUERY);
  moveClock(31);
  const changed = [relation('paid', 'SELECT total AS id FROM mart.orders')];
  const { report, catalog } = await crawl(...partial(changed));
  expect(removalsIn(report)).toBe(0);
  expect(report.crawl.cleanupSkipped).toMatch(/^the run is not complete/);
  expect(catalog.flows).toEqual(expect.arrayContaining(before.catalog.flows));
  expect(catalog.routines).toEqual(before.catalog.routines);

  expect(await crawl(changed, BIGQUERY)).toMatchObject({
    columns: ['orders.total > paid.id'],
    jobs: [full('paid')],
  });
});

test('SQL that cannot be parsed takes no flow away', async () => {
  const { crawl } = crawling();
  const before = await crawl([load], BIGQUERY);
  expect((await crawl([operations('load', 'INSERT INTO INTO')], BIGQUERY)).catalog.flows).toEqual(
    before.catalog.flows,
  );
});

describe('cleanup', () => {
  const both = [compilation([paid]), compilation([load], { repository: 'closed' })];
  const afterDays = async (days, configuration) => {
    const { crawl } = crawling(configuration);
    await crawl(both, BIGQUERY);
    moveClock(days);
    return crawl([paid], BIGQUERY);
  };
  const counts = ({ jobs, tables, columns, datasets, catalog }) =>
    [jobs, tables, columns, catalog.routines, catalog.statements, datasets].map(({ length }) => length);

  test('deletes no live object, and rewrites none, however old', async () => {
    const { crawl } = crawling(cleaning());
    const before = await crawl(both, BIGQUERY);
    moveClock(400);
    const { report, catalog } = await crawl(both, BIGQUERY);
    expect(report.crawl.cleanupSkipped).toBeUndefined();
    expect(writesIn(report)).toBe(0);
    expect(catalog).toEqual(before.catalog);
  });

  test.each([
    ['nothing before its time', 29, ALL_FLAGS, [2, 4, 2, 1, 2, 3]],
    ['nothing with no flag', 31, {}, [2, 4, 2, 1, 2, 3]],
    ['table flows', 31, { dataFlowsDeletionEnabled: true }, [2, 2, 2, 1, 2, 3]],
    [
      'routines, with their statements and column flows',
      31,
      { systemRoutinesDeletionEnabled: true },
      [2, 4, 1, 0, 1, 3],
    ],
    ['actions, but never a table', 31, { physicalEntitiesDeletionEnabled: true }, [1, 2, 1, 0, 1, 3]],
  ])('of an environment that is no longer read, deletes %s', async (_, days, flags, expected) => {
    expect(counts(await afterDays(days, cleaning(flags)))).toEqual(expected);
  });

  test.each([
    ['daysFromLastUpdate is not greater than 0', { cleanupOptions: { ...ALL_FLAGS, daysFromLastUpdate: 0 } }],
    ['the run is a dry run', { ...cleaning(), outputOptions: {} }],
    [
      'there is no Dataform System, as capabilities.processLayer is off',
      { ...cleaning(), capabilities: { processLayer: false } },
    ],
  ])('is skipped when %s', async (reason, configuration) => {
    const { report } = await afterDays(31, configuration);
    expect([report.crawl.cleanupSkipped, removalsIn(report)]).toEqual([reason, 0]);
  });

  test('marks an action that people documented as stale, and takes only its flows', async () => {
    const { crawl, blindata } = crawling(cleaning());
    await crawl(both, BIGQUERY);
    const [action] = await collect(blindata.entities.list({ name: full('load') }));
    await blindata.entities.replace({ ...action, description: 'Ask finance first' });
    moveClock(31);
    const { entity, tables } = await crawl([paid], BIGQUERY);
    expect(entity(full('load'))).toMatchObject({
      description: 'Ask finance first',
      properties: { 'tributary.stale': 'true' },
    });
    expect(tables).toHaveLength(2);
  });
});

test('cleanup does not cross between local projects, or between those and a crawl', async () => {
  const { crawl } = crawling(cleaning());
  const local = (actions, repository) => {
    const one = compilation(actions, { repository });
    return [{ ...one, environment: { ...one.environment, location: 'local' } }];
  };
  await crawl(local([paid, load], 'one'), BIGQUERY);
  await crawl([paid], BIGQUERY);
  moveClock(31);
  expect((await crawl(local([paid], 'two'), BIGQUERY)).report.removals).toEqual([]);
  expect((await crawl([paid], BIGQUERY)).report.removals).toEqual([]);
  expect((await crawl(local([paid], 'one'), BIGQUERY)).report.removals).toMatchObject([{ reason: 'STALE' }]);
});

test('a broken repository takes no flow from one that had its columns from it', async () => {
  const { crawl } = crawling({ capabilities: { bigQueryMetadata: false } });
  const downstream = compilation([relation('copy', 'SELECT * FROM mart.paid')], { repository: 'down' });
  const { columns } = await crawl([compilation([paid]), downstream]);
  expect(columns).toContain('paid.id > copy.id');
  for (const upstream of [
    compilation([], { isBroken: true }),
    compilation([relation('paid', 'SELECT FROM')]),
  ])
    expect((await crawl([upstream, downstream])).columns).toEqual(columns);
});

test("a table that is no longer built loses its action's notes, and a dropped column is never read back", async () => {
  const { crawl } = crawling();
  const copy = relation('copy', 'SELECT * FROM mart.paid');
  await crawl([{ ...paid, tags: ['pii'], descriptor: { description: 'Built' } }, copy], {
    ...BIGQUERY,
    paid: stored(['id', 'old']),
  });
  const actions = [declaration('paid', { description: 'Declared' }), copy];
  const { entity } = await crawl(actions, { paid: stored(['id']) });
  expect(entity('paid')).toMatchObject({
    description: 'Declared',
    fields: [{ name: 'id' }, { gone: true }],
  });
  expect(entity('paid').properties['dataform.tag']).toBeUndefined();
  expect((await crawl(actions, { paid: DENIED })).columns).toEqual(['paid.id > copy.id']);
});

test('a repository that moves to another job has its lineage there, and cleanup by the first leaves that alone', async () => {
  const { crawl, pipeline } = crawling(cleaning());
  const team = dataformDefinition({ dataFlowScope: 'team' }, 'team');
  pipeline.tenant.definitions.push(team);
  await crawl([load], BIGQUERY);
  await crawl([operations('load', 'INSERT mart.log SELECT id FROM mart.orders')], BIGQUERY, {}, team);
  moveClock(31);
  const { catalog, columns } = await crawl([compilation([declaration('orders')], { repository: 'other' })]);
  expect(catalog.flows.filter(({ from }) => !from.field).map(({ scope }) => scope)).toEqual(['team', 'team']);
  expect([columns, catalog.statements.length, catalog.routines.length]).toEqual([
    ['orders.id > log.line'],
    1,
    1,
  ]);
});

test('flows move with a changed scope and bucket', async () => {
  const { crawl, pipeline } = crawling();
  await crawl([paid], BIGQUERY);
  const moved = dataformDefinition({
    dataFlowScope: 'moved',
    queryBucketPattern: '<repository> <environment>',
  });
  pipeline.tenant.definitions[0] = moved;
  const { catalog } = await crawl([paid], BIGQUERY, {}, moved);
  expect(catalog.flows.map(({ scope }) => scope)).toEqual(['moved', 'moved', 'sales production']);
});
