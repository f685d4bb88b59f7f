import { describe, expect, test } from 'vitest';
import { LocalPipeline } from '../../src/app/preview/pipeline.js';
import { subjectId } from '../../src/model/ref.js';
import { statement } from '../../src/model/statement.js';
import { producerOf } from '../../src/model/export-mark.js';
import { codesIn, definitionOf, preview, previewBatches, task } from '../support/catalog.js';
import { compilation, crawling, moveClock, relation } from '../support/dataform.js';
import {
  bytesOf,
  CLEANING,
  datasetEvent,
  DAY,
  jobEvent,
  runEvent,
  snapshot,
  table,
} from '../support/events.js';

const names = (count, stem = 'job') => Array.from({ length: count }, (_, index) => `${stem}${index}`);
const runs = (jobs, more = {}) => jobs.map((job) => runEvent({ job, outputs: [table(job)], ...more }));
const BY_SNAPSHOT = { snapshotMode: 'BATCH_SNAPSHOT' };
const counts = ({ removals, heldRemovals }) => ({ removed: removals.length, held: heldRemovals.length });

describe('a wrong clock', () => {
  const inThreeYears = Date.now() + 3 * 365 * 86_400_000;

  test('is rejected even if the record has the same time', async () => {
    const definition = definitionOf();
    const event = { ...runEvent(), eventTime: new Date(inThreeYears).toISOString() };
    const sent = { bytes: bytesOf(event), sentAt: inThreeYears, origin: 'a test' };
    expect(codesIn(await new LocalPipeline([definition]).run(definition, [sent], task))).toEqual([
      'FUTURE_EVENT',
    ]);
  });

  test('that is in the catalog already makes nothing stale, and hides nothing that is', async () => {
    const definition = definitionOf();
    const pipeline = new LocalPipeline([definition]);
    const send = (events) =>
      pipeline.run(
        definition,
        events.map((one) => ({ bytes: bytesOf(one), sentAt: Date.now(), origin: '' })),
        task,
      );
    const ref = { type: 'job', namespace: 'etl', name: 'ahead' };
    const said = statement(
      { kind: 'description', definition: 'etl', attributes: {} },
      { at: inThreeYears * 1000 },
    );
    pipeline.subjects.set(subjectId(ref), { subject: { ref, statements: [said] } });

    expect((await send(runs(['a', 'b']))).removals).toEqual([]);
    expect((await send(runs(['b'], { at: 100 * DAY }))).removals).toMatchObject([{ ref: { name: 'a' } }]);
  });
});

describe('a busy producer', () => {
  const rules = { ...CLEANING, allowedJobNamespaces: ['*'] };

  test("makes only its own jobs and tables stale, and not a silent one's", async () => {
    const first = [
      runEvent({ namespace: 'silent', job: 'yearly', inputs: [table('shared')], outputs: [table('report')] }),
      runEvent({ job: 'old', inputs: [table('shared')], outputs: [table('own')] }),
      datasetEvent(table('declared')),
    ];
    expect(await previewBatches([first, runs(['busy'], { at: 100 * DAY })], rules)).toMatchObject({
      jobs: ['busy', 'yearly'],
      datasets: ['busy', 'declared', 'report', 'shared'],
    });
  });

  test('of DatasetEvents makes its own datasets stale, and no job', async () => {
    const first = [datasetEvent(table('old')), ...runs(['load'])];
    expect(await previewBatches([first, [datasetEvent(table('new'), 100 * DAY)]], rules)).toMatchObject({
      jobs: ['load'],
      datasets: ['load', 'new'],
    });
  });
});

describe('with no stated cap', () => {
  test.each([
    ['ten of eleven', 11, 10, false],
    ['half', 24, 12, false],
    ['eleven of twelve', 12, 11, true],
    ['over half', 25, 13, true],
    ['a hundred', 210, 100, false],
    ['over a hundred', 210, 101, true],
  ])('a snapshot that lacks %s', async (_, had, lacks, isHeld) => {
    const batches = [snapshot(0, ...names(had)), snapshot(1, ...names(had - lacks))];
    const { report, jobs } = await previewBatches(batches, BY_SNAPSHOT);
    expect(counts(report)).toEqual(isHeld ? { removed: 0, held: lacks } : { removed: lacks, held: 0 });
    expect(jobs).toHaveLength(isHeld ? had : had - lacks);
  });

  test('one late event does not make all other jobs stale', async () => {
    const { report } = await previewBatches([runs(names(30)), runs(['late'], { at: 100 * DAY })]);
    expect(report.gaps).toMatchObject([
      { message: '30 removals are held back; that is over half of the 31 jobs' },
    ]);
  });

  test("another producer's larger snapshot is held, also when it comes again", async () => {
    const other = (at) => snapshot(at, ...names(40, 'other'));
    const { reports } = await previewBatches([snapshot(0, ...names(12)), other(1), other(2)], BY_SNAPSHOT);
    expect(reports.map(({ heldRemovals }) => heldRemovals.length)).toEqual([0, 12, 12]);
  });
});

test('a stated cap is the only one', async () => {
  const batches = [snapshot(0, ...names(12)), snapshot(1, 'job0')];
  const { jobs } = await previewBatches(batches, { ...BY_SNAPSHOT, cleanup: { maxRemovalsPerRun: 100 } });
  expect(jobs).toEqual(['job0']);
});

test('a snapshot of only ignored jobs removes nothing', async () => {
  const batches = [snapshot(0, 'a'), snapshot(1, 'noise')];
  expect(await previewBatches(batches, { ...BY_SNAPSHOT, ignoredJobs: ['noise'] })).toMatchObject({
    jobs: ['a'],
    gaps: ['REMOVAL_LIMIT_EXCEEDED'],
  });
});

test('the jobs that an export calls removed are reported, and come under the cap', async () => {
  const removed = (jobs) =>
    jobs.map((job) => ({
      ...jobEvent({ job, at: 1, facets: { tributary: { isRemoved: true } } }),
      producer: producerOf('1', 'elsewhere'),
    }));
  const few = await preview([...runs(names(20)), ...removed(names(3))]);
  expect([counts(few.report), few.jobs.length]).toEqual([{ removed: 3, held: 0 }, 17]);
  const many = await preview([...runs(names(20)), ...removed(names(20))]);
  expect([counts(many.report), many.tables.length]).toEqual([{ removed: 0, held: 20 }, 20]);
});

describe('a crawl', () => {
  const actions = (count, stem = 'table') =>
    names(count, stem).map((name) => relation(name, 'SELECT 1 AS id'));
  const local = (some) => {
    const one = compilation(some);
    return [{ ...one, environment: { ...one.environment, location: 'local' } }];
  };

  test.each([
    ['is empty', actions(1), [], 'the input is empty'],
    ['is cut', actions(14), actions(2), 'over half of the 14 actions'],
    ['is of another, larger project', actions(14), actions(30, 'other'), '--repository'],
    ['is of another, small project', actions(2), actions(2, 'other'), '--repository'],
  ])('of a graph that %s takes no flow away, however often it comes', async (_, first, second, why) => {
    const { crawl } = crawling();
    const before = await crawl(local(first));
    for (const { report, catalog } of [await crawl(local(second)), await crawl(local(second))]) {
      expect(report.gaps).toMatchObject([
        { code: 'REMOVAL_LIMIT_EXCEEDED', message: expect.stringContaining(why) },
      ]);
      expect(catalog.flows).toEqual(expect.arrayContaining(before.catalog.flows));
    }
  });

  test('is measured by environment, and an empty one removes nothing', async () => {
    const { crawl } = crawling();
    const withSmall = (count) => [
      compilation(actions(40)),
      compilation(actions(count, 'small'), { repository: 'small' }),
    ];
    await crawl(withSmall(12));
    expect(counts((await crawl(withSmall(1))).report)).toEqual({ removed: 0, held: 11 });
    expect(counts((await crawl(withSmall(3))).report)).toEqual({ removed: 9, held: 0 });
    expect(counts((await crawl(withSmall(0))).report)).toEqual({ removed: 0, held: 3 });
  });

  test('that finds no repository cleans nothing up', async () => {
    const { crawl } = crawling({
      cleanupOptions: { daysFromLastUpdate: 1, physicalEntitiesDeletionEnabled: true },
    });
    await crawl(actions(2));
    moveClock(2);
    expect(counts((await crawl([], {}, { compilations: [] })).report)).toEqual({ removed: 0, held: 2 });
  });

  test('goes by its stated cap', async () => {
    const { crawl } = crawling({ cleanup: { maxRemovalsPerRun: 12 } });
    await crawl(actions(14));
    expect(counts((await crawl(actions(1))).report)).toEqual({ removed: 0, held: 13 });
    expect(counts((await crawl(actions(2))).report)).toEqual({ removed: 12, held: 0 });
  });
});

test('what an export has not sent again is not stale, since it sends only changes', async () => {
  const exported = (job, at) => ({
    ...jobEvent({ job, at, outputs: [table(job)] }),
    producer: producerOf('1', 'elsewhere'),
  });
  expect(await previewBatches([[exported('old', 0)], [exported('new', 100 * DAY)]], CLEANING)).toMatchObject({
    jobs: ['new', 'old'],
    datasets: ['new', 'old'],
  });
});
