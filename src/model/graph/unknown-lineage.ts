/** Where a walk along columns cannot go on, because nothing says which columns a job uses. */
import { getOrAdd } from '../collections.js';
import { parentsOf } from './column-paths.js';
import type { ColumnSteps } from './column-steps.js';
import { byName, type Node } from './graph.js';
import type { JobUses } from './job-uses.js';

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
  const owners = steps.ownersOf(table);
  const lineageOf = lineageFinder(steps, owners);
  const ofJobs = owners.flatMap((node) => {
    const beyond = steps.usesOf(node).tablesBeyond(table);
    const why = whyUnknown(steps, { node, table, beyond }, lineageOf(node));
    return why === undefined ? [] : { node, table, why, beyond };
  });
  const ofChecks = (steps.direction === 'down' ? steps.graph.checksOf(table) : [])
    .filter(({ tested }) => tested.column === undefined && !tested.action && !tested.isMetric)
    .map((node) => ({ node, table, why: `It tests ${table.name}, and names no column.`, beyond: [] }));
  return [...ofJobs, ...ofChecks.sort((a, b) => byName(a.node, b.node))];
}

function whyUnknown(
  steps: ColumnSteps,
  { node: owner, table, beyond }: Omit<UnknownLineage, 'why'>,
  lineage: readonly JobUses[],
): string | undefined {
  const isDown = steps.direction === 'down';
  const { analysis, isTest } = steps.detailOf(owner) ?? {};
  const use = `It ${isDown ? 'reads' : 'writes'} ${table.name}`;
  if (analysis) return analysis.problem && `${use}, and its SQL was not traced whole. ${analysis.problem}`;
  if (isTest && steps.graph.checksOf(table).length > 0) return undefined;

  const isTarget = ({ id }: Node): boolean => lineage.some(({ targets }) => targets.has(id));
  // A job that reads nothing known is where the data begins.
  if (!isDown)
    return !isTarget(table) && beyond.length > 0
      ? `${use} from ${namesOf(beyond)}, and sends no column lineage.`
      : undefined;
  const untraced = beyond.filter((one) => !isTarget(one));
  if (untraced.length > 0) return `${use}, and sends no column lineage for ${namesOf(untraced)}.`;
  if (lineage.some(({ sources }) => sources.has(table.id))) return undefined;
  return beyond.length === 0
    ? `${use}, and does not say which columns.`
    : `${use}, but its column lineage for ${namesOf(beyond)} names no column of it.`;
}

/** Gives the column lineage that counts for a job. A Spark job that sends none counts with the others of its application. */
function lineageFinder(steps: ColumnSteps, jobs: readonly Node[]): (job: Node) => JobUses[] {
  const hasLineage = (job: Node): boolean => steps.usesOf(job).targets.size > 0;
  const byPrefix = new Map<string, JobUses[]>();
  for (const job of jobs.filter(hasLineage))
    for (const prefix of parentsOf(job.name)) getOrAdd(byPrefix, prefix, () => []).push(steps.usesOf(job));
  return (job) =>
    hasLineage(job) ? [steps.usesOf(job)] : (byPrefix.get(steps.detailOf(job)?.application ?? '') ?? []);
}

function namesOf(tables: readonly Node[]): string {
  const names = tables.slice(0, 3).map(({ name }) => name);
  return names.join(', ') + (tables.length > names.length ? ` and ${tables.length - names.length} more` : '');
}
