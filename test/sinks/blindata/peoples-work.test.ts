import { describe, expect, test } from 'vitest';
import { collect } from '../../../src/sinks/blindata/client/blindata.js';
import { codesIn, localPipeline, namesIn } from '../../support/catalog.js';
import {
  CLEANING,
  columnLineage,
  dataset,
  datasetEvent,
  DB,
  DELETED,
  documented,
  file,
  from,
  HIVE,
  runEvent,
  schema,
  symlink,
  table,
} from '../../support/events.js';
import { crawl, forNamespace } from '../../support/tenant.js';

const only = async (collection, filter?) => (await collect(collection.list(filter)))[0];
const edit = async (collection, filter, changes) =>
  collection.replace({ ...(await only(collection, filter)), ...changes });

test('a description that we wrote follows the events until a person edits it', async () => {
  const { run, blindata } = localPipeline();
  const say = (text, at) => run(datasetEvent(table('t', documented(text)), at));
  await say('first', 0);
  await say('second', 1);
  expect((await only(blindata.entities)).description).toBe('second');
  await edit(blindata.entities, {}, { description: 'by a steward' });
  await say('third', 2);
  expect((await only(blindata.entities)).description).toBe('by a steward');
});

test('replaceUserDocumentation lets events overwrite it', async () => {
  const { run, blindata } = localPipeline({
    systemPolicies: [{ match: '*', replaceUserDocumentation: true }],
  });
  await crawl(blindata, forNamespace('Shop', DB), { 'shop.public.t': { description: 'by a steward' } });
  await run(datasetEvent(table('t', documented('by the event'))));
  expect((await only(blindata.entities)).description).toBe('by the event');
});

test('in a store that minds case, another case is another table', async () => {
  const { run, blindata, catalog } = localPipeline();
  await crawl(blindata, forNamespace('Shop', DB), { 'shop.public.T': {} });
  await run(datasetEvent(table('t')));
  expect(namesIn(await catalog()).datasets).toEqual(['T', 't']);
});

describe('a table crawled without its database', () => {
  const [prod, dev] = ['prod', 'dev'].map((database) =>
    datasetEvent(dataset(DB, `${database}.public.orders`, schema(database))),
  );

  async function crawled(rules, ...events) {
    const { run, blindata, catalog } = localPipeline(rules);
    await crawl(blindata, forNamespace('Shop', DB), { 'public.orders': {} });
    const gaps = [];
    for (const event of events) gaps.push(codesIn(await run(event)));
    return { gaps, ...namesIn(await catalog()) };
  }

  test('is the same table', async () => {
    const { gaps, datasets, fieldsOf } = await crawled({}, prod);
    expect([gaps, datasets, fieldsOf('orders')]).toEqual([[[]], ['orders'], ['prod']]);
  });

  test.each([
    [prod, dev],
    [dev, prod],
  ])('stays with the first of two databases, and both have a gap (%#)', async (first, second) => {
    const { gaps, datasets, entity } = await crawled({}, first, second, first);
    expect([gaps, datasets]).toEqual([[[], ['AMBIGUOUS_DATABASE'], ['AMBIGUOUS_DATABASE']], ['orders']]);
    expect(entity('orders')).toEqual((await crawled({}, first)).entity('orders'));
  });

  test.each([
    [prod, dev],
    [dev, prod],
  ])('goes to the one that a mapping names, whichever came first (%#)', async (first, second) => {
    const { fieldsOf } = await crawled(
      { namespaceMappings: [{ match: DB, database: 'prod', systemName: 'Shop' }] },
      first,
      second,
      first,
    );
    expect(fieldsOf('orders')).toEqual(['prod']);
  });

  test('does not go to another while the mapped one is silent', async () => {
    const { gaps, fieldsOf } = await crawled(
      { namespaceMappings: [{ match: DB, database: 'prod', systemName: 'Shop' }] },
      dev,
    );
    expect([gaps, fieldsOf('orders')]).toEqual([[['AMBIGUOUS_DATABASE']], []]);
  });
});

describe('a path that turns out to be a table', () => {
  const link = runEvent({ job: 'build', at: 5, outputs: [file('wh/a1', symlink(HIVE, 'sales.daily'))] });

  test.each([
    ['a description', { description: 'by a steward' }],
    ['a glossary link', { dataCategories: [{ uuid: 'c1' }] }],
    ['a team', { teamCode: 'finance' }],
    ['a column of their own', { physicalFields: [{ name: 'added' }] }],
  ])('is marked stale, not deleted, if people gave it %s', async (_, work) => {
    const { run, blindata, catalog } = localPipeline();
    await run(runEvent({ inputs: [file('wh/a1')] }));
    await edit(blindata.entities, { name: 'a1' }, work);
    await run(link);
    const { entity, tables } = namesIn(await catalog());
    expect(entity('a1').properties['tributary.stale']).toBe('true');
    expect(await only(blindata.entities, { name: 'a1' })).toMatchObject(work);
    expect(tables).toEqual(['build > daily', 'daily > load']);
  });

  test("is kept for somebody else's flow", async () => {
    const { run, blindata, catalog } = localPipeline();
    await run(runEvent({ inputs: [file('wh/a1'), file('wh/b')] }));
    await blindata.uploadFlows([
      {
        name: 'manual',
        scope: 'stewards',
        fromSystem: 'lake',
        fromSchema: 'wh',
        fromEntity: 'a1',
        toSystem: 'lake',
        toSchema: 'wh',
        toEntity: 'b',
      },
    ]);
    await run(link);
    expect(namesIn(await catalog()).tables).toContain('a1 > b');
  });
});

test('a withdrawn column stays if it has a glossary link', async () => {
  const { run, blindata, catalog } = localPipeline(CLEANING);
  await run(datasetEvent(table('t', schema('linked', 'plain'))));
  const [linked, plain] = (await only(blindata.entities)).physicalFields;
  await edit(
    blindata.entities,
    {},
    { physicalFields: [{ ...linked, logicalFields: [{ uuid: 'f1' }] }, plain] },
  );
  await run(datasetEvent(table('t', { schema: DELETED }), 1));
  expect(namesIn(await catalog()).entity('t').fields).toMatchObject([{ name: 'linked', gone: true }]);
});

test("a person's words on a flow, and their own flow in our scope, are kept", async () => {
  const { run, blindata, catalog } = localPipeline({ processLayer: false });
  const event = (kind, at) =>
    runEvent({
      at,
      outputs: [
        table('x', columnLineage({ n: [from(table('a'), 'n', kind)], m: [from(table('a'), 'm', kind)] })),
      ],
    });
  await run(event('DIRECT IDENTITY', 0));
  const [flow] = await collect(blindata.flows.list(), ({ name }) => name.includes('x.n'));
  await blindata.flows.replace({ ...flow, description: 'by a steward' });
  await blindata.flows.replace({ ...flow, uuid: 'manual', name: 'drawn by hand', description: 'their own' });
  await run(event('DIRECT AGGREGATION', 1));
  expect((await catalog()).flows.flatMap(({ description }) => description ?? []).sort()).toEqual([
    'OpenLineage: DIRECT AGGREGATION, DIRECT IDENTITY',
    'by a steward',
    'their own',
  ]);
});
