/** The job runs that a subject's lineage statements remember, and which of them count. */
import { isStreaming } from './activity.js';
import { getOrAdd, greatest, groupBy } from './collections.js';
import type { Failures } from './failures.js';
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
      if (parent) run.group = `under ${parent}`;
      if (completed && !failures.includes(sighting)) run.completedAt = Math.max(run.completedAt, at);
    }
  }
  for (const siblings of groupBy(runs.values(), ({ group }) => group).values()) {
    const last = greatest(siblings.map(({ lastEventAt }) => lastEventAt));
    for (const run of siblings) run.groupLastEventAt = last;
  }
  addForgottenHalves([...runs.values()], lineage);
  return [...runs.values()];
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

export function namesSomething({ content }: Lineage): boolean {
  return content.inputs.length + content.outputs.length + (content.jobEdges?.length ?? 0) > 0;
}

/** Whether the run proves that the job no longer has the lineage that the run lacks. */
export function isProof({ statements, completedAt }: JobRun): boolean {
  const stated = [...statements];
  return (
    completedAt > -Infinity && stated.some(namesSomething) && !stated.some(({ content }) => content.isPartial)
  );
}
