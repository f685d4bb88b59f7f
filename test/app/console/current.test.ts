import { describe, expect, test } from 'vitest';
import {
  CLEANING,
  columnLineage,
  datasetEvent,
  dropped,
  from,
  minute,
  runEvent,
  schema,
  table,
} from '../../support/events.js';
import { consoleOf } from './support.js';

const micros = (at) => Date.parse(minute(at)) * 1000;
const copy = (input, output, rest?) =>
  runEvent({
    job: `to_${output}`,
    inputs: [table(input)],
    outputs: [
      {
        ...table(output, {
          ...schema('n', 'm'),
          ...columnLineage({ n: [from(table(input), 'n')], m: [from(table(input), 'm')] }),
        }),
        outputFacets: { outputStatistics: { rowCount: rest?.rows } },
      },
    ],
    ...rest,
  });
const CHAIN = [copy('a', 'b'), copy('b', 'c')];

test('a job has its last run, and a table its last write, which a failed run does not move', async () => {
  const errorMessage = { message: 'Refused: postgres://ann:hunter2@db/shop' };
  const { ask, idOf, graph } = await consoleOf([
    [copy('a', 'b', { rows: 7 }), copy('b', 'c')],
    [
      copy('a', 'b', { run: 1, type: 'START', at: 10 }),
      copy('a', 'b', { run: 1, type: 'FAIL', at: 12, rows: 1, runFacets: { errorMessage } }),
    ],
  ]);
  const lastOf = (title) => ask('lastActivity', { id: idOf(title) });
  expect(await lastOf('to_b')).toEqual({
    lastRun: {
      state: 'FAIL',
      startedAt: micros(10),
      at: micros(12),
      error: 'Refused: postgres://***@db/shop',
    },
    failingSince: micros(12),
  });
  expect(await lastOf('b')).toEqual({ lastWrite: { at: micros(0), rows: 7 } });
  expect(await lastOf('a')).toEqual({});
  expect(ask('overview').failing).toMatchObject({ items: [{ name: 'to_b' }], total: 1 });
  expect(graph('b').nodes.filter(({ isFailing }) => isFailing)).toMatchObject([{ name: 'to_b' }]);
});

describe.each([
  ['forbids', {}],
  ['allows', CLEANING],
])('where policy %s deleting', (_, rules) => {
  const drop = [runEvent({ job: 'tidy', at: 1, outputs: [dropped(table('b'))] })];

  test('a dropped table is gone from every answer, and has no lineage', async () => {
    const { ask, idOf, graph, whereabouts } = await consoleOf([CHAIN, drop], rules);
    expect(await whereabouts('b')).toMatchObject({ outcome: 'gone' });
    expect(ask('catalog', { q: 'public.b' }).items).toMatchObject([{ title: 'b', isGone: true }]);
    expect(ask('overview')).toMatchObject({ tables: 2, edges: 2 });
    expect(graph('b', { open: 'all' }).arrows).toEqual([]);
    expect(graph('a', { open: 'all' }).arrows).toEqual(['a > to_b']);
    expect(graph('c', { column: 'n' }).arrows).toEqual([]);
    expect((await ask('trace', { id: idOf('to_c') })).total).toBe(0);
  });

  test('a table that comes back has its lineage again', async () => {
    const { ask, graph } = await consoleOf([CHAIN, drop, [copy('a', 'b', { at: 2 })]], rules);
    expect(ask('catalog', { q: 'public.b' }).items[0].isGone).toBeUndefined();
    expect(graph('c', { column: 'n' }).arrows).toContain('a.n > b.n');
  });

  test('a dropped column is listed as gone, and no trace passes through it', async () => {
    const { ask, idOf, graph } = await consoleOf([CHAIN, [datasetEvent(table('b', schema('n')), 1)]], rules);
    expect(ask('columns', { id: idOf('b') }).items).toEqual([{ name: 'n' }, { name: 'm', isGone: true }]);
    expect(graph('c', { column: 'm' }).arrows).toEqual([]);
    expect(graph('b', { open: 'all' }).columnEdges.map(({ toColumn }) => toColumn)).toEqual(['n', 'n']);
  });
});

test('a job lists its task dependencies, and links those that the catalog has', async () => {
  const link = (name) => ({ job: { namespace: 'etl', name } });
  const jobDependencies = { upstream: [link('to_b')], downstream: [link('publish')] };
  const { ask, idOf } = await consoleOf([
    [copy('a', 'b'), copy('b', 'c', { runFacets: { jobDependencies } })],
  ]);
  const own = { name: 'to_c', id: idOf('to_c') };
  expect(ask('dependencies', { id: own.id }).items).toEqual([
    { first: { name: 'to_b', id: idOf('to_b') }, next: own },
    { first: own, next: { name: 'publish' } },
  ]);
  expect((await ask('subject', { id: idOf('to_b') })).hasDependencies).toBe(false);
});
