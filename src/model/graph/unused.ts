/** The tables and columns that nothing known reads. */
import { chunks } from '../collections.js';
import type { EventTime } from '../time.js';
import { PathIndex } from './column-paths.js';
import { ColumnSteps } from './column-steps.js';
import { patternMatcher } from './find.js';
import { byName, type LineageGraph, type Node } from './graph.js';
import { NothingNamed } from './question.js';
import { type UnknownLineage, unknownLineageAt } from './unknown-lineage.js';
import type { Start } from './walk.js';

/** What has been unpacked is dropped after so many tables, or the whole catalog would be held. */
const TABLES_UNPACKED = 2000;

export interface Unused extends Start {
  /** A job that writes the table. */
  job?: Node;
  /** Why it might be read all the same. */
  caveat?: string;
}

/** How far the knowledge of readers reaches. */
export interface Reach {
  /** The tables that were looked at. */
  tables: number;
  /** The jobs that are known, in the whole catalog. */
  jobs: number;
  /** The tables whose columns were not judged, since a reader does not say which it uses. */
  tablesWithUnknownColumns: number;
  /** The first day of which queries that leave no lineage are known, if any are. */
  queriesSince?: EventTime;
}

export interface UnusedSearch {
  /** It is filled in as `found` is read. */
  reach: Reach;
  /** What is found at each table in turn, which may be nothing. */
  found: Iterable<(Unused | UnknownLineage)[]>;
}

export function findUnused(graph: LineageGraph, pattern = '*'): UnusedSearch {
  const live = [...graph.nodes.values()].filter(({ isRemoved, table }) => !isRemoved && !table);
  const matches = patternMatcher(pattern);
  const tables = live.filter((node) => node.type === 'dataset' && matches(node)).sort(byName);
  if (tables.length === 0 && pattern !== '*') throw new NothingNamed(`No table matches ${pattern}.`);
  const jobs = live.filter(({ type }) => type === 'job').length;
  const reach: Reach = { tables: tables.length, jobs, tablesWithUnknownColumns: 0 };

  function* found(): Generator<(Unused | UnknownLineage)[]> {
    for (const some of chunks(tables, TABLES_UNPACKED)) {
      const steps = new ColumnSteps(graph, 'down');
      for (const table of some) yield unusedAt(steps, table, reach);
    }
  }
  return { reach, found: found() };
}

function unusedAt(steps: ColumnSteps, table: Node, reach: Reach): Unused[] | UnknownLineage[] {
  const { reads } = steps.detailOf(table) ?? {};
  if (reads) reach.queriesSince = Math.min(reach.queriesSince ?? Infinity, reads.since);
  const readers = readersOf(steps, table);
  const job = steps.ownersOf(table, 'up').find(({ type }) => type === 'job');
  if (readers.size === 0 && !reads) return [{ node: table, job }];

  const unknown = unknownLineageAt(steps, table).filter(({ node }) => readers.has(node));
  if (reads?.withUnknownColumns)
    unknown.push({
      node: table,
      table,
      why: 'Queries read it, and their columns are not known.',
      beyond: [],
    });
  if (unknown.length > 0) {
    reach.tablesWithUnknownColumns += 1;
    return unknown;
  }
  const caveat = caveatOf(steps, [...readers]);
  return unreadColumns(steps, table, readers).map((column) => ({ node: table, column, job, caveat }));
}

/** A test of a table makes no use of it, and neither does a job that only updates it. */
function readersOf(steps: ColumnSteps, table: Node): Set<Node> {
  const readers = steps.ownersOf(table).filter((owner) => {
    const { analysis, isTest } = steps.detailOf(owner) ?? {};
    const written = steps.usesOf(owner).tablesBeyond(table);
    return !isTest && !analysis?.tests && !(written.length === 1 && written[0] === table);
  });
  return new Set(readers);
}

function unreadColumns(steps: ColumnSteps, table: Node, readers: ReadonlySet<Node>): string[] {
  const tree = steps.columnsOf(table);
  const queried = new PathIndex<string>();
  for (const { name } of steps.detailOf(table)?.reads?.columns ?? []) queried.add(tree.spell(name), name);
  return tree.columns
    .map(({ name }) => name)
    .filter(
      (name) =>
        steps.from(table, name).length === 0 &&
        !steps.mereReadersOf(table, name).some((job) => readers.has(job)) &&
        queried.overlapping(name).length === 0,
    );
}

/** Some producers, such as dbt's, send only the columns whose values flow. */
function caveatOf(steps: ColumnSteps, readers: readonly Node[]): string | undefined {
  const silent = readers.find(
    (reader) => !steps.detailOf(reader)?.analysis && !steps.usesOf(reader).hasIndirectEdges,
  );
  return silent && `${silent.name} sends no filters or joins, so it may use the column in one.`;
}
