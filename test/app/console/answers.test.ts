import fc from 'fast-check';
import { expect, test } from 'vitest';
import { mentionOf } from '../../../src/app/console/core/search.js';
import { CatalogIndex } from '../../../src/app/console/catalog-index.js';
import { whereaboutsOf } from '../../../src/app/console/whereabouts.js';
import { MemoryCache } from '../../../src/clients/redis/cache.js';
import { viewRulesOf } from '../../../src/engine/view.js';
import { summaryOf } from '../../../src/model/graph/summarize.js';
import { Refusal } from '../../../src/sinks/blindata/client/blindata.js';
import { InMemoryBlindata } from '../../../src/sinks/blindata/client/in-memory.js';
import { readCatalog } from '../../../src/sinks/blindata/read-catalog.js';
import { anEvent } from '../../support/arbitrary-events.js';
import { namesIn } from '../../support/catalog.js';
import {
  columnLineage,
  dataset,
  file,
  from,
  HIVE,
  jobEvent,
  runEvent,
  schema,
  snapshot,
  SNAPSHOTS,
  symlink,
  table,
} from '../../support/events.js';
import { consoleOf } from './support.js';

const step = (job, input, output) => runEvent({ job, inputs: [table(input)], outputs: [table(output)] });

test('the graph has the edges that Blindata is given', async () => {
  await fc.assert(
    fc.asyncProperty(fc.array(anEvent, { minLength: 1, maxLength: 6 }), async (events) => {
      const { known, pipeline } = await consoleOf([events]);
      const nodes = [...known.graph.nodes.values()];
      const titleOf = (id) => known.graph.nodes.get(id).title;
      const shown = nodes.flatMap((node) => [
        ...node.down.map((link) => `${link.from.title} > ${link.to.title}`),
        ...known.graph
          .columnEdgesOf(node)
          .filter(({ isIndirect }) => !isIndirect)
          .map((edge) => `${titleOf(edge.from)}.${edge.fromColumn} > ${titleOf(edge.to)}.${edge.toColumn}`),
      ]);
      const { tables, columns } = namesIn(await readCatalog(pipeline.blindata));
      const folded = (arrows) => new Set(arrows.map((arrow) => arrow.toLowerCase()));
      expect(folded(shown)).toEqual(folded([...tables, ...columns]));
    }),
    { seed: 8, numRuns: 60 },
  );
});

test('a search takes words in any case and as they are, and puts the closest first', async () => {
  const { ask } = await consoleOf([[step('load', 'old_orders', 'orders_eu'), step('ship', 'orders', 'a(b')]]);
  const found = (q) => ask('catalog', { q }).items.map(({ title }) => title);
  expect(found('ORDERS')).toEqual(['orders', 'orders_eu', 'old_orders']);
  expect(found('postgres eu')).toEqual(['orders_eu']);
  expect([found('a('), found('.*')]).toEqual([['a(b'], []]);
});

test("a table's page takes no gap of a longer name", () => {
  const texts = [
    'pg shop.orders',
    'shop.orders: refused.',
    'In shop.orders.',
    'shop.orders_eu',
    'old.shop.orders',
  ];
  expect(texts.map(mentionOf('shop.orders'))).toEqual([true, true, true, false, false]);
});

test('a graph ends two tables away, and goes on when asked', async () => {
  const { graph, idOf } = await consoleOf([[0, 1, 2, 3].map((at) => step(`j${at}`, `t${at}`, `t${at + 1}`))]);
  const withMore = ({ nodes }) =>
    nodes.filter(({ more }) => more.up + more.down > 0).map(({ title }) => title);
  expect(withMore(graph('t0'))).toEqual(['t2']);
  expect(withMore(graph('t0', { more: `down.${idOf('t2')}` }))).toEqual(['t3']);
  expect(graph('t0', { more: 'down.nothing' }).nodes).toHaveLength(5);
});

test("a column's trace goes through cycles and other spellings, and leaves the rest out", async () => {
  const fed = (name, fields) => table(name, { ...schema('id', 'total'), ...columnLineage(fields) });
  const { graph } = await consoleOf([
    [
      runEvent({
        job: 'there',
        outputs: [fed('b', { id: [from(table('a'), 'ID')], total: [from(table('c'), 'x')] })],
      }),
      runEvent({ job: 'back', outputs: [fed('a', { id: [from(table('b'), 'id')] })] }),
    ],
  ]);
  expect(graph('a', { column: 'id' }).arrows).toEqual([
    'a > there',
    'a.id > b.id',
    'b > back',
    'b.id > a.id',
    'back > a',
    'there > b',
  ]);
});

test('a page says why its subject is not in Blindata', async () => {
  const path = file('w/visits_path', symlink(HIVE, 'sales.visits'));
  const { whereabouts } = await consoleOf(
    [[runEvent({ inputs: [table('orders'), path], outputs: [dataset('gs://bucket', 'unmapped')] })]],
    {
      processLayer: false,
      systemPolicies: [
        { match: 'gs://*', creation: 'NEVER' },
        { match: 'postgres://*', entityCreation: false },
      ],
    },
  );
  expect(await whereabouts('visits')).toMatchObject({
    outcome: 'planned',
    place: { system: HIVE, schema: 'sales' },
  });
  expect(await whereabouts('unmapped')).toMatchObject({
    outcome: 'missing',
    gap: { code: 'UNMAPPED_NAMESPACE' },
  });
  expect(await whereabouts('orders')).toMatchObject({
    outcome: 'missing',
    gap: { code: 'ENTITY_NOT_FOUND' },
  });
  expect((await whereabouts('load')).explanation).toContain('processLayer');
});

test('a table whose System was refused shows the refusal of that System alone', async () => {
  const blindata = new InMemoryBlindata();
  blindata.systems.create = () => Promise.reject(new Refusal(403, 'Access is denied'));
  const { ask, idOf } = await consoleOf([[step('load', 'a', 'b')]], {}, blindata);
  const { whereabouts, gaps } = await ask('subject', { id: idOf('a') });
  expect(whereabouts).toMatchObject([{ outcome: 'refused' }]);
  expect(gaps.items.filter(({ code }) => code === 'WRITE_REFUSED')).toMatchObject([
    { subject: `System ${table('a').namespace}`, message: 'Access is denied' },
  ]);
});

test('what is removed says so, and has no edge', async () => {
  const { whereabouts, graph } = await consoleOf(
    [snapshot(0, 'kept', 'gone'), snapshot(1, 'kept')],
    SNAPSHOTS,
  );
  expect((await whereabouts('gone.csv')).outcome).toBe('removed');
  expect(graph('orders').arrows).toEqual(['kept > kept.csv', 'orders > kept']);
});

test('without its cache, or its connection, the console claims no write', async () => {
  const { pipeline, definition } = await consoleOf([[step('load', 'a', 'b')]]);
  const { subject } = [...pipeline.subjects.values()].find((one) => one.subject.ref.name.endsWith('.a'));
  const verdict = async (definitions, tenants) =>
    (
      await whereaboutsOf(summaryOf(subject, definitions.map(viewRulesOf)).detail, undefined, {
        definitions,
        tenants,
      })
    )[0];
  expect((await verdict([definition], [pipeline.tenant])).outcome).toBe('written');
  for (const cache of [new MemoryCache(), { get: () => Promise.reject(new Error('Redis is down')) }])
    expect(await verdict([definition], [{ ...pipeline.tenant, cache }])).toMatchObject({
      outcome: 'unconfirmed',
      place: { schema: 'shop.public', name: 'a' },
    });
  expect((await verdict([definition], [])).explanation).toContain('dry run');
  expect((await verdict([], [])).explanation).toContain('no longer in the configuration');
});

test("the index replaces a subject's edges", async () => {
  const states = await Promise.all(
    ['a', 'b'].map((input) => consoleOf([[jobEvent({ inputs: [table(input)] })]])),
  );
  const [a, b] = states.map(({ pipeline }) =>
    [...pipeline.subjects.values()].find(({ subject }) => subject.ref.type === 'job'),
  );
  const index = new CatalogIndex({ decode: ({ value }) => value ?? undefined }, [states[0].definition]);
  index.take([
    { key: 'id/3', value: a },
    { key: 'id/12', value: b },
    { key: 'id/3', value: null },
  ]);
  const edges = [...index.graph.nodes.values()].flatMap(({ up, down }) => [...up, ...down]);
  expect(edges.map((link) => link.from.title)).toEqual(['b', 'b']);
});
