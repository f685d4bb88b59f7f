/** Which subjects a definition has proof are gone. It does no I/O and reads no clock. */
import { flatMapOf, greatest } from '../../model/collections.js';
import { type Ref, subjectId } from '../../model/ref.js';
import type { Removal } from '../../model/removal.js';
import { DAY, type EventTime } from '../../model/time.js';
import { type Definition, takesSnapshots } from '../definition.js';
import type { Survey, Surveyed } from '../survey.js';

/** These three hold where `staleJobDays` is not stated. */
const GAPS_UNTIL_STALE = 3;
const FEWEST_STALE_DAYS = 30;
/** Nothing is known of the rhythm of a job that was seen on a single day. It may be quarterly. */
const STALE_DAYS_IF_SEEN_ONCE = 95;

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

  return flatMapOf(surveyed, ([id, subject]): Removal | Removal[] => {
    const { ref, standing, cleanupMode } = subject;
    const isJob = ref.type === 'job';
    // A path that holds a table has no entity of its own, and passes a DROP on to the table.
    if (!standing || inGrace.has(id) || subject.table) return [];
    const { seenAt, droppedAt } = standing;
    // A DROP counts under every cleanupMode. Each sink then deletes the table or marks it as gone.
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
      (isJob || cleanupMode === 'DAYS') &&
      seenAt < time - (staleJobDays ?? daysUntilStale(subject, surveyed)) * DAY;
    return isStale ? { ref, reason: 'STALE', at: seenAt } : [];
  });
}

/** How long a subject may go unseen, judged by its own rhythm. A dataset also waits as long as the jobs that use it. */
function daysUntilStale(subject: Surveyed, surveyed: Survey): number {
  return greatest(
    [subject, ...standingUsersOf(subject, surveyed)].map(({ longestGapDays }) =>
      longestGapDays === 0
        ? STALE_DAYS_IF_SEEN_ONCE
        : Math.max(FEWEST_STALE_DAYS, GAPS_UNTIL_STALE * longestGapDays),
    ),
  );
}

function standingUsersOf({ users }: Surveyed, surveyed: Survey): Surveyed[] {
  return users.flatMap((id) => surveyed.get(id) ?? []).filter(({ standing }) => standing);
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
  const usersOf = (one: Surveyed): Surveyed[] => standingUsersOf(one, surveyed);
  const isOrphaned = (one: Surveyed): boolean =>
    usersOf(one).length > 0 && usersOf(one).every(({ ref }) => isNamed(ref));
  const affected = flatMapOf(surveyed.values(), (one): Surveyed[] =>
    one.standing && !one.table && (isNamed(one.ref) || isOrphaned(one)) ? [one] : [],
  );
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

/**
 * The time against which a subject is stale: the newest event in its namespace. So silence and lag remove nothing,
 * and a busy producer never makes a silent one stale. No time is later than now, and one that is over a day ahead is a wrong clock and is ignored.
 */
export class ProducerClocks {
  /** The newest event of the whole definition. */
  readonly newest: EventTime;
  private readonly byNamespace = new Map<string, EventTime>();

  constructor(
    private readonly surveyed: Survey,
    now: EventTime,
  ) {
    for (const [id, { ref, standing, users }] of surveyed) {
      // A dataset tells the time only if nothing but its own DatasetEvents names it.
      const tellsTime = ref.type === 'job' || (users.length > 0 && users.every((user) => user === id));
      if (!standing || !tellsTime || standing.seenAt > now + DAY) continue;
      const known = this.byNamespace.get(keyOf(ref)) ?? -Infinity;
      this.byNamespace.set(keyOf(ref), Math.max(known, Math.min(standing.seenAt, now)));
    }
    this.newest = greatest(this.byNamespace.values());
  }

  /** A dataset goes by the most silent of the producers that name it, or by the definition if none is left. */
  timeFor(subject: Surveyed): EventTime {
    const users = standingUsersOf(subject, this.surveyed);
    return (subject.ref.type === 'job' ? [subject] : users).reduce(
      (time, { ref }) => Math.min(time, this.byNamespace.get(keyOf(ref)) ?? -Infinity),
      this.newest,
    );
  }
}

function keyOf({ type, namespace }: Ref): string {
  return `${type} ${namespace}`;
}
