import { describe, expect, test } from 'vitest';
import { collect } from '../../../src/sinks/blindata/client/blindata.js';
import { BlindataClient } from '../../../src/sinks/blindata/client/client.js';
import { roundTrip } from '../../../src/sinks/blindata/doctor/round-trip.js';
import { codesIn, namesIn, task } from '../../support/catalog.js';
import { crawling, relation } from '../../support/dataform.js';
import {
  asserted,
  CLEANING,
  columnLineage,
  datasetEvent,
  DB,
  documented,
  dropped,
  from,
  runEvent,
  schema,
  table,
} from '../../support/events.js';
import { sandboxPipeline } from '../../support/sandbox-pipeline.js';
import { clientOf, crawl, forNamespace, sandboxTenant } from '../../support/tenant.js';

const QUIRKS = {
  ignoreFilters: true,
  abridgeListings: true,
  hideFields: true,
  ignoreNestedFields: true,
  hideCheckProperties: true,
  uploadMessage: true,
  int32Metrics: 'wrap',
  maxTextLength: 255,
};
const EACH_AND_ALL = [
  ...Object.entries(QUIRKS).map(([name, value]) => [name, { [name]: value }]),
  ['hideFields and abridgeListings', { hideFields: true, abridgeListings: true }],
  ['all at once', QUIRKS],
];
const RULES = { ...CLEANING, quality: { enabled: true, metricsEnabled: true } };
const GLOSSARY = [{ uuid: 'customer' }];

const copy = (job, input, output, at = 0) =>
  runEvent({
    at,
    job,
    facets: { sql: { query: `select n from ${input} where n > ${at}` } },
    outputs: [table(output, columnLineage({ n: [from(table(input), 'n')] }))],
  });
const checked = (description, at) =>
  runEvent({
    at,
    job: 'test',
    inputs: [
      {
        ...table('b'),
        inputFacets: {
          dataQualityAssertions: { assertions: [{ assertion: 'unique', success: true, description }] },
        },
      },
    ],
  });

/** Enriches a crawled table, and then changes and removes things of each kind. */
async function story(quirks) {
  const pipeline = await sandboxPipeline(RULES);
  const { sandbox, blindata, run } = pipeline;
  const physicalFields = [{ name: 'crawled', type: 'int', logicalFields: GLOSSARY }, { name: 'other' }];
  await crawl(blindata, forNamespace('Shop', DB), {
    'shop.public.a': { physicalFields, dataCategories: GLOSSARY },
  });
  sandbox.setQuirks(quirks);
  const reports = [
    await run(
      copy('ab', 'a', 'b'),
      copy('bc', 'b', 'c'),
      copy('bd', 'b', 'd'),
      checked('first', 0),
      datasetEvent(table('e', schema('kept:int', 'gone:int'))),
    ),
  ];
  const [routine] = await collect(blindata.routines.list({ name: 'ab' }));
  await blindata.routines.replace({
    ...(await blindata.routines.get(routine.uuid)),
    dataCategories: GLOSSARY,
  });
  reports.push(
    await run(
      copy('ab', 'a', 'b', 1),
      checked('second', 1),
      runEvent({ at: 1, job: 'drop', outputs: [dropped(table('d'))] }),
      datasetEvent(table('e', schema('kept:text', 'new:int')), 1),
    ),
  );
  return { ...pipeline, reports, routine };
}

let expected;
async function expectedCatalog() {
  return (expected ??= await (await story({})).catalog());
}

test.each(EACH_AND_ALL)('with %s, the catalog ends as on a server that has no quirk', async (_, quirks) => {
  const { sandbox, blindata, catalog, reports, routine, reconcile, verified, copied, stored } =
    await story(quirks);
  expect(reports.flatMap(codesIn)).toEqual([]);
  sandbox.resetCalls();
  await reconcile();
  expect(sandbox.calls().writes).toBe(0);
  expect(await verified()).toEqual([]);
  const [asRead, copy] = [await catalog(), await copied()];

  sandbox.setQuirks({});
  const actual = await catalog();
  expect(actual).toEqual(await expectedCatalog());
  expect(asRead).toEqual(actual);
  expect(copy.entities).toEqual(actual.entities);
  const names = namesIn(actual);
  expect(names).toMatchObject({ datasets: ['a', 'b', 'c', 'e'], columns: ['a.n > b.n', 'b.n > c.n'] });
  expect([names.fieldsOf('a'), names.fieldsOf('e')]).toEqual([
    ['crawled', 'n', 'other'],
    ['kept', 'new'],
  ]);
  expect(actual.checks).toMatchObject([{ description: 'second' }]);
  const crawled = await stored('a');
  expect(crawled.dataCategories).toEqual(GLOSSARY);
  expect(crawled.physicalFields[0]).toMatchObject({ name: 'crawled', logicalFields: GLOSSARY });
  expect((await blindata.routines.get(routine.uuid)).dataCategories).toEqual(GLOSSARY);
});

test("the doctor's round trip passes under all quirks, and removes only its own objects", async () => {
  const { sandbox, connection, catalog } = await story(QUIRKS);
  const before = await catalog();
  const client = new BlindataClient({
    ...connection,
    timeoutSeconds: 30,
    concurrency: 8,
    pageSize: 500,
    wire: {},
  });
  const terms = { isVital: () => true, obstacleTo: () => undefined, tell: () => undefined };
  const findings = await collect(roundTrip(client, terms, task));
  expect(findings.map(({ status }) => status)).toEqual(Array(10).fill('ok'));
  sandbox.setQuirks({});
  expect(await catalog()).toEqual(before);
});

test('a first load takes a call for each entity, and a few more', async () => {
  const { sandbox, run } = await sandboxPipeline();
  await run(...Array.from({ length: 50 }, (_, index) => datasetEvent(table(`t${index}`, schema('a', 'b')))));
  expect(sandbox.calls().total).toBeLessThanOrEqual(55);
});

test('a listing misses nothing when objects on its earlier pages are deleted', async () => {
  const { blindata } = await sandboxTenant({ maxPageSize: 2 });
  for (const name of 'abcdefg') await blindata.systems.create({ name });
  const names = [];
  for await (const { uuid, name } of blindata.systems.list()) {
    names.push(name);
    await blindata.systems.remove(uuid);
  }
  expect(names.sort().join('')).toBe('abcdefg');
});

test.each([{}, QUIRKS])('the checks on an entity are found, and no others', async (quirks) => {
  const { sandbox, run, stored } = await sandboxPipeline(RULES);
  await run(
    runEvent({
      inputs: ['a', 'b'].map((name) => asserted(table(name, schema('id')), { [`${name} id`]: true })),
    }),
  );
  const entity = await stored('a');
  sandbox.setQuirks(quirks);
  expect(await clientOf(sandbox.url).checksOn(entity)).toMatchObject([{ name: expect.stringMatching(/^a/) }]);
});

describe('a long text', () => {
  const long = (word) => `${word} `.repeat(80).trim();
  const wordy = (word, at = 0) =>
    runEvent({
      at,
      facets: { sql: { query: `select ${long('n,')} n from a` } },
      outputs: [table('b', documented(long(word)))],
    });

  test('is shortened only where it is refused, stays ours, and is not written again', async () => {
    const { sandbox, run, catalog, reconcile, verified } = await sandboxPipeline();
    sandbox.setQuirks({ maxTextLength: 255, unlimitedTexts: ['definition'] });
    expect(codesIn(await run(wordy('first')))).toEqual(['TEXT_SHORTENED']);
    const { routines, entities } = await catalog();
    expect(routines[0].definition).toBe(wordy('').job.facets.sql.query);
    expect(entities.find(({ name }) => name === 'b').description).toMatch(/^first .{249}$/);

    sandbox.resetCalls();
    expect(codesIn(await reconcile())).toEqual([]);
    expect(sandbox.calls().writes).toBe(0);
    expect(await verified()).toEqual([]);

    await run(wordy('later', 1));
    expect(namesIn(await catalog()).entity('b').description).toMatch(/^later /);
    // The whole text, and at once the shortened one.
    expect(sandbox.calls().writes).toBe(2);
  });

  test('of any kind gets through', async () => {
    const { sandbox, run, catalog, reconcile } = await sandboxPipeline(RULES);
    sandbox.setQuirks(QUIRKS);
    const name = 'x'.repeat(300);
    const kinds = Array.from({ length: 30 }, (_, index) => `DIRECT KIND_${index}`);
    const facets = {
      ...documented(long('table')),
      ...schema({ name, type: long('struct'), description: long('column') }),
      ...columnLineage({ [name]: [from(table('a'), 'n', ...kinds)] }),
    };
    const event = { ...wordy('job'), outputs: [table(name, facets)] };
    expect([...new Set(codesIn(await run(event, checked(long('check'), 0))))]).toEqual(['TEXT_SHORTENED']);
    const { flows, routines, checks } = await catalog();
    expect(flows.filter(({ to }) => to.field)).toMatchObject([
      { description: expect.stringContaining('KIND_0') },
    ]);
    expect(routines[0].definition).toHaveLength(255);
    expect(checks[0].description).toHaveLength(255);
    sandbox.resetCalls();
    await reconcile();
    expect(sandbox.calls().writes).toBe(0);
  });

  test('of a crawl gets through, and the next crawl writes nothing', async () => {
    const { sandbox, blindata } = await sandboxTenant();
    sandbox.setQuirks(QUIRKS);
    const actions = [
      relation('a', 'select 1 as n'),
      relation('b', `select n from mart.a where ${long('n > 0 and')} true`),
    ];
    const { gaps, catalog, columns } = await crawling({}, blindata).crawl(actions);
    expect(gaps).toContain('TEXT_SHORTENED');
    expect(catalog.statements[1].text).toHaveLength(255);
    expect(columns).toEqual(['a.n > b.n']);
    sandbox.resetCalls();
    await crawling({}, blindata).crawl(actions);
    expect(sandbox.calls().writes).toBe(0);
  });

  test("in a System's stamp gets through, and still finds that System", async () => {
    const { sandbox, run, systemNames } = await sandboxPipeline();
    sandbox.setQuirks({ maxTextLength: 255 });
    const namespace = `custom://${'a'.repeat(300)}`;
    // What is shortened with a gap is the entity's own property of the namespace.
    for (const name of ['x', 'y'])
      expect(codesIn(await run(datasetEvent({ namespace, name })))).toEqual(['TEXT_SHORTENED']);
    expect(await systemNames()).toHaveLength(1);
  });

  test('is not shortened by a passing 500', async () => {
    const { sandbox, run, catalog } = await sandboxPipeline();
    sandbox.addFault({ bodyIncludes: 'first', status: 500, times: 3 });
    expect(codesIn(await run(wordy('first')))).toEqual([]);
    expect(namesIn(await catalog()).entity('b').description).toBe(long('first'));
  });
});

test.each([
  [undefined, [5e9, 7], []],
  ['wrap', [7], ['METRIC_TOO_LARGE']],
  ['discard', [7], ['METRIC_TOO_LARGE']],
  ['fail', [7], ['METRIC_TOO_LARGE']],
])(
  'a metric beyond 32 bits is never stored wrong, with int32Metrics %s',
  async (int32Metrics, metrics, codes) => {
    const { sandbox, run, catalog } = await sandboxPipeline(RULES);
    sandbox.setQuirks({ int32Metrics });
    const measured = { ...table('a'), inputFacets: { dataQualityMetrics: { bytes: 5e9, rowCount: 7 } } };
    expect(codesIn(await run(runEvent({ inputs: [measured] })))).toEqual(codes);
    expect((await catalog()).checks.flatMap(({ results }) => results.map(({ metric }) => metric))).toEqual(
      metrics,
    );
  },
);
