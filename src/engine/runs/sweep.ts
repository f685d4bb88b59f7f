/** Which subjects a definition has proof are gone. Nothing here calls Blindata or reads a clock. */
import { getOrAdd } from '../../model/collections.js';
import { describe } from '../../model/describe.js';
import { tablesByPath } from '../../model/links.js';
import { type Ref, refKey, subjectId } from '../../model/ref.js';
import type { Removal } from '../../model/removal.js';
import {
  isFromExport,
  retiredParts,
  type Standing,
  standingOf,
  wasEverClaimed,
} from '../../model/standing.js';
import { type ActionPart, lastSeenOf, ofKind } from '../../model/statement.js';
import { saidBy, type Subject } from '../../model/subject.js';
import { DAY, type EventTime } from '../../model/time.js';
import { usersIn } from '../../model/usage.js';
import type { System } from '../../sinks/blindata/client/objects.js';
import { placementOf } from '../../sinks/blindata/resolve/places.js';
import { type Choice, type CleanupMode, cleanupModeOf } from '../../sinks/blindata/resolve/system-rules.js';
import type { Place } from '../../sinks/blindata/tenant/changes.js';
import { type Definition, takesSnapshots } from '../definition.js';
import { claimStands } from '../view.js';
import type { ProducerClocks } from './staleness.js';

/** A subject as one definition sees it: small, so that a whole catalog of them fits in memory. */
export interface Surveyed {
  ref: Ref;
  /** Absent once it has been removed. */
  standing?: Standing;
  isFromExport: boolean;
  /** When it was last removed, or minus infinity. */
  removedAt: EventTime;
  /** Whether it should have an entity. */
  isWanted: boolean;
  /** Where it belongs under today's rules, if anywhere. */
  place?: Place;
  cleanupMode: CleanupMode;
  /** For a path, the id of the table that it holds. */
  table?: string;
  users: string[];
  retired: ActionPart[];
  /** The definitions from which it was taken over. */
  predecessors?: { name: string; uuid: string }[];
}

export type Survey = Map<string, Surveyed>;

/** With no `systems`, Blindata has no say: nothing has a place, and the policies alone tell what may go. */
export async function survey(
  subjects: AsyncIterable<Subject> | Iterable<Subject>,
  definition: Definition,
  systems: readonly System[] | undefined,
): Promise<Survey> {
  const surveyed: Survey = new Map();
  const choices = new Map<string, Choice>();
  for await (const subject of subjects) {
    const { ref } = subject;
    if (!wasEverClaimed(subject, definition.name)) continue;
    const statements = saidBy(subject, [definition.name]);
    const { question, choose, placeIn } = placementOf(definition, ref, describe(statements)?.spelling);
    const choice = getOrAdd(choices, question, (): Choice => (systems ? choose(systems) : {}));
    const table = tablesByPath(subject).get(refKey(ref));
    const isWanted = claimStands(subject, definition);
    surveyed.set(subjectId(ref), {
      ref,
      standing: standingOf(subject, definition.name),
      isFromExport: isFromExport(statements),
      removedAt: lastSeenOf(statements, 'removed'),
      isWanted,
      place: isWanted ? placeIn(choice) : undefined,
      cleanupMode:
        ref.type === 'dataset' && (choice.system || !systems) && !table
          ? cleanupModeOf(definition, ref.namespace, choice.system).mode
          : 'NONE',
      table: table && subjectId(table),
      users: usersIn(statements).map(subjectId),
      retired: retiredParts(statements),
      predecessors: ofKind(statements, 'succession')
        .map(({ content }) => content.predecessor)
        .filter(({ name }) => !wasEverClaimed(subject, name)),
    });
  }
  return surveyed;
}

export interface Evidence {
  clocks: ProducerClocks;
  snapshot?: { at: EventTime; members: readonly string[]; namesAllDatasets: boolean };
  /** The dropped datasets that may yet be created again. */
  inGrace: ReadonlySet<string>;
  /** Those whose DROP came in a batch that was not whole: the event that is lacking may have created them again. */
  unproven: ReadonlySet<string>;
}

export function sweep(
  surveyed: Survey,
  definition: Definition,
  { clocks, snapshot, inGrace, unproven }: Evidence,
): Removal[] {
  const { enabled, staleJobDays } = definition.rules.cleanup;
  if (!enabled) return [];
  const members = new Set(snapshot?.members.flatMap((id) => [id, surveyed.get(id)?.table ?? id]));
  // A snapshot may repeat an event with its old time, so only a snapshot can show that something is stale.
  const judgesAge = snapshot !== undefined || !takesSnapshots(definition);

  return [...surveyed].flatMap(([id, subject]): Removal | [] => {
    const { ref, standing, cleanupMode } = subject;
    const isJob = ref.type === 'job';
    if (!standing || inGrace.has(id) || (!isJob && cleanupMode === 'NONE')) return [];
    const { seenAt, droppedAt } = standing;
    if (droppedAt !== undefined && !unproven.has(id)) return { ref, reason: 'DROPPED', at: droppedAt };
    if (members.has(id)) return [];
    if (
      snapshot &&
      seenAt < snapshot.at &&
      (isJob || (cleanupMode === 'CUTOFF' && snapshot.namesAllDatasets))
    )
      return { ref, reason: 'MISSING_FROM_SNAPSHOT', at: snapshot.at };
    // A snapshot speaks for every producer of its definition.
    const time = snapshot ? clocks.newest : clocks.timeFor(subject);
    const isStale =
      judgesAge &&
      !subject.isFromExport &&
      seenAt < time - staleJobDays * DAY &&
      (isJob || cleanupMode === 'DAYS');
    return isStale ? { ref, reason: 'STALE', at: seenAt } : [];
  });
}

/** Of removals decided earlier, those whose subject has been neither removed nor seen again since. */
export function stillDue(removals: readonly Removal[], surveyed: Survey): Removal[] {
  return removals.filter(
    ({ ref, runs, at = -Infinity }) =>
      runs !== undefined || (surveyed.get(subjectId(ref))?.standing?.seenAt ?? Infinity) <= at,
  );
}

/** What goes with the subjects that a person names: they, and the datasets that nothing else uses, as far as policy allows. */
export function withdrawal(
  surveyed: Survey,
  isNamed: (ref: Ref) => boolean,
  now: EventTime,
): { removals: Removal[]; kept: Ref[] } {
  const standing = [...surveyed.values()].filter((one) => one.standing && !one.table);
  const usersOf = ({ users }: Surveyed): Surveyed[] =>
    users.flatMap((id) => surveyed.get(id) ?? []).filter((user) => user.standing);
  const isOrphaned = (one: Surveyed): boolean =>
    usersOf(one).length > 0 && usersOf(one).every(({ ref }) => isNamed(ref));
  const affected = standing.filter((one) => isNamed(one.ref) || isOrphaned(one));
  const mayGo = ({ ref, cleanupMode }: Surveyed): boolean => ref.type === 'job' || cleanupMode !== 'NONE';
  return {
    removals: affected.filter(mayGo).map(({ ref, standing: { seenAt = now } = {} }) => ({
      ref,
      reason: 'WITHDRAWN',
      at: Math.max(now, seenAt),
    })),
    kept: affected.filter((one) => !mayGo(one)).map(({ ref }) => ref),
  };
}
