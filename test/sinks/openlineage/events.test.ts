import { describe, expect, test } from 'vitest';
import { EndColumns } from '../../../src/engine/export/subjects.js';
import { eventsOf } from '../../../src/sinks/openlineage/events.js';
import { exportedResult } from '../../support/bigquery.js';
import { localPipeline, plain, preview } from '../../support/catalog.js';
import { assertion, crawling, relation, stored } from '../../support/dataform.js';
import {
  asserted,
  CLEANING,
  columnLineage,
  dataset,
  datasetEvent,
  DELETED,
  documented,
  dropped,
  file,
  from,
  HIVE,
  jobEvent,
  runEvent,
  schema,
  snapshot,
  symlink,
  table,
  WAREHOUSE,
} from '../../support/events.js';
import { batchOf, eventsIn, exportBatches, PRODUCER, STYLES } from '../../support/export.js';

const about = (events, name) => events.filter((event) => (event.dataset ?? event.job).name.endsWith(name));
const feeding = (...kinds) => columnLineage({ n: [from(table('a'), 'n', ...kinds)] });
const copy = runEvent({
  inputs: [table('a')],
  outputs: [table('b', { ...schema('n:int'), ...feeding('DIRECT IDENTITY') })],
});

test('datasets come first, and a job lists the schema of its output beside the column lineage', async () => {
  const { whole } = await exportBatches([[copy]]);
  expect(whole.map(({ schemaURL }) => schemaURL.split('/').at(-1))).toEqual([
    'DatasetEvent',
    'DatasetEvent',
    'JobEvent',
  ]);
  expect(whole[2]).toMatchObject({
    job: { namespace: 'etl', name: 'load' },
    inputs: [{ name: 'shop.public.a' }],
    outputs: [
      { facets: { schema: { fields: [{ name: 'n', type: 'int' }] }, ...plain(feeding('DIRECT IDENTITY')) } },
    ],
  });
  expect(Object.keys(whole[2].job.facets)).toEqual(['tributary']);
});

test('names are canonical, nested fields are dotted, and a preview still shows the spelling', async () => {
  const fields = schema({ name: 'buyer', fields: [{ name: 'id' }] }, 'buyer_name');
  const { whole } = await exportBatches([[datasetEvent(dataset(WAREHOUSE, 'DW.PUBLIC.SALES', fields))]]);
  expect(whole).toMatchObject([{ dataset: { name: 'dw.public.sales' } }]);
  expect(whole[0].dataset.facets.schema.fields).toMatchObject([
    { name: 'buyer' },
    { name: 'buyer.id' },
    { name: 'buyer_name' },
  ]);
  expect((await preview(whole)).datasets).toEqual(['SALES']);
});

test('a run id is of version 7, and changes only with the run or the lineage', async () => {
  const { pipeline, send } = crawling();
  const idAt = (time) => eventsIn(batchOf(pipeline, time), 'RUN').at(-1).run.runId;
  await send(copy);
  const first = idAt(1000);
  const time = Date.parse(copy.eventTime).toString(16).padStart(12, '0');
  expect(first.replaceAll('-', '')).toMatch(new RegExp(`^${time}7`));
  expect(idAt(2000)).toBe(first);
  await send({ ...copy, inputs: [table('c')] });
  const second = idAt(1000);
  await send(runEvent({ at: 1 }));
  expect(new Set([first, second, idAt(1000)]).size).toBe(3);
});

test("a RunEvent keeps a job's type out of the standard facet, and a preview still shows it", async () => {
  const typed = runEvent({ facets: { jobType: { processingType: 'BATCH', integration: 'SPARK' } } });
  const { whole, catalog } = await exportBatches([[typed]], {}, 'RUN');
  expect(Object.keys(whole[0].job.facets)).toEqual(['tributary']);
  expect((await preview(whole)).catalog).toEqual(catalog);
});

test('only a facet that was withdrawn is deleted', async () => {
  const described = (facets, at) => [datasetEvent(table('a', facets), at)];
  const { changes } = await exportBatches([
    described(documented('Old'), 0),
    described({ documentation: DELETED }, 1),
  ]);
  expect(changes.map((event) => event.dataset.facets)).toEqual([
    { documentation: expect.objectContaining({ description: 'Old' }) },
    { documentation: expect.objectContaining(DELETED) },
  ]);
});

test('a job that names no dataset is not sent where the definition leaves it out', async () => {
  expect((await exportBatches([[runEvent()]], { includeJobsWithoutDatasets: false })).whole).toEqual([]);
});

describe.each(STYLES)('in %s events', (style) => {
  test('a dropped table goes, with the lineage and the results that name it', async () => {
    const rules = { ...CLEANING, quality: { enabled: true } };
    const tested = runEvent({ job: 'test', inputs: [asserted(table('b'), { 'unique n': true })] });
    const { changes, whole } = await exportBatches(
      [[copy, tested], [runEvent({ job: 'tidy', at: 1, outputs: [dropped(table('b'))] })]],
      rules,
      style,
    );
    expect(await preview(changes, rules)).toMatchObject({
      datasets: ['a'],
      tables: ['a > load'],
      columns: [],
    });
    const naming = whole
      .map((event) => JSON.stringify(event))
      .filter((text) => text.includes('shop.public.b'));
    expect(naming).toEqual([expect.stringContaining('"lifecycleStateChange":"DROP"')]);
  });

  test('a table that comes back has its DROP taken back, and its lineage again', async () => {
    const tidy = runEvent({ job: 'tidy', at: 1, outputs: [dropped(table('b'))] });
    const { changes } = await exportBatches([[copy], [tidy], [datasetEvent(table('b'), 2)]], CLEANING, style);
    const lifecycle = changes.flatMap(
      ({ dataset, outputs }) => (dataset ?? outputs[0])?.facets.lifecycleStateChange ?? [],
    );
    expect(lifecycle).toMatchObject([{ lifecycleStateChange: 'DROP' }, DELETED]);
    expect(await preview(changes, CLEANING)).toMatchObject({ datasets: ['a', 'b'], columns: ['a.n > b.n'] });
  });

  test('a removed job goes, unless the reader removes nothing', async () => {
    const { changes } = await exportBatches(
      [snapshot(0, 'a', 'b'), snapshot(1, 'a')],
      { snapshotMode: 'BATCH_SNAPSHOT' },
      style,
    );
    expect(about(changes, 'b').at(-1)).toMatchObject({
      inputs: [],
      outputs: [],
      job: { facets: { sql: DELETED, lineage: DELETED } },
    });
    expect((await preview(changes)).jobs).toEqual(['a']);
    expect(await preview(changes, { cleanup: { enabled: false } })).toMatchObject({
      jobs: ['a', 'b'],
      tables: ['a > a.csv', 'orders > a'],
    });
  });

  test('a column that a newer schema lacks goes with its edges, whatever the policy', async () => {
    const batches = [[copy], [runEvent({ at: 1, outputs: [table('b', schema('m'))] })]];
    const shown = async (rules) => preview((await exportBatches(batches, rules, style)).whole);
    for (const rules of [{}, CLEANING]) {
      const { columns, fieldsOf } = await shown(rules);
      expect([columns, fieldsOf('b')]).toEqual([[], ['m']]);
    }
  });

  test('a path that turns out to hold a table becomes that table', async () => {
    const batches = [
      [runEvent({ inputs: [file('wh/visits')] })],
      [runEvent({ job: 'make', at: 1, outputs: [file('wh/visits', symlink(HIVE, 'web.Visits'))] })],
    ];
    const { changes, catalog } = await exportBatches(batches, {}, style);
    expect((await preview(changes)).catalog).toEqual(catalog);
  });

  test("a view's own lineage is sent, and taken back", async () => {
    const batches = [
      [datasetEvent(table('b', feeding()))],
      [datasetEvent(table('b', { columnLineage: DELETED }), 1)],
    ];
    const shown = async (some) => preview((await exportBatches(some, {}, style)).changes);
    expect(await shown(batches.slice(0, 1))).toMatchObject({
      jobs: [],
      tables: ['a > b'],
      columns: ['a.n > b.n'],
    });
    expect(await shown(batches)).toMatchObject({ tables: [], columns: [] });
  });

  test('edges between jobs, and named checks and metrics, come back as they were', async () => {
    const rules = { quality: { enabled: true, metricsEnabled: true } };
    const lineage = { entries: [{ type: 'JOB', namespace: 'etl', name: 'next', inputs: [{ type: 'JOB' }] }] };
    const inputFacets = {
      dataQualityAssertions: {
        assertions: [{ assertion: 'range', name: 'sane (mostly)', column: 'N (eur)', success: false }],
      },
      dataQualityMetrics: { rowCount: 7, columnMetrics: { n: { nullCount: 2 } } },
    };
    const { whole, catalog } = await exportBatches(
      [[jobEvent({ facets: { lineage }, inputs: [{ ...table('a'), inputFacets }] })]],
      rules,
      style,
    );
    expect([catalog.checks.length, catalog.flows.length]).toEqual([3, 2]);
    expect((await preview(whole, rules)).catalog).toEqual(catalog);
  });
});

test("a Dataform assertion's result is one of each table that it tests", async () => {
  const { pipeline, crawl } = crawling();
  await crawl(
    [relation('a', 'select 1 as n'), assertion('check', 'select n from mart.a', { dependencies: ['a'] })],
    { a: stored(['n']) },
  );
  const batch = batchOf(pipeline);
  const { check } = [...pipeline.subjects.values()].find(({ subject }) => subject.ref.type === 'check')
    .subject.statements[0].content;
  const result = { id: 'r', check, tables: check.assertion.tables, at: 1e15, metric: 1 };
  expect(
    eventsIn({ ...batch, subjects: [], results: [result, { ...result, at: 2e15, isWithdrawn: true }] }),
  ).toMatchObject([
    {
      dataset: {
        name: 'shop-analytics.mart.a',
        facets: { dataQualityAssertions: { assertions: [{ success: false }] } },
      },
    },
  ]);
});

test('a Dataform action that is one query has its SQL', async () => {
  const { pipeline, crawl } = crawling();
  await crawl([relation('a', 'select 1 as n')], { a: stored(['n']) });
  expect(eventsIn(batchOf(pipeline)).flatMap(({ job }) => job?.facets.sql ?? [])).toMatchObject([
    { query: expect.stringContaining('select 1 as n'), dialect: 'bigquery' },
  ]);
});

test('a long history of results is made into events a few at a time, and in order', () => {
  const results = Array.from({ length: 450 }, (_, n) => exportedResult(n, 1, { at: (450 - n) * 1e6 }));
  const turns = [...eventsOf({ subjects: [], results, ends: new Map() }, 'STATIC', PRODUCER)];
  expect(turns.map(({ length }) => length)).toEqual([200, 200, 50]);
  expect(turns.flat().flatMap(({ ids }) => ids)).toEqual(results.map(({ id }) => id).reverse());
});

test('column lineage spells a column as the schema beside it does', async () => {
  const shouting = ['a', 'b'].map((name) => datasetEvent(table(name, schema('N:int')), 1));
  const { whole } = await exportBatches([[copy, ...shouting]]);
  const { facets } = whole.find(({ job }) => job).outputs[0];
  expect(facets.schema.fields).toMatchObject([{ name: 'N' }]);
  expect(Object.entries(facets.columnLineage.fields)).toMatchObject([
    ['N', { inputFields: [{ field: 'N' }] }],
  ]);
});

test('an end is behind until it has heard of the columns that edges name', async () => {
  const { pipeline, send } = crawling();
  await send(copy);
  const { ends: before } = batchOf(pipeline);
  await send(runEvent({ at: 1, outputs: [table('b', columnLineage({ m: [from(table('a'), 'N')] }))] }));
  const { ends, subjects } = batchOf(pipeline);
  const edges = subjects.flatMap((subject) => subject.edges);
  expect(new EndColumns(before).behind(edges)).toMatchObject([{ name: 'shop.public.b' }]);
  expect(new EndColumns(ends).behind(edges)).toEqual([]);
});

test("another producer's DatasetEvent drops nothing, and its `tributary` facet removes no job", async () => {
  const { run, catalog } = localPipeline(CLEANING);
  await run(
    copy,
    datasetEvent(dropped(table('b')), 1),
    runEvent({ at: 1, facets: { tributary: { isRemoved: true } } }),
  );
  expect((await catalog()).entities).toHaveLength(3);
});
