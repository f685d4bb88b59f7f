/** What Marquez and DataHub need beyond the specification. test/live has the same against a real Marquez. */
import { describe, expect, test } from 'vitest';
import { styleOf } from '../../../src/sinks/openlineage/settings.js';
import { preview } from '../../support/catalog.js';
import { compilation, crawling, full, relation } from '../../support/dataform.js';
import {
  columnLineage,
  datasetEvent,
  DELETED,
  documented,
  file,
  from,
  HIVE,
  jobEvent,
  minute,
  runEvent,
  schema,
  symlink,
  table,
} from '../../support/events.js';
import { batchOf, eventsIn, exportBatches, STYLES } from '../../support/export.js';

const source = table('a', { ...schema('n', 'm:unknown'), ...documented('The source') });
const target = table('b', { ...schema('n:int'), ...columnLineage({ n: [from(source, 'n')] }) });
const copy = (rest) => runEvent({ inputs: [source], outputs: [target], ...rest });

const kindOf = ({ schemaURL, eventType }) => eventType ?? schemaURL.split('/').at(-1);
const ofJob = (events) => events.filter(({ job }) => job?.name === 'load');
const mentionsOf = (events, name) =>
  events
    .flatMap(({ dataset = [], inputs = [], outputs = [] }) => [dataset, inputs, outputs].flat())
    .filter((one) => one.name === name);

test.each([
  [{ url: 'http://marquez:5000' }, 'MIXED'],
  [{ url: 'https://example.com/marquez/api/v1/lineage?key=1' }, 'MIXED'],
  [{ url: 'http://datahub:8080/openapi/openlineage/api/v1/lineage' }, 'RUN'],
  [{ url: 'http://openmetadata:8585/api/v1/openlineage/lineage/' }, 'RUN'],
  [{ url: 'https://example.com/events' }, 'STATIC'],
  [{ url: 'http://marquez:5000', events: 'STATIC' }, 'STATIC'],
  [{ file: 'out.ndjson' }, 'STATIC'],
])('the destination %j gets %s events', (settings, style) => expect(styleOf(settings)).toBe(style));

describe.each(STYLES)('in %s events', (style) => {
  test('every mention of a table has its description and typed fields, and no type is made up', async () => {
    const { whole } = await exportBatches([[copy()]], {}, style);
    const facets = {
      documentation: { description: 'The source' },
      schema: { fields: [{ type: '' }, { type: 'unknown' }] },
    };
    expect(mentionsOf(whole, source.name)).toMatchObject([{ facets }, { facets }]);
    const { fields } = (await preview(whole)).catalog.entities.find(({ name }) => name === 'a');
    expect(Object.fromEntries(fields.map(({ name, type }) => [name, type]))).toEqual({ m: 'unknown' });
    expect(fields).toHaveLength(2);
  });

  test('a deleted facet has its list', async () => {
    const stated = {
      ...schema('n'),
      ...symlink('s3://lake', 'wh/a', 'LOCATION'),
      ownership: { owners: [{ name: 'ann' }] },
      tags: { tags: [{ key: 'tier', value: 'gold' }] },
    };
    const withdrawn = Object.fromEntries(Object.keys(stated).map((name) => [name, DELETED]));
    const { changes } = await exportBatches(
      [[datasetEvent(table('a', stated))], [datasetEvent(table('a', withdrawn), 1)]],
      {},
      style,
    );
    expect(mentionsOf(changes, source.name).at(-1).facets).toMatchObject({
      schema: { ...DELETED, fields: [] },
      symlinks: { ...DELETED, identifiers: [] },
      ownership: { ...DELETED, owners: [] },
      tags: { ...DELETED, tags: [] },
    });
  });

  test('a table has its last write', async () => {
    const outputs = [{ ...target, outputFacets: { outputStatistics: { rowCount: 7 } } }];
    const { whole } = await exportBatches([[copy({ outputs, at: 3 })]], {}, style);
    const [alone, asOutput] = mentionsOf(whole, target.name);
    expect(alone.facets.tributary.lastWrite).toEqual({ at: minute(3), rows: 7 });
    expect(asOutput.outputFacets?.outputStatistics.rowCount).toBe(style === 'STATIC' ? undefined : 7);
  });

  test('a job has its task dependencies, also when the export is read and exported again', async () => {
    const upstream = [{ namespace: 'etl', name: 'extract' }];
    const runFacets = { jobDependencies: { upstream: upstream.map((job) => ({ job })) } };
    const { whole } = await exportBatches([[runEvent({ runFacets })]], {}, style);
    const [{ job }] = (await exportBatches([whole])).whole;
    expect(job.facets.tributary.dependencies).toEqual({ upstream, downstream: [], taskOrder: [] });
  });

  test('two exports of the same last run are read in their order', async () => {
    const batches = ['a', 'c', 'd'].map((name, at) => [jobEvent({ at: at + 1, inputs: [table(name)] })]);
    const { changes } = await exportBatches([[runEvent()], ...batches], {}, style);
    expect((await preview(changes.toReversed())).tables).toEqual(['d > load']);
  });
});

test('a job type that lacks a member stays out of the standard facet', async () => {
  const partial = { processingType: 'BATCH', integration: 'SPARK' };
  const facetsOf = async (jobType) =>
    (await exportBatches([[jobEvent({ facets: { jobType } })]])).whole[0].job.facets;
  expect(await facetsOf({ ...partial, jobType: 'JOB' })).toMatchObject({ jobType: partial });
  expect(await facetsOf(partial)).toEqual({ tributary: expect.objectContaining({ jobType: partial }) });
});

describe('a failed last run', () => {
  const errorMessage = { message: 'Refused: postgres://ann:hunter2@db/shop' };
  const masked = 'Refused: postgres://***@db/shop';
  const events = [
    copy(),
    copy({ run: 'second', type: 'START', at: 10 }),
    copy({ run: 'second', type: 'FAIL', at: 12, runFacets: { errorMessage } }),
  ];

  test.each(['RUN', 'MIXED'])('is the run of the %s events, with all its lineage', async (style) => {
    const sent = ofJob((await exportBatches([events], {}, style)).whole);
    const outputs = [{ facets: { columnLineage: { fields: { n: {} } } } }];
    expect(sent).toMatchObject([
      { eventType: 'START', eventTime: minute(10), outputs },
      { eventType: 'FAIL', eventTime: minute(12), outputs, run: { runId: sent[0].run.runId } },
    ]);
    expect(sent[1].run.facets.errorMessage.message).toBe(masked);
  });

  test('is in a facet of the JobEvent', async () => {
    const [{ job }] = ofJob((await exportBatches([events])).whole);
    const lastRun = { state: 'FAIL', startedAt: minute(10), at: minute(12), error: masked };
    expect(job.facets.tributary.lastRun).toEqual(lastRun);
  });
});

describe('for Marquez', () => {
  const exported = (...batches) => exportBatches(batches, {}, 'MIXED');

  test('a running job also declares its lineage, and ends under the same run id', async () => {
    const { changes } = await exported([copy({ run: 1, type: 'START' })], [copy({ run: 1, at: 5 })]);
    expect(ofJob(changes).map(kindOf)).toEqual(['JobEvent', 'START', 'START', 'COMPLETE']);
    expect(new Set(ofJob(changes).flatMap(({ run }) => run?.runId ?? [])).size).toBe(1);
  });

  test('only a job with lineage is given a run that it never had', async () => {
    const lineage = { entries: [{ type: 'JOB', namespace: 'etl', name: 'load', inputs: [{ type: 'JOB' }] }] };
    const named = await exported([jobEvent({ job: 'first', facets: { lineage } })]);
    expect(ofJob(named.whole).map(kindOf)).toEqual(['JobEvent']);
    expect(ofJob((await exported([jobEvent({ outputs: [target] })])).whole).map(kindOf)).toEqual([
      'COMPLETE',
    ]);
  });

  test('a Dataform action has the last run that its crawl found', async () => {
    const { pipeline, crawl } = crawling({ capabilities: { runMetadata: true } });
    const lastRuns = new Map([[full('a'), { state: 'FAILED', at: Date.parse(minute(5)) * 1000 }]]);
    await crawl([compilation([relation('a', 'select 1 as n')], { lastRuns })]);
    const failed = eventsIn(batchOf(pipeline), 'MIXED').filter(({ eventType }) => eventType === 'FAIL');
    expect(failed).toMatchObject([{ eventTime: minute(5) }]);
  });

  test('each view has a job of its own, and a plain table has none', async () => {
    const { whole } = await exported([
      datasetEvent(target),
      datasetEvent({ ...target, name: 'shop.public.c' }),
    ]);
    expect(whole.map(({ job }) => job?.name.split('.').at(-1)).sort()).toEqual(['b', 'c', undefined]);
  });

  test('a table is never sent with its path as a symlink, and comes before that path', async () => {
    const { whole } = await exported(
      [runEvent({ inputs: [file('wh/visits')] })],
      [runEvent({ job: 'make', at: 1, outputs: [file('wh/visits', symlink(HIVE, 'web.visits'))] })],
    );
    expect(mentionsOf(whole, 'web.visits').filter(({ facets }) => facets.symlinks)).toEqual([]);
    const names = whole.flatMap(({ dataset }) => dataset?.name ?? []);
    expect(names[names.indexOf('wh/visits') - 1]).toBe('web.visits');
  });
});
