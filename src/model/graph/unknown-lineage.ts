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
  const { analysis, isTest, columnLinks = [], ends = [] } = steps.detailOf(owner) ?? {};
  const use = `It ${isDown ? 'reads' : 'writes'} ${table.name}`;
  if (analysis) return analysis.problem && `${use}, and its SQL was not traced whole. ${analysis.problem}`;
  if (isTest && steps.graph.checksOf(table).length > 0) return undefined;

  const edges = steps.edgesOf(owner).get(table.id) ?? [];
  // A job that reads nothing known is where the data begins.
  if (!isDown)
    return edges.length === 0 && beyond.length > 0
      ? `${use} from ${namesOf(beyond)}, and sends no column lineage.`
      : undefined;
  if (beyond.length === 0) return `${use}, and does not say which columns.`;
  const traced = new Set(columnLinks.map(([, , to]) => ends[to]));
  const untraced = beyond.filter(({ id }) => !traced.has(id));
  if (untraced.length > 0) return `${use}, and sends no column lineage for ${namesOf(untraced)}.`;
  return edges.length === 0
    ? `${use}, but its column lineage for ${namesOf(beyond)} names no column of it.`
    : undefined;
}

function namesOf(tables: readonly Node[]): string {
  const names = tables.slice(0, 3).map(({ name }) => name);
  return names.join(', ') + (tables.length > names.length ? ` and ${tables.length - names.length} more` : '');
}
