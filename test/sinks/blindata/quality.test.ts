import fc from 'fast-check';
import { expect, test } from 'vitest';
import { collect } from '../../../src/sinks/blindata/client/blindata.js';
import { redelivered } from '../../support/arbitrary-events.js';
import { localPipeline, preview, previewBatches } from '../../support/catalog.js';
import {
  asserted,
  datasetEvent,
  file,
  HIVE,
  minute,
  runEvent,
  schema,
  symlink,
  table,
} from '../../support/events.js';

const QUALITY = { quality: { enabled: true } };
const checking = (outcomes, more = {}) =>
  runEvent({ inputs: [asserted(table('t', schema('id')), outcomes)], ...more });
const summary = ({ checks }) =>
  checks.map(({ name, results }) => [name, ...results.map(({ passed }) => passed)]);

test('assertions become checks tied to their table and column, with a result each', async () => {
  const { catalog, report } = await preview(
    [checking({ 'not_null ID': true, row_count: false }, { at: 3 })],
    QUALITY,
  );
  expect(catalog.checks).toMatchObject([
    { name: 'row_count', target: { name: 't' }, results: [{ at: minute(3), passed: false }] },
    {
      name: 'not_null on id',
      target: { name: 't', field: 'id' },
      results: [{ at: minute(3), passed: true }],
    },
  ]);
  expect(report.objects).toMatchObject({ checks: { created: 2 }, results: { created: 2 } });
});

test('quality is off unless enabled, and START says nothing of it', async () => {
  expect((await preview([checking({ a: true })])).catalog.checks).toEqual([]);
  expect((await preview([checking({ a: true }, { type: 'START' })], QUALITY)).catalog.checks).toEqual([]);
});

test('a run has one result per check: its newest word, and a failure if it says both', async () => {
  const twice = checking({ a: true }, { run: 1, at: 2 });
  twice.inputs.push(asserted(table('t'), { a: false }));
  const { catalog } = await previewBatches(
    [[checking({ a: true }, { run: 1, type: 'RUNNING' })], [twice]],
    QUALITY,
  );
  expect(catalog.checks[0].results).toEqual([{ at: minute(2), passed: false, metric: 1 }]);
});

test('a repeated event adds no result, however many runs ago it was', async () => {
  const events = Array.from({ length: 40 }, (_, at) => checking({ a: at % 2 === 0 }, { at }));
  const { catalog, reports } = await previewBatches([events, events, [events[0]]], QUALITY);
  expect(catalog.checks[0].results).toHaveLength(40);
  expect(reports.map(({ objects }) => objects.results.created)).toEqual([40, 0, 0]);
});

test('named assertions of one kind are separate checks, and Great Expectations is read', async () => {
  const facets = {
    dataQualityAssertions: {
      assertions: ['positive', 'small'].map((name) => ({ assertion: 'expression', name, success: true })),
    },
    greatExpectations_assertions: {
      assertions: [{ expectationType: 'expect_unique', column: 'id', success: false }, { success: 'maybe' }],
    },
  };
  const { catalog, gaps } = await preview([datasetEvent(table('t', facets))], QUALITY);
  expect(summary(catalog)).toEqual([
    ['positive (expression)', true],
    ['small (expression)', true],
    ['expect_unique on id', false],
  ]);
  expect(gaps).toEqual(['INVALID_FACET']);
});

test('with metricsEnabled, counts are recorded and never fail', async () => {
  const events = [
    runEvent({
      inputs: [
        {
          ...table('t'),
          inputFacets: {
            dataQualityMetrics: { rowCount: 120, columnMetrics: { id: { nullCount: 3, min: 0.5 } } },
          },
        },
      ],
    }),
  ];
  expect((await preview(events, QUALITY)).catalog.checks).toEqual([]);
  expect(
    (await preview(events, { quality: { enabled: true, metricsEnabled: true } })).catalog.checks,
  ).toMatchObject([
    { name: 'metric rowCount', results: [{ metric: 120, passed: true }] },
    { name: 'metric nullCount on id', target: { field: 'id' }, results: [{ metric: 3, passed: true }] },
  ]);
});

test('a check on a bare path is tied to the table that the path holds', async () => {
  const batches = [
    [runEvent({ outputs: [file('wh/1', symlink(HIVE, 'db.t'))] })],
    [runEvent({ at: 1, inputs: [asserted(file('wh/1'), { 'unique id': true })] })],
  ];
  expect((await previewBatches(batches, QUALITY)).catalog.checks).toMatchObject([
    { target: { name: 't', field: 'id' } },
  ]);
});

test('results of a table that has no System are a gap', async () => {
  const { gaps } = await preview([checking({ a: true })], {
    ...QUALITY,
    systemPolicies: [{ match: '*', creation: 'NEVER' }],
  });
  expect(gaps).toEqual(['CHECK_TARGET_MISSING', 'FLOW_END_MISSING', 'UNMAPPED_NAMESPACE']);
});

test("people's thresholds and words survive when a check has to be tied again", async () => {
  const { run, blindata } = localPipeline(QUALITY);
  await run(checking({ 'unique id': true }));
  const [check] = await collect(blindata.checks.list());
  await blindata.checks.replace({
    ...check,
    description: 'By a steward',
    warningThreshold: 90,
    physicalFields: [],
  });
  await run(checking({ 'unique id': true }));
  expect(await collect(blindata.checks.list())).toMatchObject([
    { description: 'By a steward', warningThreshold: 90, physicalFields: check.physicalFields },
  ]);
});

test('any order, duplication and batching of events gives the same results', async () => {
  const anEvent = fc
    .tuple(
      fc.nat(4),
      fc.nat(3),
      fc.dictionary(fc.constantFrom('a', 'b id', 'b ID'), fc.boolean()),
      fc.constantFrom('START', 'RUNNING', 'COMPLETE'),
    )
    .map(([run, step, outcomes, type]) => checking(outcomes, { run, at: run * 10 + step, type }));
  const deliveries = fc
    .array(anEvent, { minLength: 1 })
    .chain((events) => fc.tuple(fc.constant(events), redelivered(events)));
  await fc.assert(
    fc.asyncProperty(deliveries, async ([events, batches]) => {
      expect((await previewBatches(batches, QUALITY)).catalog).toEqual(
        (await preview(events, QUALITY)).catalog,
      );
    }),
    { seed: 6, numRuns: 100 },
  );
});

test('two runs of one millisecond give the worse result, in either order', async () => {
  const runs = [true, false].map((success, run) => [checking({ a: success }, { run })]);
  for (const batches of [runs, runs.toReversed()])
    expect(summary((await previewBatches(batches, QUALITY)).catalog)).toEqual([['a', false]]);
});
