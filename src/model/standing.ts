/** Whether a subject still exists according to one definition's statements. */
import { longestSilence } from './activity.js';
import { greatest } from './collections.js';
import { Failures } from './failures.js';
import { statementsAbout } from './links.js';
import { oldestOfFullSeries } from './sightings.js';
import { type ActionPart, lastSeen, lastSeenOf, ofKind, type Statement } from './statement.js';
import { saidBy, type Subject } from './subject.js';
import type { EventTime } from './time.js';

export interface Standing {
  seenAt: EventTime;
  /** Set if nothing but failed runs has named the dataset since it was dropped. */
  droppedAt?: EventTime;
  /** Of a job: the most days between two of its events, which is 0 if it was seen on a single day. */
  longestGapDays?: number;
}

/** When the subject was last seen or dropped. Undefined if it was never described, or has been removed since. */
export function standingOf(subject: Subject, definition: string): Standing | undefined {
  const statements = statementsAbout(subject, [definition]);
  const seenAt = lastSeenOf(statements, 'description');
  if (seenAt === -Infinity) return undefined;
  const longestGapDays = subject.ref.type === 'job' ? longestSilence(statements) : undefined;
  if (ofKind(statements, 'drop').length === 0) return { seenAt, longestGapDays };

  const failures = new Failures(statements);
  const provenAt = lastProofOf(statements, failures);
  const droppedAt = greatest(
    ofKind(statements, 'drop').flatMap((drop) =>
      failures
        .without(drop)
        .map(({ at }) => at)
        .filter((at) => (drop.content.isLastWord ? at >= provenAt : at > provenAt)),
    ),
  );
  if (droppedAt === -Infinity) return { seenAt, longestGapDays };
  if (droppedAt <= lastSeenOf(statements, 'removed')) return undefined;
  return { seenAt: Math.min(seenAt, droppedAt), droppedAt, longestGapDays };
}

/** Whether the dataset is known only from failed runs whose lineage does not count. */
export function isOnlyOfFailedRuns(statements: readonly Statement[]): boolean {
  if (ofKind(statements, 'failure').length === 0) return false;
  const failures = new Failures(statements);
  if (lastProofOf(statements, failures) > -Infinity) return false;
  const completing = new Set(
    ofKind(statements, 'activity').flatMap((one) =>
      failures.without(one).length > 0 ? one.content.job : [],
    ),
  );
  return ofKind(statements, 'description').every(({ seen }) =>
    seen.every(({ job = '' }) => completing.has(job)),
  );
}

/**
 * When something last showed that the dataset exists. A failed run does not, as it may have failed for that very
 * reason. A stream does, and so do completed runs that have been forgotten.
 */
function lastProofOf(statements: readonly Statement[], failures: Failures): EventTime {
  const descriptions = ofKind(statements, 'description');
  const proof = [
    ...descriptions.flatMap((one) => (one.content.streaming ? one.seen : failures.without(one))),
    ...oldestOfFullSeries(descriptions.flatMap(({ seen }) => seen)),
  ];
  return greatest(proof.map(({ at }) => at));
}

/** Whether the newest description came from an export. Exports send only changes, so it never goes stale. */
export function isFromExport(statements: readonly Statement[]): boolean {
  const seenAt = lastSeenOf(statements, 'description');
  return ofKind(statements, 'description').some((one) => one.content.exported && lastSeen(one) === seenAt);
}

/** The parts of an action that have been retired since it was last seen. */
export function retiredParts(statements: readonly Statement[]): ActionPart[] {
  return ofKind(statements, 'retired')
    .filter((one) => lastSeen(one) >= lastSeenOf(statements, 'description'))
    .map(({ content }) => content.part)
    .sort();
}

export function wasEverRemoved(statements: readonly Statement[]): boolean {
  return ofKind(statements, 'removed').length > 0;
}

/** Whether the definition may have given the subject an entity, now or earlier. */
export function wasEverClaimed(subject: Subject, definition: string): boolean {
  return saidBy(subject, [definition]).some(({ content }) =>
    ['description', 'removed'].includes(content.kind),
  );
}
