/** Which job runs failed. A run that sent FAIL or ABORT has failed, even if it sent COMPLETE as well. */
import { getOrAdd, groupBy } from './collections.js';
import { type Day, dayOf, daysOf, forgottenSpan } from './sightings.js';
import { ofKind, type Sighting, type Statement } from './statement.js';
import type { EventTime } from './time.js';

interface OfJob {
  runs: Set<string | undefined>;
  days: Set<Day>;
  forgotten?: { from: EventTime; until: EventTime };
}

export class Failures {
  private readonly byJob = new Map<string | undefined, OfJob>();
  private readonly completesAfterFailing = new Map<string | undefined, boolean>();

  /** A sighting that names no job is taken to be one of `owner`, the id of the subject. */
  constructor(
    private readonly statements: readonly Statement[],
    private readonly owner?: string,
  ) {
    for (const [job, failures] of groupBy(ofKind(statements, 'failure'), ({ content }) => content.job)) {
      const seen = failures.flatMap((one) => one.seen);
      const span = forgottenSpan(seen);
      this.byJob.set(job, {
        runs: new Set(seen.map(({ run }) => run)),
        days: new Set(daysOf(seen)),
        forgotten: span && span.from > -Infinity ? span : undefined,
      });
    }
  }

  /**
   * Only the latest failed runs are known by their ids. An older run counts as failed if the job failed on that day,
   * unless the run completed and this job's failed runs do not.
   */
  includes({ at, run, completed, job = this.owner }: Sighting): boolean {
    const failures = this.byJob.get(job);
    if (!failures || run === undefined) return false;
    const { runs, days, forgotten } = failures;
    if (runs.has(run)) return true;
    if (!forgotten || at < forgotten.from || at > forgotten.until || !days.has(dayOf(at))) return false;
    return !completed || this.hasFailedRunThatCompleted(job, runs);
  }

  /** The statement's sightings in runs that did not fail. */
  without({ seen }: Statement): Sighting[] {
    return this.byJob.size === 0 ? seen : seen.filter((sighting) => !this.includes(sighting));
  }

  happenedOn(day: Day): boolean {
    return this.byJob.get(this.owner)?.days.has(day) ?? false;
  }

  private hasFailedRunThatCompleted(job: string | undefined, runs: OfJob['runs']): boolean {
    return getOrAdd(this.completesAfterFailing, job, () =>
      this.statements.some(({ seen }) =>
        seen.some((one) => one.completed && (one.job ?? this.owner) === job && runs.has(one.run)),
      ),
    );
  }
}
