/** What changed in a table, and when. */
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { LocalPipeline } from '../../src/app/preview/pipeline.js';
import { viewUnder } from '../../src/engine/view.js';
import { TURNS_REMEMBERED } from '../../src/model/history/remember.js';
import { aRun, redelivered } from '../support/arbitrary-events.js';
import { definitionOf, plain, task } from '../support/catalog.js';
import {
  bytesOf,
  changed,
  columnLineage,
  datasetEvent,
  DAY,
  dropped,
  file,
  from,
  HIVE,
  jobEvent,
  renamed,
  runEvent,
  schema,
  symlink,
  table,
  under,
} from '../support/events.js';
import {
  definition,
  historyIn,
  linesOf,
  minuteOf,
  oneByOne,
  shortName,
  subjectsAfter,
  tableIn,
} from '../support/table-history.js';

const range = (count, start = 0) => Array.from({ length: count }, (_, index) => start + index);
const orders = (...columns) => table('orders', schema(...columns));
const rewrite = (at, columns, more = {}) =>
  runEvent({ at, outputs: [table('orders', { ...schema(...columns), ...changed('OVERWRITE') })], ...more });
const append = (at, columns, more = {}) => runEvent({ at, outputs: [orders(...columns)], ...more });
const read = (at, columns, job = 'report') => runEvent({ at, job, inputs: [orders(...columns)] });
const BEGINNING = ['0 TABLE_ADDED by load', '0 WRITER_ADDED by load'];

/** The events one by one, and all at once in reverse, must give the same history. */
function changesOf(events, name = 'orders') {
  const all = events.flat(2);
  const history = historyIn(subjectsAfter(oneByOne(all)), name);
  expect(historyIn(subjectsAfter([all.toReversed()]), name)).toEqual(history);
  return linesOf(history);
}

describe('columns', () => {
  test('A, B, A is two changes, however often each is repeated', () => {
    const events = range(60).map((at) => append(at, at >= 20 && at < 40 ? ['id', 'b'] : ['id', 'a']));
    expect(changesOf(events)).toEqual([
      ...BEGINNING,
      '20 COLUMN_REMOVED a by load',
      '20 COLUMN_ADDED b by load',
      '40 COLUMN_REMOVED b by load',
      '40 COLUMN_ADDED a by load',
    ]);
  });

  test('a failed run changes nothing, even if it also completes', () => {
    const events = [
      rewrite(0, ['id', 'a']),
      rewrite(1, ['b'], { type: 'START', run: 'r1', inputs: [table('other')] }),
      runEvent({ at: 2, type: 'FAIL', run: 'r1' }),
      rewrite(3, ['id'], { run: 'r2' }),
      runEvent({ at: 4, type: 'FAIL', run: 'r2' }),
      range(30, 5).map((at) => rewrite(at, ['id'])),
    ];
    expect(changesOf(events)).toEqual([...BEGINNING, '5 COLUMN_REMOVED a by load']);
  });

  test('nor do more such runs than a job remembers', () => {
    const events = range(20).map((day) => [
      rewrite(day * DAY, ['id']),
      rewrite(day * DAY + 1, ['broken'], { run: `bad ${day}` }),
      runEvent({ at: day * DAY + 2, type: 'FAIL', run: `bad ${day}` }),
    ]);
    expect(linesOf(historyIn(subjectsAfter([events.flat()]), 'orders'))).toEqual(BEGINNING);
  });

  const thereAndBack = (n) => ({
    ...schema('id', ...(n >= 6 && n < 12 ? [] : ['a'])),
    ...changed('OVERWRITE'),
  });
  test.each([
    [
      'under a parent that lasts',
      0,
      (n) => runEvent({ at: n, outputs: [table('orders', thereAndBack(n))], ...under('session') }),
    ],
    [
      'through a path',
      0,
      (n) =>
        runEvent({
          at: n,
          outputs: [file('wh/orders', { ...thereAndBack(n), ...(n === 0 && symlink(HIVE, 'db.orders')) })],
        }),
    ],
    [
      'by a rename into place',
      1,
      (n) => [
        runEvent({ at: 2 * n, outputs: [table('next', thereAndBack(n))] }),
        runEvent({ at: 2 * n + 1, job: 'swap', outputs: [renamed(table('next'), table('orders'))] }),
      ],
    ],
  ])('a column goes and returns %s', (_, isSwapped, eventsOf) => {
    const events = range(18).flatMap(eventsOf);
    for (const batches of [[events], oneByOne(events)]) {
      const lines = linesOf(historyIn(subjectsAfter(batches), 'orders')).filter((line) =>
        line.includes('COLUMN'),
      );
      expect(lines).toEqual(
        isSwapped
          ? ['13 COLUMN_REMOVED a by swap', '25 COLUMN_ADDED a by swap']
          : ['6 COLUMN_REMOVED a by load', '12 COLUMN_ADDED a by load'],
      );
    }
  });

  test('a reader of a few columns removes none, and its own words for types change none', () => {
    const events = range(20).map((n) => [
      append(2 * n, ['id:long', 'total:decimal']),
      read(2 * n + 1, ['id:NUMBER']),
    ]);
    expect(changesOf(events)).toEqual([...BEGINNING, '1 READER_ADDED by report']);
  });

  test('a type changes with a writer, but not with its spelling', () => {
    const events = [
      append(0, ['id:int']),
      append(1, ['id:INTEGER']),
      append(2, ['id:string'], { job: 'alter' }),
      range(10, 3).map((at) => append(at, ['id:int'])),
    ];
    expect(changesOf(events).filter((line) => line.includes('COLUMN'))).toEqual([
      '2 COLUMN_TYPE_CHANGED id int>string by alter',
      '3 COLUMN_TYPE_CHANGED id string>int by load',
    ]);
  });

  test('a rewrite that repeats itself takes away what another job has added', () => {
    const events = [range(30).map((n) => rewrite(2 * n, ['id'])), append(21, ['id', 'x'], { job: 'alter' })];
    expect(changesOf(events.flat().sort(byTime)).filter((line) => line.includes('COLUMN'))).toEqual([
      '21 COLUMN_ADDED x by alter',
      '22 COLUMN_REMOVED x by load',
    ]);
  });

  test('a schema that only the START gives counts once the run completes', () => {
    const events = range(60).map((n) => [
      append(2 * n, n >= 20 && n < 40 ? ['id'] : ['id', 'a'], { type: 'START', run: n }),
      runEvent({ at: 2 * n + 1, run: n }),
    ]);
    expect(changesOf(events).filter((line) => line.includes('COLUMN'))).toEqual([
      '40 COLUMN_REMOVED a by load',
      '80 COLUMN_ADDED a by load',
    ]);
  });

  test('the first schema of a table that was known by name adds no columns one by one', () => {
    const events = [runEvent({ outputs: [table('orders')] }), datasetEvent(orders('id', 'a'), 1)];
    expect(changesOf(events)).toEqual([...BEGINNING, '1 SCHEMA_ADDED']);
  });

  test('DatasetEvents change columns in no job’s name', () => {
    const events = range(9).map((at) =>
      datasetEvent(at >= 3 && at < 6 ? orders('id') : orders('id', 'a'), at),
    );
    expect(changesOf(events)).toEqual(['0 TABLE_ADDED', '3 COLUMN_REMOVED a', '6 COLUMN_ADDED a']);
  });
});

const byTime = (a, b) => a.eventTime.localeCompare(b.eventTime);

describe('lineage', () => {
  const copy = (at, source, column) =>
    runEvent({
      at,
      inputs: [table(source)],
      outputs: [
        table('orders', {
          ...columnLineage({ total: [from(table(source), column)] }),
          ...changed('OVERWRITE'),
        }),
      ],
    });
  const feed = (at, sources, more = {}) =>
    runEvent({ at, inputs: sources.map((name) => table(name)), outputs: [table('orders')], ...more });

  test('a rewrite changes the sources of a table and its columns, and the readers of those', () => {
    const events = [copy(0, 'a', 'net'), copy(1, 'a', 'gross'), copy(2, 'b', 'gross')];
    expect(changesOf(events)).toEqual([
      ...BEGINNING,
      '0 SOURCE_ADDED a by load',
      '1 COLUMN_SOURCE_REMOVED total a.net by load',
      '1 COLUMN_SOURCE_ADDED total a.gross by load',
      '2 SOURCE_REMOVED a by load',
      '2 SOURCE_ADDED b by load',
      '2 COLUMN_SOURCE_REMOVED total a.gross by load',
      '2 COLUMN_SOURCE_ADDED total b.gross by load',
    ]);
    expect(changesOf(events, 'a').at(-1)).toBe('2 READER_REMOVED by load');
  });

  test('a source that stops goes with the first run that lacked it, once it is outdated', () => {
    const daily = (days) =>
      range(days).map((day) => feed(day * DAY, day >= 30 && day < 60 ? ['a'] : ['a', 'b']));
    const later = (days) => changesOf(daily(days)).slice(4);
    expect(later(32)).toEqual([]);
    expect(later(40)).toEqual([`${30 * DAY} SOURCE_REMOVED b by load`]);
    expect(later(90)).toEqual([`${30 * DAY} SOURCE_REMOVED b by load`, `${60 * DAY} SOURCE_ADDED b by load`]);
  });

  test('a source stays while another job states it', () => {
    const declare = (at, job, inputs) => jobEvent({ at, job, inputs, outputs: [table('orders')] });
    const events = [
      declare(0, 'load', [table('a')]),
      declare(1, 'fix', [table('a')]),
      declare(2, 'load', []),
      declare(3, 'fix', []),
    ];
    expect(changesOf(events).filter((line) => line.includes('SOURCE'))).toEqual([
      '0 SOURCE_ADDED a by load',
      '3 SOURCE_REMOVED a by fix',
    ]);
  });

  test('the runs under one parent are one run', () => {
    const task = (at, source, parent) => rewrite(at, ['id'], { inputs: [table(source)], ...under(parent) });
    const events = range(40).map((n) => [task(2 * n, 'a', `dag ${n}`), task(2 * n + 1, 'b', `dag ${n}`)]);
    expect(changesOf(events).filter((line) => !/^[01] /.test(line))).toEqual([]);
  });

  test('a job that is removed stays in the history of its tables', async () => {
    const snapshot = (at, ...jobs) => jobs.map((job) => read(at, ['id'], job));
    const batches = [snapshot(0, 'stays', 'goes'), snapshot(5, 'stays'), snapshot(9, 'stays')];
    const snapshots = definitionOf({ snapshotMode: 'BATCH_SNAPSHOT', cleanup: { staleJobDays: 9999 } });
    const pipeline = new LocalPipeline([snapshots]);
    for (const batch of batches)
      await pipeline.run(
        snapshots,
        batch.map((event) => ({ bytes: bytesOf(event), sentAt: Date.now() })),
        task,
      );
    expect(linesOf(historyIn(pipeline.subjects, 'orders')).filter((line) => line.includes('READER'))).toEqual(
      ['0 READER_ADDED by goes', '0 READER_ADDED by stays', '5 READER_REMOVED by goes'],
    );
  });
});

describe('the table itself', () => {
  test('is dropped, and comes back with other columns', () => {
    const events = [
      range(5).map((at) => append(at, ['id', 'a'])),
      runEvent({ at: 5, job: 'clean', outputs: [dropped(table('orders'))] }),
      range(20, 6).map((at) => append(at, ['id'])),
    ];
    expect(changesOf(events)).toEqual([
      ...BEGINNING,
      '5 TABLE_DROPPED by clean',
      '6 TABLE_ADDED by load',
      '6 COLUMN_REMOVED a by load',
    ]);
  });

  test('is renamed, under both names', () => {
    const events = [
      append(0, ['id']),
      runEvent({ at: 5, job: 'move', outputs: [renamed(table('orders'), table('sales'))] }),
    ];
    const line = '5 TABLE_RENAMED shop.public.orders>shop.public.sales by move';
    expect(changesOf(events)).toEqual(['0 TABLE_ADDED by load', line]);
    expect(changesOf(events, 'sales')).toContain(line);
  });
});

describe('bounds', () => {
  const changing = (count) => range(count).map((at) => rewrite(at, ['id', `metric_${at}`]));

  test('the latest changes are kept, and the history says where it begins', () => {
    const lines = changesOf(changing(45));
    const history = historyIn(subjectsAfter([changing(45)]), 'orders');
    const until = 44 - TURNS_REMEMBERED;
    expect(history.forgotten.map(({ of, until: at }) => [of.type, minuteOf(at)])).toEqual([
      ['dataset', until],
    ]);
    expect(lines.filter((line) => !line.includes('WRITER'))).toEqual(
      range(TURNS_REMEMBERED, until + 1).flatMap((at) => [
        `${at} COLUMN_REMOVED metric_${at - 1} by load`,
        `${at} COLUMN_ADDED metric_${at} by load`,
      ]),
    );
  });

  test('a run that repeats the last leaves the past as it is', () => {
    const run = (n) => [
      append(2 * n, ['id', n < 5 ? 'a' : 'b'], { type: 'START', run: n }),
      append(2 * n + 1, ['id', n < 5 ? 'a' : 'b'], { run: n }),
    ];
    const pastAfter = (events) => plain(tableIn(subjectsAfter(oneByOne(events)), 'orders').past);
    const events = range(40).flatMap(run);
    expect(pastAfter(events.slice(0, -1))).toEqual(pastAfter(events.slice(0, 14)));
  });

  test('many readers push out no change', () => {
    const readers = range(40, 2).map((at) => read(at, ['id'], `report_${at}`));
    const lines = changesOf([rewrite(0, ['id', 'a']), rewrite(1, ['id']), readers]);
    expect(lines.slice(0, 3)).toEqual([...BEGINNING, '1 COLUMN_REMOVED a by load']);
    expect(lines).toHaveLength(43);
  });

  test('what was stored with no past shows no change, and its history begins with its last event', () => {
    const events = range(40).map((at) => rewrite(at, ['id', at < 9 ? 'a' : at < 35 ? 'b' : 'c']));
    const subjects = subjectsAfter([events.slice(0, 30)]);
    for (const { subject } of subjects.values()) delete subject.past;
    expect(historyIn(subjects, 'orders').changes).toEqual([]);

    const history = historyIn(subjectsAfter([events.slice(30)], subjects), 'orders');
    expect(minuteOf(history.since)).toBe(29);
    expect(linesOf(history)).toEqual(['35 COLUMN_REMOVED b by load', '35 COLUMN_ADDED c by load']);
  });
});

test('the history lists the differences between good runs, however the events are batched', () => {
  const version = fc.record({
    columns: fc.subarray(['a', 'b', 'c']),
    type: fc.constantFrom('int', 'string'),
    sources: fc.subarray(['x', 'y', 'z']),
  });
  const stretch = fc.record({ version, runs: fc.constantFrom(1, 2, 5, 19), failed: fc.option(version) });
  const scenario = fc.array(stretch, { minLength: 1, maxLength: 10 });

  fc.assert(
    fc.property(scenario, fc.infiniteStream(fc.nat(30)), (stretches, numbers) => {
      const events = [];
      const expected = [];
      const send = (type, run, { columns, type: idType, sources }) =>
        events.push(
          rewrite(events.length, [`id:${idType}`, ...columns], {
            type,
            run,
            inputs: sources.map((name) => table(name)),
          }),
        );
      let last;
      for (const { version: next, runs, failed } of stretches) {
        const at = events.length + 1;
        const note = (change, names, others = []) =>
          expected.push(
            ...names
              .filter((name) => !others.includes(name))
              .map((name) => `${at} ${change} ${name} by load`),
          );
        if (!last) expected.push(`${at} TABLE_ADDED by load`, `${at} WRITER_ADDED by load`);
        else {
          note('COLUMN_REMOVED', last.columns, next.columns);
          note('COLUMN_ADDED', next.columns, last.columns);
          note('COLUMN_TYPE_CHANGED', last.type === next.type ? [] : [`id ${last.type}>${next.type}`]);
          note('SOURCE_REMOVED', last.sources, next.sources);
        }
        note('SOURCE_ADDED', next.sources, last?.sources);
        for (const run of range(runs, at).map((n) => `${at} ${n}`)) {
          send('START', run, next);
          send('COMPLETE', run, next);
          events.push(read(events.length, ['id']));
        }
        if (!last) expected.push('2 READER_ADDED by report');
        for (const type of failed ? ['START', 'FAIL'] : []) send(type, `failed ${at}`, failed);
        last = next;
      }

      const batches = [];
      for (const rest = [...events]; rest.length > 0;) batches.push(rest.splice(0, 1 + numbers.next().value));
      const shuffled = events.map((event) => [numbers.next().value, event]).sort(([a], [b]) => a - b);
      for (const sent of [[...batches, batches[0]], [shuffled.map(([, event]) => event)]])
        expect(linesOf(historyIn(subjectsAfter(sent), 'orders'))).toEqual(expected);
    }),
    { seed: 17, numRuns: 12 },
  );
});

test('any order of runs that fail, rewrite, drop and rename gives one history, which ends in what is current', () => {
  const deliveries = fc
    .array(aRun, { minLength: 2, maxLength: 10, size: 'max' })
    .map((runs) => runs.flat())
    .chain((events) => fc.tuple(fc.constant(events), redelivered(events)));
  fc.assert(
    fc.property(deliveries, ([events, batches]) => {
      const [atOnce, jumbled] = [subjectsAfter([events]), subjectsAfter(batches)];
      const edges = [...atOnce.values()].flatMap(({ subject }) => viewUnder(subject, [definition]).edges);
      for (const name of ['a', 'b', 'c', 'd'].filter((one) => tableIn(atOnce, one))) {
        const history = historyIn(atOnce, name);
        expect(linesOf(historyIn(jumbled, name))).toEqual(linesOf(history));

        const newest = (kind, matches) =>
          history.changes.find((one) => one.change.startsWith(kind) && matches(one));
        const columns = viewUnder(tableIn(atOnce, name), [definition]).entity?.columns.map((one) => one.name);
        for (const column of ['id', 'n', 'day']) {
          const last = newest('COLUMN_', ({ field, source }) => field === column && !source);
          if (last && columns && !newest('TABLE_', () => true).change.match(/DROPPED|RENAMED/))
            expect(columns.includes(column)).toBe(last.change === 'COLUMN_ADDED');
        }
        for (const job of ['load', 'ship']) {
          const writes = edges.some(({ from, to }) => from.name === job && shortName(to) === name);
          expect(newest('WRITER_', (one) => one.job.name === job)?.change === 'WRITER_ADDED').toBe(writes);
        }
      }
    }),
    { seed: Number(process.env.SEED ?? 17), numRuns: 25 * Number(process.env.RUNS ?? 1) },
  );
});
