import type { Activity } from '../../engine/export/destination.js';
import type { LastRun } from '../../model/activity.js';
import { type Ref, subjectId } from '../../model/ref.js';
import { type EventTime, fromMillis } from '../../model/time.js';

type SubjectActivity = Activity & { ref: Ref };

interface Sent {
  at: EventTime;
  state?: LastRun['state'];
}

/**
 * Decides when a later run or write is worth sending its subject again. A new outcome is sent at once. Anything else is
 * sent only if it is at least the interval later, by event time, than what the consumer has. So the consumer is never
 * further behind than the interval, and nothing has to wait in memory, where a restart would lose it.
 */
export class RepeatLimiter {
  /** By subject id. A missing entry costs one repeat. */
  private readonly sent = new Map<string, Sent>();
  private readonly interval: EventTime;

  constructor(minutes: number) {
    this.interval = fromMillis(minutes * 60_000);
  }

  isDue(activity: SubjectActivity): boolean {
    const now = sentOf(activity);
    const before = this.sent.get(subjectId(activity.ref));
    if (!now || !before) return now !== before;
    // A start is no new outcome, or a job that runs every minute would be sent twice a minute.
    const hasNewOutcome = now.state !== before.state && now.state !== 'RUNNING';
    // A write moves back in time when its run turns out to have failed.
    return hasNewOutcome || now.at >= before.at + this.interval || now.at < before.at;
  }

  noteSent(activity: SubjectActivity): void {
    const sent = sentOf(activity);
    if (sent) this.sent.set(subjectId(activity.ref), sent);
    else this.sent.delete(subjectId(activity.ref));
  }

  clear(): void {
    this.sent.clear();
  }
}

function sentOf({ lastRun, lastWrite }: Activity): Sent | undefined {
  const last = lastRun ?? lastWrite;
  return last && { at: last.at, state: lastRun?.state };
}
