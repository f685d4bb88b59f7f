/** The job runs that a subject's lineage statements remember, and which of them count. */
import { isStreaming } from './activity.js';
import { getOrAdd, greatest, groupBy } from './collections.js';
import type { Failures } from './failures.js';
import { type Ref, refKey } from './ref.js';
import { forgottenSpan } from './sightings.js';
import { type ContentOf, lastSeen, ofKind, type Statement } from './statement.js';
import type { EventTime } from './time.js';

export type Lineage = Statement<ContentOf<'lineage'>>;

export interface JobRun {
  /** Those of its events, as the events of a run add up. */
  statements: Set<Lineage>;
  /** It is no run, but a JobEvent, a DatasetEvent or a complete crawl. */
  isDeclaration: boolean;
  /** The runs of one job under one parent run count as one, and share this. */
  group: string | undefined;
  lastEventAt: EventTime;
  /** The same for its group. */
  groupLastEventAt: EventTime;
  /** Minus infinity if it has failed, or has not ended. */
  completedAt: EventTime;
  /** A run of its group has failed, and the others do not make up for it. */
  lacksSibling?: boolean;
}

/** The runs since the last declaration. A failed one counts only for a streaming job, or one that has never completed. */
export function runsThatCount(statements: readonly Statement[], failures: Failures): JobRun[] {
  const lineage = ofKind(statements, 'lineage');
  const declaredAt = greatest(lineage.filter(({ content }) => content.declared).map(lastSeen));
  const hasCompleted = [...lineage, ...ofKind(statements, 'activity')].some((one) =>
    failures.without(one).some(({ completed }) => completed),
  );
  const countsFailed = !hasCompleted || isStreaming(statements);

  const runs = new Map<string | undefined, JobRun>();
  for (const one of lineage) {
    for (const sighting of countsFailed ? one.seen : failures.without(one)) {
      const { at, run: id, parent, completed } = sighting;
      if (at < declaredAt) continue;
      const run = getOrAdd(runs, id, () => ({
        statements: new Set<Lineage>(),
        isDeclaration: id === undefined,
        group: id,
        lastEventAt: at,
        groupLastEventAt: at,
        completedAt: -Infinity,
      }));
      run.statements.add(one);
      run.lastEventAt = Math.max(run.lastEventAt, at);
      if (parent) run.group = groupUnder(parent);
      if (completed && !failures.includes(sighting)) run.completedAt = Math.max(run.completedAt, at);
    }
  }
  const failed = countsFailed ? new Map<string, Ref[]>() : datasetsOfFailedRuns(lineage, failures);
  for (const [group, siblings] of groupBy(runs.values(), (run) => run.group)) {
    const last = greatest(siblings.map(({ lastEventAt }) => lastEventAt));
    const lacksSibling = namesOthers(failed.get(group ?? '') ?? [], siblings);
    for (const run of siblings) Object.assign(run, { groupLastEventAt: last, lacksSibling });
  }
  addForgottenHalves([...runs.values()], lineage);
  return [...runs.values()];
}

function groupUnder(parent: string): string {
  return `under ${parent}`;
}

/** By group. */
function datasetsOfFailedRuns(lineage: readonly Lineage[], failures: Failures): Map<string, Ref[]> {
  const named = new Map<string, Ref[]>();
  for (const one of lineage) {
    const parents = one.seen.flatMap((sighting) =>
      sighting.parent && failures.includes(sighting) ? sighting.parent : [],
    );
    for (const parent of new Set(parents))
      named.set(groupUnder(parent), datasetsIn(one).concat(named.get(groupUnder(parent)) ?? []));
  }
  return named;
}

/** A retry names the datasets of the run that failed, and the other tasks of a mapped task do not. */
function namesOthers(datasets: readonly Ref[], runs: readonly JobRun[]): boolean {
  if (datasets.length === 0) return false;
  const named = new Set(runs.flatMap(({ statements }) => [...statements].flatMap(datasetsIn)).map(refKey));
  return datasets.some((dataset) => !named.has(refKey(dataset)));
}

export function datasetsIn({ content: { inputs, outputs } }: Lineage): Ref[] {
  return [...inputs, ...outputs.map(({ dataset }) => dataset)];
}

/**
 * A run may name its inputs in one event and its outputs in another, which makes two statements. If one of them is the
 * same in every run, it remembers only its latest runs, and an old run is left with only its other statement. This
 * pairs the two again.
 */
function addForgottenHalves(runs: readonly JobRun[], lineage: readonly Lineage[]): void {
  const forgetful = lineage.flatMap((one) => {
    const isHalf = one.content.inputs.length === 0 || one.content.outputs.length === 0;
    const span = isHalf && forgottenSpan(one.seen);
    return span ? { one, span } : [];
  });
  for (const run of forgetful.length > 0 ? runs : []) {
    const lacks = (side: 'inputs' | 'outputs'): boolean =>
      [...run.statements].every(({ content }) => content[side].length === 0);
    if (run.isDeclaration || lacks('inputs') === lacks('outputs')) continue;
    const ownSide = lacks('inputs') ? 'outputs' : 'inputs';
    for (const { one, span } of forgetful) {
      const isInSpan = span.from <= run.lastEventAt && run.lastEventAt <= span.until;
      if (isInSpan && one.content[ownSide].length === 0) run.statements.add(one);
    }
  }
}

export function namesSomething({
  inputs,
  outputs,
  jobEdges = [],
}: Pick<ContentOf<'lineage'>, 'inputs' | 'outputs' | 'jobEdges'>): boolean {
  return inputs.length + outputs.length + jobEdges.length > 0;
}

/** Whether the run proves that the job no longer has the lineage that the run lacks. */
export function isProof({ statements, completedAt, lacksSibling }: JobRun): boolean {
  const stated = [...statements];
  return (
    completedAt > -Infinity &&
    !lacksSibling &&
    stated.some(({ content }) => namesSomething(content)) &&
    !stated.some(({ content }) => content.isPartial)
  );
}
