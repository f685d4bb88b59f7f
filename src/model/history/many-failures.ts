/**
 * The join keeps the ids of only a job's latest failed runs. Where a batch has more, its datasets would never learn of
 * the others, and a run that sent both FAIL and COMPLETE would enter their history.
 */
import { groupBy } from '../collections.js';
import { subjectId } from '../ref.js';
import { RUNS_REMEMBERED } from '../sightings.js';
import { ofKind, type Statement } from '../statement.js';
import { type Subject, unite } from '../subject.js';

export class ManyFailures {
  /** By the subject id of the job. */
  private readonly byJob: Map<string | undefined, Statement[]>;

  constructor(facts: readonly Subject[]) {
    const failures = facts.flatMap(({ statements }) => ofKind(statements, 'failure'));
    const ofJobs = [...groupBy(failures, ({ content }) => content.job)];
    this.byJob = new Map(
      ofJobs.filter(([, own]) => own.length > RUNS_REMEMBERED).map(([job, own]) => [job, unite(own)]),
    );
  }

  /** The failures of the job itself, or of the jobs that have named the dataset. */
  of({ ref, statements }: Subject): Statement[] {
    if (this.byJob.size === 0) return [];
    const jobs = new Set([subjectId(ref), ...statements.flatMap(({ seen }) => seen.map(({ job }) => job))]);
    return [...jobs].flatMap((job) => this.byJob.get(job) ?? []);
  }
}
