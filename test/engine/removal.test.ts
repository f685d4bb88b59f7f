import { describe, expect, test } from 'vitest';
import { LocalPipeline } from '../../src/app/preview/pipeline.js';
import { collect } from '../../src/sinks/blindata/client/blindata.js';
import { readCatalog } from '../../src/sinks/blindata/read-catalog.js';
import { definitionOf, localPipeline, namesIn, previewBatches, task } from '../support/catalog.js';
import {
  bytesOf,
  CLEANING,
  columnLineage,
  datasetEvent,
  DAY,
  DB,
  documented,
  dropped,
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
} from '../support/events.js';
import { crawl, forNamespace } from '../support/tenant.js';

describe('a snapshot', () => {
  const first = snapshot(0, 'a', 'b');

  test('removes the jobs that it lacks, with their routines, flows and files', async () => {
    const withSql = jobEvent({ job: 'c', facets: { sql: { query: 'select 1' } } });
    const { report, catalog, ...names } = await previewBatches(
      [[...first, withSql], snapshot(10, 'a')],
      SNAPSHOTS,
    );
    expect(names).toMatchObject({
      jobs: ['a'],
      datasets: ['a.csv', 'orders'],
      tables: ['a > a.csv', 'orders > a'],
    });
    expect(catalog.routines).toEqual([]);
    expect(report).toMatchObject({
      status: 'SUCCESS',
      objects: { entities: { removed: 3 }, routines: { removed: 1 } },
    });
    expect(report.removals.map(({ ref, reason }) => `${ref.name} ${reason}`)).toEqual(
      ['out/b.csv', 'b', 'c'].map((name) => `${name} MISSING_FROM_SNAPSHOT`),
    );
  });

  test.each([
    ['has a rejected event', [[...snapshot(10, 'a'), 'broken']], SNAPSHOTS, 'SNAPSHOT_NOT_APPLIED'],
    [
      'is older than the last',
      [snapshot(20, 'a', 'b').with(1, first[1]), snapshot(10, 'a')],
      SNAPSHOTS,
      'SNAPSHOT_NOT_APPLIED',
    ],
    [
      'would pass the cap',
      [snapshot(10, 'a')],
      { ...SNAPSHOTS, cleanup: { maxRemovalsPerRun: 1 } },
      'REMOVAL_LIMIT_EXCEEDED',
    ],
    [
      'has cleanup switched off',
      [snapshot(10, 'a')],
      { ...SNAPSHOTS, cleanup: { enabled: false } },
      undefined,
    ],
    [
      'is sent to an INCREMENTAL definition',
      [snapshot(10, 'a')],
      { ...SNAPSHOTS, snapshotMode: 'NONE' },
      undefined,
    ],
    [
      'repeats a job with its old time',
      [snapshot(100 * DAY, 'a', 'b').with(1, first[1])],
      SNAPSHOTS,
      undefined,
    ],
  ])('removes nothing if it %s', async (_, later, rules, code) => {
    const { jobs, datasets, gaps } = await previewBatches([first, ...later], rules);
    expect({ jobs, datasets }).toEqual({ jobs: ['a', 'b'], datasets: ['a.csv', 'b.csv', 'orders'] });
    expect(gaps.at(-1)).toBe(code);
  });

  test('with an unreadable dataset still shows which jobs are gone, but not which datasets', async () => {
    const second = [jobEvent({ at: 10, job: 'a', outputs: 'oops' })];
    expect(await previewBatches([first, second], SNAPSHOTS)).toMatchObject({
      jobs: ['a'],
      datasets: ['a.csv', 'b.csv', 'orders'],
    });
  });

  test('may remove as many as the cap', async () => {
    expect(
      (await previewBatches([first, snapshot(10, 'a')], { ...SNAPSHOTS, cleanup: { maxRemovalsPerRun: 2 } }))
        .jobs,
    ).toEqual(['a']);
  });

  test('keeps the files of a System whose CUTOFF was downgraded', async () => {
    const rules = { ...SNAPSHOTS, allowedJobNamespaces: ['etl*'] };
    expect(await previewBatches([first, snapshot(10, 'a')], rules)).toMatchObject({
      jobs: ['a'],
      datasets: ['a.csv', 'b.csv', 'orders'],
    });
  });

  test('keeps a table that it names only by its path', async () => {
    const rules = { snapshotMode: 'BATCH_SNAPSHOT', systemPolicies: [{ match: '*', cleanupMode: 'CUTOFF' }] };
    const batches = [
      [jobEvent({ outputs: [file('wh/1', symlink(HIVE, 'db.t'))] })],
      [jobEvent({ at: 5, outputs: [file('wh/1')] }), jobEvent({ at: 10, job: 'other' })],
    ];
    expect((await previewBatches(batches, rules)).datasets).toEqual(['t']);
  });

  test('is undone by a newer event and not by an older one', async () => {
    const removed = [first, snapshot(10, 'a')];
    expect((await previewBatches([...removed, first], SNAPSHOTS)).jobs).toEqual(['a']);
    expect((await previewBatches([...removed, snapshot(20, 'a', 'b')], SNAPSHOTS)).catalog).toEqual(
      (await previewBatches([first], SNAPSHOTS)).catalog,
    );
  });
});

describe('staleness', () => {
  const old = runEvent({ job: 'old', inputs: [table('old_input')], outputs: [file('old_output')] });
  const rules = { cleanup: { staleJobDays: 10 }, systemPolicies: [{ match: 's3://*', cleanupMode: 'DAYS' }] };

  test("is measured against its namespace's newest event, and spares Systems that are not cleaned", async () => {
    expect(await previewBatches([[old], [runEvent({ job: 'new', at: 10 * DAY + 1 })]], rules)).toMatchObject({
      jobs: ['new'],
      datasets: ['old_input'],
      tables: [],
    });
    expect((await previewBatches([[old], [runEvent({ job: 'new', at: 10 * DAY })]], rules)).jobs).toEqual([
      'new',
      'old',
    ]);
  });

  test('removes nothing after a batch with a rejected event', async () => {
    expect(
      (await previewBatches([[old], [runEvent({ job: 'new', at: 20 * DAY }), 'broken']], rules)).jobs,
    ).toEqual(['new', 'old']);
  });

  test('without the process layer takes the flows of a job', async () => {
    const batches = [
      [runEvent({ job: 'old', inputs: [table('a')], outputs: [table('b')] })],
      [runEvent({ at: 100 * DAY })],
    ];
    expect(await previewBatches(batches, { processLayer: false })).toMatchObject({
      datasets: ['a', 'b'],
      tables: [],
    });
  });
});

describe('a dropped table', () => {
  const load = runEvent({
    inputs: [table('a')],
    outputs: [table('t', columnLineage({ n: [from(table('a'), 'n')] }))],
  });
  const drop = (more = {}) => runEvent({ job: 'tidy', at: 10, outputs: [dropped(table('t'))], ...more });

  test('goes with its flows, and they return with it', async () => {
    expect(await previewBatches([[load], [drop()]], CLEANING)).toMatchObject({
      datasets: ['a'],
      tables: ['a > load'],
      columns: [],
      gaps: [],
    });
    const again = await previewBatches([[load], [drop()], [datasetEvent(table('t'), 20)]], CLEANING);
    expect(again).toMatchObject({ tables: ['a > load', 'load > t'], columns: ['a.n > t.n'] });
  });

  test('goes also when the DROP arrives first', async () => {
    expect((await previewBatches([[drop()], [load]], CLEANING)).datasets).toEqual(['a']);
  });

  test.each([
    ['the run has only started', [drop({ type: 'START' })], CLEANING],
    ['the run failed', [drop({ type: 'FAIL' })], CLEANING],
    ['it is created again', [drop(), runEvent({ job: 'make', at: 11, outputs: [table('t')] })], CLEANING],
    ['the batch has a rejected event', [drop(), 'broken'], CLEANING],
    ['cleanup is switched off', [drop()], { cleanup: { enabled: false } }],
  ])('stays if %s', async (_, batch, rules) => {
    expect(await previewBatches([[load], batch], rules)).toMatchObject({
      datasets: ['a', 't'],
      columns: ['a.n > t.n'],
    });
  });

  test('stays after a batch with a rejected event, until a whole batch drops it again', async () => {
    const batches = [[load], [drop(), 'broken'], [runEvent({ job: 'other', at: 2 * DAY })]];
    expect((await previewBatches(batches, CLEANING)).datasets).toEqual(['a', 't']);
    expect((await previewBatches([...batches, [drop()]], CLEANING)).datasets).toEqual(['a']);
  });

  test('goes also if the same event reads it, but not if it writes it', async () => {
    expect((await previewBatches([[load], [drop({ inputs: [table('t')] })]], CLEANING)).datasets).toEqual([
      'a',
    ]);
    expect(
      (await previewBatches([[load], [drop({ outputs: [dropped(table('t')), table('t')] })]], CLEANING))
        .datasets,
    ).toEqual(['a', 't']);
  });

  test('returns with the columns of its new schema only', async () => {
    const { fieldsOf, columns } = await previewBatches(
      [[load], [drop()], [datasetEvent(table('t', schema('z')), 20)]],
      CLEANING,
    );
    expect([fieldsOf('t'), columns]).toEqual([['z'], []]);
  });

  test('is only the table that its path holds now, and the path revives no other', async () => {
    const holds = (name, at) => [runEvent({ at, outputs: [file('wh/1', symlink(HIVE, name))] })];
    const byPath = [holds('db.old', 0), holds('db.new', 1), [drop({ outputs: [dropped(file('wh/1'))] })]];
    expect((await previewBatches(byPath, CLEANING)).datasets).toEqual(['old']);
    const dropOld = [drop({ outputs: [dropped({ namespace: HIVE, name: 'db.old' })] })];
    const readPath = [runEvent({ at: 30, inputs: [file('wh/1')] })];
    expect(
      (await previewBatches([holds('db.old', 0), dropOld, holds('db.new', 20), readPath], CLEANING)).datasets,
    ).toEqual(['new']);
  });

  test('may be named by its path', async () => {
    const batches = [
      [runEvent({ outputs: [file('wh/1', symlink(HIVE, 'db.t'))] })],
      [drop({ outputs: [dropped(file('wh/1'))] })],
    ];
    expect((await previewBatches(batches, CLEANING)).datasets).toEqual([]);
  });

  test('may be the old name of a RENAME', async () => {
    const renamed = table('u', {
      lifecycleStateChange: { lifecycleStateChange: 'RENAME', previousIdentifier: table('t') },
    });
    expect((await previewBatches([[load], [drop({ outputs: [renamed] })]], CLEANING)).datasets).toEqual([
      'a',
      'u',
    ]);
  });

  test('that a crawler created is left as the crawler had it', async () => {
    const { run, blindata, catalog } = localPipeline(CLEANING);
    await crawl(blindata, forNamespace('Shop', DB), { 'public.t': { physicalFields: [{ name: 'id' }] } });
    const crawled = namesIn(await catalog()).entity('t');
    await run(load, datasetEvent(table('t', documented('By the event'))));
    await run(drop());
    expect(namesIn(await catalog()).entity('t')).toEqual(crawled);
  });

  test.each([
    [false, ['t']],
    [true, []],
  ])(
    'that a person documented, with replaceUserDocumentation %s, leaves %j marked',
    async (replaceUserDocumentation, gone) => {
      const { run, blindata, catalog } = localPipeline({
        systemPolicies: [{ match: '*', cleanupMode: 'DAYS', replaceUserDocumentation }],
      });
      await run(load);
      const [stored] = await collect(blindata.entities.list({ name: 't' }));
      await blindata.entities.replace({ ...stored, description: 'By a steward' });
      await run(drop());
      const names = namesIn(await catalog());
      expect(names).toMatchObject({ datasets: ['a'], gone });
      expect(names.entity('t')?.properties['tributary.stale']).toBe(
        replaceUserDocumentation ? undefined : 'true',
      );
    },
  );

  test('stays until every definition that claims it has let go', async () => {
    const definitions = ['one', 'two'].map((name) =>
      definitionOf({ ...CLEANING, allowedJobNamespaces: [name] }, name),
    );
    const pipeline = new LocalPipeline(definitions);
    const datasetsAfter = async (definition, event) => {
      await pipeline.run(
        definition,
        [
          {
            bytes: bytesOf({ ...event, job: { ...event.job, namespace: definition.name } }),
            sentAt: Date.now(),
            origin: '',
          },
        ],
        task,
      );
      return namesIn(await readCatalog(pipeline.blindata)).datasets;
    };
    for (const definition of definitions) await datasetsAfter(definition, load);
    expect(await datasetsAfter(definitions[0], drop())).toEqual(['a', 't']);
    expect(await datasetsAfter(definitions[1], drop())).toEqual(['a']);
  });
});

describe('a column missing from a newer schema', () => {
  const use = runEvent({
    outputs: [table('x', columnLineage({ n: [from(table('t'), 'old'), from(table('t'), 'unlisted')] }))],
  });
  const listing = (at, ...columns) => [datasetEvent(table('t', schema(...columns)), at)];
  const start = [[use], listing(0, 'id', 'old')];

  test('goes with its flows where the System is cleaned, and both return with it', async () => {
    const gone = await previewBatches([...start, listing(1, 'id')], CLEANING);
    expect([gone.fieldsOf('t'), gone.columns, gone.gaps]).toEqual([['id'], [], []]);
    expect(
      (await previewBatches([...start, listing(1, 'id'), listing(2, 'id', 'old')], CLEANING)).columns,
    ).toContain('t.old > x.n');
  });

  test('is marked under cleanupMode NONE', async () => {
    expect((await previewBatches([...start, listing(1, 'id')])).gone).toEqual(['t.old', 't.unlisted']);
  });

  test.each([
    ['if the schema is empty', listing(1), CLEANING],
    ['if a field of the schema is malformed', listing(1, 'id', { name: 7 }), CLEANING],
    ['if the schema is no newer', listing(0, 'id'), CLEANING],
  ])('stays %s', async (_, later, rules) => {
    expect((await previewBatches([...start, later], rules)).fieldsOf('t')).toContain('old');
  });
});
