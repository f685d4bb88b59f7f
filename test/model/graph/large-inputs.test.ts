/** Work is counted in calls, so that these tests need no clock. */
import { afterEach, expect, test, vi } from 'vitest';
import { EVERY_COLUMN } from '../../../src/model/columns.js';
import { ColumnTree } from '../../../src/model/graph/column-paths.js';
import { ColumnSteps } from '../../../src/model/graph/column-steps.js';
import { LineageGraph } from '../../../src/model/graph/graph.js';
import { findUnused } from '../../../src/model/graph/unused.js';
import { walk } from '../../../src/model/graph/walk.js';

const SIZE = 300;
const names = Array.from({ length: SIZE }, (_, index) => `c${index}`);
const named = (id, type = 'dataset') => ({ id, type, namespace: 'db', name: id, title: id });
const summary = (of, detail = {}, rest = {}) => ({
  named: of,
  ends: [],
  links: [],
  detail: {
    ref: of,
    columns: [],
    claims: [],
    ends: [],
    origins: [{ definition: 'etl' }],
    columnLinks: [],
    ...detail,
  },
  ...rest,
});
const table = (id, columns) => summary(named(id), { columns: columns.map((name) => ({ name })) });

/** In `detail.columnLinks`, the output has the index 1, and the inputs follow it. */
function job(id, inputs, output, detail) {
  const ends = [named(id, 'job'), ...[output, ...inputs].map((name) => named(name))];
  const links = [[0, 1, 0], ...inputs.map((_, index) => [index + 2, 0, 0])];
  return summary(ends[0], { ends: ends.map((end) => end.id), ...detail }, { ends, links });
}

function graphOf(...summaries) {
  const graph = new LineageGraph();
  for (const one of summaries) graph.put(one);
  return graph;
}

const found = (graph, id, direction, column?) => [
  ...walk(graph, { node: graph.nodes.get(id), column }, direction),
];

afterEach(() => vi.restoreAllMocks());

test('the columns of a wide table are not compared with each of its checks', () => {
  const checks = names.map((column) =>
    summary(named(column, 'check'), {}, { tested: { tables: ['wide'], column } }),
  );
  const graph = graphOf(table('wide', names), ...checks);
  const spell = vi.spyOn(ColumnTree.prototype, 'spell');
  expect(found(graph, 'wide', 'down')).toHaveLength(SIZE);
  expect(spell.mock.calls.length).toBeLessThan(10 * SIZE);
});

test('the columns that group the rows of a wide table are followed once', () => {
  const columnLinks = names.map((column) => [2, column, 1, EVERY_COLUMN, 0, ['INDIRECT GROUP_BY'], 1]);
  const graph = graphOf(
    table('raw', names),
    table('wide', names),
    job('distinct', ['raw'], 'wide', { columnLinks }),
  );
  const spell = vi.spyOn(ColumnTree.prototype, 'spell');
  expect(found(graph, 'wide', 'up').filter(({ column }) => column)).toHaveLength(SIZE);
  expect(spell.mock.calls.length).toBeLessThan(10 * SIZE);
});

test("a table's readers are not listed again for each Spark job among them", () => {
  const readers = names.map((name) => job(`${name}.save`, ['raw'], name, { application: name }));
  const graph = graphOf(table('raw', ['id']), ...readers);
  const ownersOf = vi.spyOn(ColumnSteps.prototype, 'ownersOf');
  expect(found(graph, 'raw', 'down', 'id').filter(({ why }) => why)).toHaveLength(SIZE);
  expect(ownersOf.mock.calls.length).toBeLessThan(10);
});

test("a job's links are not read again for each of its inputs", () => {
  const columnLinks = names.map((_, index) => [index + 2, 'id', 1, 'id', 0, []]);
  const inputs = names.map((name) => table(name, ['id', 'note']));
  const graph = graphOf(...inputs, job('union', names, 'all', { columnLinks }));
  const union = graph.nodes.get('union');
  const states = vi.fn().mockReturnValue(union.states);
  Object.defineProperty(union, 'states', { get: states });
  expect([...findUnused(graph).found].flat().filter(({ column }) => column === 'note')).toHaveLength(SIZE);
  expect(states.mock.calls.length).toBeLessThan(10);
});

test('a STRUCT that is copied into many of its own fields has a bounded number of paths', () => {
  const fields = names.slice(0, 20).map((name) => `s.${name}`);
  const columns = ['id', 's', ...fields];
  const columnLinks = [[1, 'id', 1, 's.c0', 0, []], ...fields.map((field) => [1, 's', 1, field, 0, []])];
  const graph = graphOf(table('t', columns), job('merge', ['t'], 't', { columnLinks }));
  const from = vi.spyOn(ColumnSteps.prototype, 'from');
  const reached = found(graph, 't', 'down', 'id').flatMap(({ column }) => column ?? []);
  expect(reached).toEqual(expect.arrayContaining(fields));
  expect(new Set(from.mock.calls.map(([, path]) => path)).size).toBeLessThan(5100);
});
