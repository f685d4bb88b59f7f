/**
 * Finds all that is upstream or downstream, breadth first. The walks are generators, so the first page of an answer
 * costs no more in a large catalog than in a small one.
 */
import { getOrAdd, groupBy } from '../collections.js';
import { EVERY_COLUMN } from '../columns.js';
import { PathIndex } from './column-paths.js';
import { type ColumnStep, ColumnSteps, isCondition } from './column-steps.js';
import { byName, farEnd, type LineageGraph, linksOf, type Node } from './graph.js';
import type { Direction } from './summary.js';
import { type UnknownLineage, unknownLineageAt } from './unknown-lineage.js';

/** A table or a job, or one column of a table. */
export interface Start {
  node: Node;
  column?: string;
}

/** A table, a column, a job or a check that a walk has found. */
export interface Reached extends Start {
  /** How many jobs or views lie on its path. A job has the depth of what it makes. */
  depth: number;
  /** INDIRECT if every path to it goes through a use in a filter, a join, a grouping or an ordering. */
  kind: 'DIRECT' | 'INDIRECT';
  /** What comes before it on its path. Absent on a start. */
  from?: Reached;
  /** The job that makes the step from there. */
  job?: Node;
}

export type Found = Reached | UnknownLineage;

export function isReached(found: Found): found is Reached {
  return 'depth' in found;
}

/** From a column, its lineage. From a table or a job, first the tables, jobs and checks, and then the columns. */
export function* walk(graph: LineageGraph, start: Start, direction: Direction): Generator<Found, void> {
  if (start.column !== undefined) return yield* walkColumns(graph, [start], direction);
  yield* walkTables(graph, start.node, direction);
  if (start.node.type === 'job') return;
  for (const found of walkColumns(graph, [start], direction))
    if (isReached(found) ? found.column !== undefined : found.node.type !== 'check') yield found;
}

/** The tables, jobs and checks that table links lead to. */
export function* walkTables(graph: LineageGraph, start: Node, direction: Direction): Generator<Reached> {
  const seen = new Set([start]);
  const isNew = (node: Node): boolean => !seen.has(node) && seen.add(node).has(node);
  const next = (node: Node): Node[] =>
    linksOf(node, direction)
      .map((link) => farEnd(link, direction))
      .sort(byName);

  const queue: Reached[] = [{ node: start, depth: 0, kind: 'DIRECT' }];
  for (const from of queue) {
    const step = { depth: from.depth + 1, kind: 'DIRECT', from } as const;
    if (direction === 'down')
      for (const node of graph.checksOf(from.node).toSorted(byName)) if (isNew(node)) yield { node, ...step };
    for (const node of next(from.node)) {
      if (!isNew(node)) continue;
      const job = from.node.type === 'job' && node.type === 'dataset' ? from.node : undefined;
      const made =
        node.type === 'job' ? next(node).filter((one) => one.type === 'dataset' && isNew(one)) : [];
      for (const reached of [
        { node, job, ...step },
        ...made.map((one) => ({ node: one, job: node, ...step })),
      ]) {
        queue.push(reached);
        yield reached;
      }
    }
  }
}

export interface WalkOptions {
  /** Follows only the edges that reveal a value: direct ones, and conditions. */
  valuesOnly?: boolean;
  /** Is told of every step, also of one to a column that has been reached before. */
  onStep?: (from: Reached, step: ColumnStep, kind: Reached['kind']) => void;
}

/**
 * The columns that column edges lead to, with the jobs and checks on the way. A start with no column stands for all of
 * its table's.
 */
export function* walkColumns(
  graph: LineageGraph,
  starts: readonly Start[],
  direction: Direction,
  { valuesOnly, onStep }: WalkOptions = {},
): Generator<Found, void> {
  const walker = new ColumnWalker(new ColumnSteps(graph, direction), starts, onStep);
  // The direct edges go first, so that whatever a direct path leads to is called DIRECT.
  yield* walker.follow(({ edge }) => !edge.isIndirect, 'DIRECT');
  yield* walker.follow(({ edge }) => !valuesOnly || !edge.isIndirect || isCondition(edge), 'INDIRECT');
}

/** Sets of texts, by node. */
class Marks {
  private readonly marks = new Map<Node, Set<string>>();

  /** Adds the mark, and tells whether it is new. */
  add(node: Node, text = ''): boolean {
    const texts = getOrAdd(this.marks, node, () => new Set<string>());
    return texts.size < texts.add(text).size;
  }
}

interface Visit {
  reached: Reached;
  /** It differs from the column only within a STRUCT whose fields are not listed. */
  path: string;
}

/** A check names its column, or is an assertion whose action tells the columns. */
interface TableChecks {
  byColumn: PathIndex<Node>;
  byAction: Map<string | undefined, Node[]>;
}

class ColumnWalker {
  private readonly tables: Node[];
  private readonly starts: Visit[];
  private readonly reported = new Marks();
  private readonly examined = new Set<Node>();
  private readonly checks = new Map<Node, TableChecks>();

  constructor(
    private readonly steps: ColumnSteps,
    starts: readonly Start[],
    private readonly onStep: WalkOptions['onStep'],
  ) {
    this.tables = starts.map(({ node }) => node);
    this.starts = starts.flatMap(({ node, column }) => {
      const tree = steps.columnsOf(node);
      const paths = column === undefined ? tree.columns.map(({ name }) => name) : [tree.spell(column)];
      return paths.map((path): Visit => ({
        path,
        reached: { node, column: path, depth: 0, kind: 'DIRECT' },
      }));
    });
    for (const { reached, path } of this.starts)
      for (const column of [path, ...steps.columnsOf(reached.node).fieldsOf(path)])
        this.reported.add(reached.node, column);
  }

  /** Yields what the allowed steps lead to, unless it has been yielded before. */
  *follow(isAllowed: (step: ColumnStep) => boolean, kind: Reached['kind']): Generator<Found> {
    const visited = new Marks();
    const entered = new Marks();
    const queue = this.starts.filter(({ reached, path }) => visited.add(reached.node, path));
    for (const table of this.tables) yield* this.unknownAt(table);

    for (const { reached: from, path } of queue) {
      const next = { depth: from.depth + 1, kind, from };
      yield* this.unknownAt(from.node);
      for (const node of this.testsOf(from.node, path)) if (this.reported.add(node)) yield { node, ...next };

      const withRows = entered.add(from.node);
      for (const step of this.steps.from(from.node, path, { withRows }).filter(isAllowed)) {
        this.onStep?.(from, step, kind);
        const { by, table: node } = step;
        const job = by.type === 'job' ? by : undefined;
        if (job && this.reported.add(job)) yield { node: job, ...next };
        if (!visited.add(node, step.path)) continue;

        const tree = this.steps.columnsOf(node);
        const isEvery = step.path === EVERY_COLUMN;
        const within = isEvery ? tree.columns.map(({ name }) => name) : tree.fieldsOf(step.path);
        // Of a table whose rows are affected and whose columns are not known, only the table can be named.
        if (isEvery && within.length === 0) {
          if (this.reported.add(node)) yield { node, job, ...next };
          yield* this.unknownAt(node);
        }
        for (const far of [
          ...(isEvery ? [] : [step.path]),
          ...within.filter((one) => visited.add(node, one)),
        ]) {
          const reached = { node, column: tree.columnOf(far), job, ...next };
          queue.push({ reached, path: far });
          if (this.reported.add(node, reached.column)) yield reached;
        }
      }
    }
  }

  private unknownAt(table: Node): UnknownLineage[] {
    if (this.examined.has(table)) return [];
    this.examined.add(table);
    return unknownLineageAt(this.steps, table);
  }

  /** The checks of a path, and the jobs that read it and make no column of it. */
  private testsOf(table: Node, path: string): Node[] {
    if (this.steps.direction === 'up') return [];
    const jobs = this.steps.mereReadersOf(table, path);
    const { byColumn, byAction } = getOrAdd(this.checks, table, () => this.checksOf(table));
    const checks = [...byColumn.overlapping(path), ...jobs.flatMap(({ id }) => byAction.get(id) ?? [])];
    return [...jobs, ...checks.sort(byName)];
  }

  private checksOf(table: Node): TableChecks {
    const checks = this.steps.graph.checksOf(table);
    const byColumn = new PathIndex<Node>();
    for (const check of checks) {
      const { column } = check.tested;
      if (column !== undefined) byColumn.add(this.steps.columnsOf(table).spell(column), check);
    }
    const others = checks.filter(({ tested }) => tested.column === undefined);
    return { byColumn, byAction: groupBy(others, ({ tested }) => tested.action) };
  }
}
