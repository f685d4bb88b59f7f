/** Where a walk along columns cannot go on, because nothing says which columns a job uses. */
import type { ColumnSteps } from './column-steps.js';
import { byName, isCurrent, type Node } from './graph.js';

export interface UnknownLineage {
  /** A job, a view or a check. */
  node: Node;
  /** The table that it reads, or upstream the one that it writes. */
  table: Node;
  why: string;
  /** The tables on its other side, whose columns may belong to the answer. */
  beyond: Node[];
}

export function isUnknown(found: object): found is UnknownLineage {
  return 'why' in found;
}

export function unknownLineageAt(steps: ColumnSteps, table: Node): UnknownLineage[] {
  const ofJobs = steps.ownersOf(table).flatMap((node) => {
    const beyond = tablesBeyond(steps, node, table);
    const why = whyUnknown(steps, node, table, beyond);
    return why === undefined ? [] : { node, table, why, beyond };
  });
  const ofChecks = (steps.direction === 'down' ? steps.graph.checksOf(table) : [])
    .filter(({ tested }) => tested.column === undefined && !tested.action && !tested.isMetric)
    .map((node) => ({ node, table, why: `It tests ${table.name}, and names no column.`, beyond: [] }));
  return [...ofJobs, ...ofChecks.sort((a, b) => byName(a.node, b.node))];
}

function tablesBeyond({ direction }: ColumnSteps, owner: Node, table: Node): Node[] {
  const ends = owner.states.filter(isCurrent).flatMap(({ from, to }) => {
    const [near, far] = direction === 'down' ? [from, to] : [to, from];
    return far.type === 'dataset' && (near === owner || near === table) ? far : [];
  });
  return [...new Set(ends)].sort(byName);
}

function whyUnknown(steps: ColumnSteps, owner: Node, table: Node, beyond: Node[]): string | undefined {
  const isDown = steps.direction === 'down';
  const { analysis, isTest } = steps.detailOf(owner) ?? {};
  const use = `It ${isDown ? 'reads' : 'writes'} ${table.name}`;
  if (analysis) return analysis.problem && `${use}, and its SQL was not traced whole. ${analysis.problem}`;
  if (isTest && steps.graph.checksOf(table).length > 0) return undefined;

  const { sources, targets } = tablesTracedBy(steps, owner, table);
  // A job that reads nothing known is where the data begins.
  if (!isDown)
    return !targets.has(table.id) && beyond.length > 0
      ? `${use} from ${namesOf(beyond)}, and sends no column lineage.`
      : undefined;
  const untraced = beyond.filter(({ id }) => !targets.has(id));
  if (untraced.length > 0) return `${use}, and sends no column lineage for ${namesOf(untraced)}.`;
  if (sources.has(table.id)) return undefined;
  return beyond.length === 0
    ? `${use}, and does not say which columns.`
    : `${use}, but its column lineage for ${namesOf(beyond)} names no column of it.`;
}

/**
 * The ids of the tables at the ends of the column lineage that the job has sent, whether or not they are gone. A Spark job
 * that sends none counts with the other jobs of its application at this table.
 */
function tablesTracedBy(
  steps: ColumnSteps,
  owner: Node,
  table: Node,
): Record<'sources' | 'targets', Set<string | undefined>> {
  const { application, columnLinks: own = [] } = steps.detailOf(owner) ?? {};
  const jobs =
    application !== undefined && own.length === 0
      ? steps.ownersOf(table).filter((job) => job.name.startsWith(`${application}.`))
      : [owner];
  const traced = { sources: new Set<string | undefined>(), targets: new Set<string | undefined>() };
  for (const job of jobs) {
    const { ends = [], columnLinks = [] } = steps.detailOf(job) ?? {};
    for (const [from, , to] of columnLinks) {
      traced.sources.add(ends[from]);
      traced.targets.add(ends[to]);
    }
  }
  return traced;
}

function namesOf(tables: readonly Node[]): string {
  const names = tables.slice(0, 3).map(({ name }) => name);
  return names.join(', ') + (tables.length > names.length ? ` and ${tables.length - names.length} more` : '');
}
