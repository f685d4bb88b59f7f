/** The rules of what is current, each in the order of its events and in the reverse order. */
import { describe, expect, test } from 'vitest';
import { localPipeline, previewBatches } from '../support/catalog.js';
import {
  changed,
  columnLineage,
  datasetEvent,
  DAY,
  dropped,
  file,
  from,
  jobEvent,
  renamed,
  runEvent,
  schema,
  symlink,
  table,
  HIVE,
  dataset,
  under,
} from '../support/events.js';

const [a, b, c, x, y] = ['a', 'b', 'c', 'x', 'y'].map((name) => table(name));
const range = (count) => Array.from({ length: count }, (_, index) => index);
const STREAMING = { jobType: { processingType: 'STREAMING' } };
const DBT = { jobType: { integration: 'DBT', jobType: 'MODEL' } };

/** One batch per event in order, and one batch in reverse, must show the same. Jobs never go stale here. */
async function current(events, rules = {}) {
  const all = { processLayer: false, cleanup: { staleJobDays: 9999 }, ...rules };
  const flat = events.flat(2);
  const look = ({ tables, columns, datasets, fieldsOf }) => ({
    tables,
    columns,
    fields: Object.fromEntries(datasets.map((name) => [name, fieldsOf(name)])),
  });
  const inOrder = await previewBatches(
    events.map((some) => [some].flat(2)),
    all,
  );
  expect(look(await previewBatches([flat.toReversed()], all))).toEqual(look(inOrder));
  return { ...look(inOrder), gone: inOrder.gone };
}

/** A run that copies one column, and so rewrites its output unless `change` is null. */
const copy = (at, source, target, column, { change = 'OVERWRITE', ...more } = {}) =>
  runEvent({
    at,
    inputs: [table(source, schema(column))],
    outputs: [
      table(target, {
        ...schema(column),
        ...columnLineage({ [column]: [from(table(source), column)] }),
        ...(change && changed(change)),
      }),
    ],
    ...more,
  });
const append = (at, inputs, more = {}) => runEvent({ at, inputs, outputs: [x], ...more });
const daily = (days, inputs, more) => days.map((day) => append(day * DAY, inputs, more));

describe('a failed run', () => {
  const good = copy(0, 'a', 'x', 'id');
  const unchanged = { tables: ['a > x'], columns: ['a.id > x.id'], fields: { a: ['id'], x: ['id'] } };
  const failing = (at, types, column = 'oops', source = 'b') =>
    types.map((type) =>
      type.endsWith('bare')
        ? runEvent({ at, type: type.split(' ')[0] })
        : copy(at, source, 'x', column, { type }),
    );

  test.each([
    [['START', 'FAIL']],
    [['START', 'ABORT bare']],
    [['START', 'FAIL', 'COMPLETE']],
    [['COMPLETE', 'FAIL bare']],
  ])('changes nothing when it sends %j', async (types) => {
    for (const lineageReplacement of ['AUTO', 'NONE', 'ON_COMPLETE'])
      expect(await current([good, ...failing(5, types)], { lineageReplacement })).toMatchObject(unchanged);
  });

  test.each([
    ['other lineage', ['START', 'FAIL bare'], 'oops', 'b'],
    ['other lineage and a COMPLETE', ['START', 'FAIL', 'COMPLETE'], 'oops', 'b'],
    ['the same lineage and a COMPLETE', ['START', 'FAIL', 'COMPLETE'], 'id', 'a'],
  ])('changes nothing in 100 runs with %s', async (_, types, column, source) => {
    const earlier = [copy(-9, 'c', 'x', 'old'), failing(-5, types, 'early', 'c')];
    const { fields, ...lineage } = await current([
      ...earlier,
      copy(DAY, 'a', 'x', 'id'),
      range(100).map((hour) => failing(2 * DAY + hour * 60, types, column, source)),
    ]);
    expect([lineage.tables, lineage.columns, fields.x]).toEqual([['a > x'], ['a.id > x.id'], ['id']]);
  });

  test('leaves the inputs that only the START of the last good run named', async () => {
    const run = (at, end) => [
      runEvent({ at, type: 'START', inputs: [a] }),
      runEvent({ at, type: end, outputs: end === 'COMPLETE' ? [x] : [] }),
    ];
    const events = range(40).map((day) => run(day * DAY, day < 10 ? 'COMPLETE' : 'FAIL'));
    expect((await current(events)).tables).toEqual(['a > x']);
  });

  test('leaves no table behind, however often its job completes afterwards', async () => {
    const failed = range(4).map((index) => failing(1 + index, ['START', 'FAIL bare']));
    const mended = range(20).map((index) => copy(10 + index, 'a', 'x', 'id'));
    expect((await current([good, failed, mended])).fields).toEqual(unchanged.fields);
  });

  test('is mended by a retry under the same parent', async () => {
    const retried = [
      copy(5, 'b', 'x', 'new', { type: 'FAIL', ...under('night') }),
      copy(6, 'b', 'x', 'new', under('night')),
    ];
    expect(await current([good, ...retried])).toMatchObject({ tables: ['b > x'], fields: { x: ['new'] } });
  });

  test('of a mapped task keeps its lineage of the night before', async () => {
    const task = (at, source, night, type) => copy(at, source, 'x', 'id', { type, ...under(night) });
    const events = [
      task(0, 'a', 'one'),
      task(1, 'b', 'one'),
      task(5, 'a', 'two'),
      task(6, 'b', 'two', 'FAIL'),
    ];
    expect((await current(events)).tables).toEqual(['a > x', 'b > x']);
  });

  test('gives the lineage of a job that has never completed, until it does', async () => {
    const first = failing(-5, ['START', 'FAIL']);
    expect((await current(first)).tables).toEqual(['b > x']);
    expect(await current([first, copy(0, 'a', 'x', 'id', { change: null })])).toMatchObject(unchanged);
  });

  test('of a stream keeps its lineage and columns', async () => {
    const stream = [
      copy(5, 'b', 'y', 'n', { type: 'START', facets: STREAMING }),
      runEvent({ at: 6, run: 5, type: 'FAIL' }),
    ];
    expect((await current([good, ...stream])).columns).toEqual(['a.id > x.id', 'b.n > y.n']);
  });

  test('drops and renames nothing', async () => {
    const tidy = (at, outputs) => [
      runEvent({ job: 'tidy', at, outputs }),
      runEvent({ job: 'tidy', at, type: 'FAIL' }),
    ];
    expect(await current([good, [tidy(5, [dropped(a)]), tidy(6, [renamed(x, y)])]])).toMatchObject(unchanged);
  });

  test('that looks for a dropped table does not bring it back', async () => {
    const drop = runEvent({ job: 'tidy', at: 2, outputs: [dropped(a)] });
    const { fields, tables } = await current([good, drop, failing(5, ['START', 'FAIL'], 'id', 'a')]);
    expect([Object.keys(fields), tables]).toEqual([['x'], []]);
  });
});

test('a run that has not ended adds, and removes nothing', async () => {
  expect(await current([copy(0, 'a', 'x', 'id'), copy(5, 'b', 'x', 'new', { type: 'START' })])).toMatchObject(
    {
      tables: ['a > x', 'b > x'],
      fields: { x: ['id', 'new'] },
    },
  );
});

describe('a rewrite', () => {
  test.each(['CREATE', 'OVERWRITE', 'TRUNCATE'])('by %s replaces lineage and columns', async (change) => {
    expect(await current([copy(0, 'a', 'x', 'id'), copy(5, 'b', 'x', 'new', { change })])).toMatchObject({
      tables: ['b > x'],
      columns: ['b.new > x.new'],
      fields: { x: ['new'] },
      gone: ['x.id'],
    });
  });

  test('counts if only the START tells of it', async () => {
    const run = (at, source, column) => [
      copy(at, source, 'x', column, { type: 'START' }),
      runEvent({ at: at + 1, run: at }),
    ];
    expect(await current([...run(0, 'a', 'id'), ...run(5, 'b', 'new')])).toMatchObject({
      tables: ['b > x'],
      fields: { x: ['new'] },
    });
  });

  test('is what every dbt node does', async () => {
    expect(
      (await current([append(0, [a], { facets: DBT }), append(5, [b], { facets: DBT })])).tables,
    ).toEqual(['b > x']);
  });

  test('leaves the lineage into other outputs, and that of other jobs', async () => {
    const both = runEvent({
      inputs: [a, c],
      outputs: [copy(0, 'a', 'x', 'id'), copy(0, 'c', 'y', 'id')].flatMap(({ outputs }) => outputs),
    });
    const events = [both, append(1, [a], { job: 'other' }), copy(5, 'b', 'x', 'id')];
    expect((await current(events, { processLayer: true })).tables).toEqual([
      'a > other',
      'b > load',
      'c > load',
      'load > x',
      'load > y',
      'other > x',
    ]);
  });

  test.each([
    [
      'a sibling under the same parent',
      [copy(0, 'a', 'x', 'id', under('dag')), copy(5, 'b', 'x', 'id', under('dag'))],
      {},
    ],
    [
      'a run with an extraction error',
      [
        copy(0, 'a', 'x', 'id'),
        copy(5, 'b', 'x', 'id', { runFacets: { extractionError: { failedTasks: 1 } } }),
      ],
      {},
    ],
    [
      'any run under NONE',
      [copy(0, 'a', 'x', 'id'), copy(5, 'b', 'x', 'id')],
      { lineageReplacement: 'NONE' },
    ],
    [
      'one partition',
      [a, b].map((input, at) =>
        runEvent({ at, inputs: [input], outputs: [file(`x/country=${at}`, changed('OVERWRITE'))] }),
      ),
      {},
    ],
  ])('replaces nothing as %s', async (_, events, rules) => {
    expect((await current(events, rules)).tables).toEqual(['a > x', 'b > x']);
  });
});

describe('a link', () => {
  const hasB = async (...events) => (await current(events)).tables.includes('b > x');

  test('goes after three runs and three days, and no sooner', async () => {
    const before = daily([0, 1], [a, b]);
    expect(await hasB(before, daily([2, 3, 4], [a]))).toBe(false);
    expect(await hasB(before, daily([2, 9], [a]))).toBe(true);
    expect(await hasB(before, daily([2, 2.5, 3, 3.5], [a]))).toBe(true);
  });

  test('that recurs gets three times its longest gap, in whichever statements it was', async () => {
    const others = (days) =>
      daily(
        range(days).map((day) => day + 0.5),
        [a],
      );
    const weekly = [append(0, [a, b]), append(7 * DAY, [b, c])];
    expect(await hasB(weekly, others(27))).toBe(true);
    expect(await hasB(weekly, others(29))).toBe(false);
  });

  test('remembers a gap from before its latest runs', async () => {
    const hourly = range(40).map((hour) => append(30 * DAY + hour * 60, [a, b]));
    expect(await hasB(daily([0, 1, 2], [a, b]), hourly, daily([40, 50, 60], [a]))).toBe(true);
    expect(await hasB(daily([0, 1, 2], [a, b]), hourly, daily([40, 50, 120], [a]))).toBe(false);
  });

  test('is not lacked by runs that fail, have not ended, or name nothing', async () => {
    const later = [
      daily([2, 3, 4], [a], { type: 'FAIL' }),
      daily([5, 6, 7], [a], { type: 'START' }),
      daily([8, 9, 10], [], { outputs: [] }),
    ];
    expect(await hasB(daily([0], [b]), later)).toBe(true);
  });

  test('is lacked once by the runs under one parent, however many they are', async () => {
    const night = (day) => range(20).map((index) => append(day * DAY + index, [a], under(`night ${day}`)));
    expect(await hasB(daily([0], [b]), night(5), night(6))).toBe(true);
    expect(await hasB(daily([0], [b]), night(5), night(6), night(7))).toBe(false);
  });

  test('between columns goes like any other, and a JobEvent is a sighting too', async () => {
    const feeding = (column) => [table('x', columnLineage({ n: [from(a, column)] }))];
    const later = daily([1, 2, 3], [a], { outputs: feeding('new') });
    expect((await current([jobEvent({ outputs: feeding('old') }), later])).columns).toEqual(['a.new > x.n']);
  });

  test('between two tables goes though both are still used', async () => {
    const crossed = range(4).flatMap((day) => [
      append((day + 1) * DAY, [b]),
      append((day + 1) * DAY + 1, [a], { outputs: [y] }),
    ]);
    expect((await current([append(0, [a]), crossed])).tables).toEqual(['a > y', 'b > x']);
  });
});

describe('a column', () => {
  const writes = (at, columns, more = {}, job = 'load') =>
    runEvent({ job, at, outputs: [table('x', { ...schema(...columns), ...more })] });
  const reads = (at, columns, job = 'report') =>
    runEvent({ job, at, inputs: [table('x', schema(...columns))] });
  const naming = (at, column) =>
    runEvent({ job: 'report', at, outputs: [table('y', columnLineage({ n: [from(x, column)] }))] });
  const rewrite = changed('OVERWRITE');

  test.each([
    ['stays when a reader lists fewer', [writes(0, ['id', 'n']), reads(1, ['n'])], ['id', 'n']],
    ['stays when its writer reads fewer', [writes(0, ['id', 'n']), reads(1, ['n'], 'load')], ['id', 'n']],
    ['goes when its only job lists it no more', [writes(0, ['id', 'n']), writes(1, ['id'])], ['id']],
    [
      'stays while another job lists it',
      [writes(0, ['id', 'n']), reads(1, ['n']), writes(2, ['id'])],
      ['id', 'n'],
    ],
    ['goes with a later rewrite by any job', [reads(0, ['id', 'n']), writes(2, ['id'], rewrite)], ['id']],
    [
      'goes with a later DatasetEvent',
      [reads(0, ['id', 'n']), datasetEvent(table('x', schema('id')), 2)],
      ['id'],
    ],
    ['returns when it is listed after a rewrite', [writes(0, ['id'], rewrite), reads(1, ['n'])], ['id', 'n']],
    ['that only lineage names is there', [writes(0, ['id'], rewrite), naming(1, 'n')], ['id', 'n']],
    ['that only lineage named goes with a rewrite', [naming(0, 'n'), writes(1, ['id'], rewrite)], ['id']],
    [
      'that lineage named goes when its writer drops it',
      [writes(0, ['id', 'n']), naming(1, 'n'), writes(2, ['id'])],
      ['id'],
    ],
    [
      'of a dropped table is not one of the next',
      [reads(0, ['n']), runEvent({ at: 1, outputs: [dropped(x)] }), writes(2, ['id'])],
      ['id'],
    ],
    [
      'that dbt has not documented stays',
      [
        reads(0, ['id', 'n']),
        { ...writes(1, ['id']), job: { namespace: 'etl', name: 'model', facets: DBT } },
      ],
      ['id', 'n'],
    ],
    [
      'that only the START of a run lists goes',
      [
        { ...writes(0, ['id', 'n']), eventType: 'START' },
        { ...writes(1, ['id']), run: { runId: 'run-0' } },
      ],
      ['id'],
    ],
  ])('%s', async (_, events, expected) => {
    expect((await current(events)).fields.x).toEqual(expected);
  });

  test('stays while a sibling under the same parent lists it', async () => {
    const task = (at, column, night) =>
      runEvent({ at, inputs: [table('x', schema(column))], ...under(night) });
    const events = [task(0, 'old', 'one'), task(5, 'id', 'two'), task(6, 'n', 'two')];
    expect((await current(events)).fields.x.sort()).toEqual(['id', 'n']);
  });

  test('is not removed by a run that goes on while another completes', async () => {
    const open = { ...writes(1, ['n'], rewrite), eventType: 'START' };
    expect(
      (await current([writes(0, ['id'], rewrite), open, runEvent({ at: 2, inputs: [x] })])).fields.x,
    ).toEqual(['id', 'n']);
  });

  test('goes with the stale job that listed it, once another writes the table', async () => {
    const batches = [[writes(0, ['id', 'old'], {}, 'former')], [writes(DAY, ['id'])]];
    expect((await previewBatches(batches)).fieldsOf('x')).toEqual(['id', 'old']);
    expect((await previewBatches([...batches, [writes(100 * DAY, ['id'])]])).fieldsOf('x')).toEqual(['id']);
  });

  test('that dbt has not documented is known from its lineage, and goes with that', async () => {
    const model = (at, column) =>
      runEvent({
        at,
        facets: DBT,
        outputs: [table('x', { ...schema('id'), ...columnLineage({ [column]: [from(a, 'n')] }) })],
      });
    expect(await current([model(0, 'old'), model(1, 'new')])).toMatchObject({
      columns: ['a.n > x.new'],
      fields: { x: ['id', 'new'] },
    });
  });

  test('keeps its place while a reader and a writer take turns', async () => {
    const turns = [writes(0, ['id', 'n']), reads(1, ['n']), writes(2, ['id', 'n']), reads(3, ['n'])];
    const { reports } = await previewBatches(turns.map((event) => [event]));
    expect(reports.slice(2).map(({ objects }) => objects.entities.updated)).toEqual([0, 0]);
  });
});

describe('a rename', () => {
  const rename = (at, before, after) =>
    runEvent({ job: `rename ${before}`, at, outputs: [renamed(table(before), table(after))] });

  test('moves the columns and the lineage, through any number of names', async () => {
    const events = [
      copy(0, 'a', 'first', 'id'),
      copy(1, 'first', 'y', 'id', { job: 'report' }),
      rename(2, 'first', 'second'),
      rename(3, 'second', 'x'),
    ];
    expect(await current(events)).toMatchObject({
      tables: ['a > x', 'x > y'],
      columns: ['a.id > x.id', 'x.id > y.id'],
      fields: { a: ['id'], x: ['id'], y: ['id'] },
    });
  });

  test('or a DROP that only the START tells of counts once the run completes', async () => {
    const start = runEvent({ job: 'tidy', at: 1, type: 'START', outputs: [dropped(a), renamed(x, y)] });
    const [before, complete] = [
      [copy(0, 'a', 'x', 'id'), append(0, [b], { job: 'more' })],
      runEvent({ job: 'tidy', at: 2, run: 1 }),
    ];
    expect((await current([before, start])).tables).toEqual(['a > x', 'b > x']);
    const { tables, fields } = await current([before, start, complete]);
    expect([tables, fields]).toEqual([['b > y'], { b: [], y: ['id'] }]);
  });

  test('of a path moves the table that the path holds', async () => {
    const events = [
      runEvent({ inputs: [a], outputs: [file('wh/t1', { ...symlink(HIVE, 's.before'), ...schema('id') })] }),
      runEvent({
        job: 'rename',
        at: 1,
        outputs: [renamed(file('wh/t1'), file('wh/t2', symlink(HIVE, 's.after')))],
      }),
    ];
    const { tables, fields } = await current(events);
    expect([tables, fields]).toEqual([['a > after'], { a: [], after: ['id'] }]);
  });

  test('there and back leaves all as it was', async () => {
    const { tables, fields } = await current([
      copy(0, 'a', 'x', 'id'),
      rename(1, 'x', 'y'),
      rename(2, 'y', 'x'),
    ]);
    expect([tables, fields]).toEqual([['a > x'], { a: ['id'], x: ['id'] }]);
  });

  test('leaves the old name to a new table', async () => {
    const events = [copy(0, 'a', 'x', 'id'), rename(1, 'x', 'backup'), copy(2, 'b', 'x', 'new')];
    expect(await current(events)).toMatchObject({
      columns: ['a.id > backup.id', 'b.new > x.new'],
      fields: { backup: ['id'], x: ['new'] },
    });
  });

  test('into place replaces the table, whose readers stay', async () => {
    const night = (at, source, column) => [
      copy(at, source, 'next', column, { change: 'CREATE' }),
      rename(at + 1, 'x', 'old'),
      rename(at + 2, 'next', 'x'),
      runEvent({ job: 'tidy', at: at + 3, outputs: [dropped(table('old'))] }),
    ];
    const report = runEvent({ job: 'report', at: 9, inputs: [table('x', schema('id'))], outputs: [y] });
    const { tables, fields } = await current([night(0, 'a', 'id'), report, night(DAY, 'b', 'new')]);
    expect([tables, Object.keys(fields), fields.x]).toEqual([
      ['b > x', 'x > y'],
      ['a', 'b', 'x', 'y'],
      ['new'],
    ]);
  });

  test('takes along the lineage that names only the path of the table', async () => {
    const [before, after] = ['s.before', 's.after'].map((name) => dataset(HIVE, name));
    const events = [
      runEvent({ job: 'create', outputs: [file('wh/t1', symlink(HIVE, 's.before'))] }),
      runEvent({ job: 'rename', at: 1, outputs: [renamed(before, after)] }),
      runEvent({ at: 2, inputs: [a], outputs: [file('wh/t1')] }),
    ];
    const { tables, fields } = await current(events);
    expect([tables, Object.keys(fields)]).toEqual([['a > after'], ['a', 'after']]);
  });
});

test("a type keeps its writer's spelling while a reader spells it otherwise, and follows a real change", async () => {
  const pipeline = localPipeline();
  const write = (at) => runEvent({ at, job: 'load', outputs: [table('a', schema('id:int4'))] });
  const read = (at, type) => runEvent({ at, job: 'report', inputs: [table('a', schema(`id:${type}`))] });
  const types = [];
  for (const event of [write(0), read(1, 'integer'), write(2), read(3, 'integer'), read(4, 'long')]) {
    await pipeline.run(event);
    types.push((await pipeline.catalog()).entities.find(({ name }) => name === 'a').fields[0].type);
  }
  expect(types).toEqual(['int4', 'int4', 'int4', 'int4', 'long']);
});
