/** The tables and columns that nothing known reads. */
import { matchesGlob } from '../glob.js';
import type { EventTime } from '../time.js';
import { overlap } from './column-paths.js';
import { ColumnSteps } from './column-steps.js';
import { plainName } from './find.js';
import { byName, isCurrent, type LineageGraph, type Node } from './graph.js';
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

export interface UnusedReport {
  unused: Unused[];
  unknown: UnknownLineage[];
  reach: Reach;
}

export function unusedIn(graph: LineageGraph, pattern = '*'): UnusedReport {
  const live = [...graph.nodes.values()].filter(({ isRemoved }) => !isRemoved);
  const matches = matcherOf(pattern);
  const reach: Reach = {
    tables: 0,
    jobs: live.filter(({ type }) => type === 'job').length,
    tablesWithUnknownColumns: 0,
  };
  const report: UnusedReport = { unused: [], unknown: [], reach };

  let steps = new ColumnSteps(graph, 'down');
  for (const table of live
    .filter((node) => node.type === 'dataset' && !node.table && matches(node))
    .sort(byName)) {
    if (reach.tables % TABLES_UNPACKED === 0) steps = new ColumnSteps(graph, 'down');
    const { reads } = steps.detailOf(table) ?? {};
    reach.tables += 1;
    if (reads) reach.queriesSince = Math.min(reach.queriesSince ?? Infinity, reads.since);

    const readers = readersOf(steps, table);
    const job = steps.ownersOf(table, 'up').find(({ type }) => type === 'job');
    if (readers.length === 0 && !reads) {
      report.unused.push({ node: table, job });
      continue;
    }
    const unknown = unknownLineageAt(steps, table).filter(({ node }) => readers.includes(node));
    if (reads?.withUnknownColumns) {
      const why = `Queries read ${table.name}, and their columns are not known.`;
      unknown.push({ node: table, table, why, beyond: [] });
    }
    for (const one of unknown) report.unknown.push(one);
    if (unknown.length > 0) reach.tablesWithUnknownColumns += 1;
    else {
      const caveat = caveatOf(steps, readers);
      for (const column of unreadColumns(steps, table))
        report.unused.push({ node: table, column, job, caveat });
    }
  }
  return report;
}

/** A test of a table makes no use of it, and neither does a job that only updates it. */
function readersOf(steps: ColumnSteps, table: Node): Node[] {
  return steps.ownersOf(table).filter((owner) => {
    const { analysis, isTest } = steps.detailOf(owner) ?? {};
    const written = owner.states.filter((link) => link.from === owner && isCurrent(link));
    return !isTest && !analysis?.tests && !(written.length > 0 && written.every(({ to }) => to === table));
  });
}

function unreadColumns(steps: ColumnSteps, table: Node): string[] {
  const tree = steps.columnsOf(table);
  const queried = (steps.detailOf(table)?.reads?.columns ?? []).map(({ name }) => tree.spell(name));
  return tree.columns
    .map(({ name }) => name)
    .filter((name) => steps.from(table, name).length === 0 && !queried.some((one) => overlap(one, name)));
}

/** Some producers, such as dbt's, send only the columns whose values flow. */
function caveatOf(steps: ColumnSteps, readers: readonly Node[]): string | undefined {
  const silent = readers.find((reader) => {
    const { analysis, columnLinks = [] } = steps.detailOf(reader) ?? {};
    return !analysis && !columnLinks.some(([, , , , , , isIndirect]) => isIndirect);
  });
  return silent && `${silent.name} sends no filters or joins, so it may use the column in one.`;
}

/** A pattern matches any run of whole parts of a name, or a start of it after its namespace. Case does not count. */
function matcherOf(pattern: string): (node: Node) => boolean {
  const wanted = plainName(pattern).toLowerCase();
  const starts = ['', '.*', '/*'].map((rest) => wanted + rest);
  const runs = ['', '*.', '*/'].flatMap((before) => starts.map((start) => before + start));
  const matchesAny = (globs: string[], text: string): boolean =>
    globs.some((glob) => matchesGlob(glob, text.toLowerCase()));
  return ({ namespace, name }) =>
    matchesAny(runs, name) ||
    matchesAny(starts, `${namespace} ${name}`) ||
    matchesAny(starts, `${namespace}/${name.replace(/^\//, '')}`);
}
