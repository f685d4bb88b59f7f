/** The time against which a subject is stale. It comes from events, so silence and lag remove nothing. */
import { greatest } from '../../model/collections.js';
import type { Ref } from '../../model/ref.js';
import { DAY, type EventTime } from '../../model/time.js';
import type { Survey, Surveyed } from './sweep.js';

/**
 * The newest event of each producer, which is told by its namespace. A busy producer so never makes a
 * silent one stale. No time is later than now, and one that is over a day ahead is a wrong clock and is ignored.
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
    const users = subject.users
      .flatMap((id) => this.surveyed.get(id) ?? [])
      .filter(({ standing }) => standing);
    return (subject.ref.type === 'job' ? [subject] : users).reduce(
      (time, { ref }) => Math.min(time, this.byNamespace.get(keyOf(ref)) ?? -Infinity),
      this.newest,
    );
  }
}

function keyOf({ type, namespace }: Ref): string {
  return `${type} ${namespace}`;
}
