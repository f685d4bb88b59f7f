/** Lists the jobs of one project, and notes what BigQuery leaves out. */
import { GoogleError, isNotFound } from '../../clients/google/errors.js';
import { groupBy } from '../../model/collections.js';
import { reportProgress } from '../../runtime/watchdog.js';
import type { BigQuery, Job, JobPage, Query } from './client.js';
import type { Bookmark } from './records.js';

const MINUTE_MS = 60_000;

export const REDACTED =
  "BigQuery hides the SQL of other users' jobs, as the account lacks bigquery.jobs.listAll";

/** An account with only `bigquery.jobs.list` is told that a job ran, but not who ran it or what it did. */
export function isRedacted({ user, work }: Job): boolean {
  return !user && !work;
}

export class Listing {
  /** The locations that did not answer. */
  readonly unreachable = new Set<string>();
  /** How many jobs were not in the form of Google's contract. */
  malformed = 0;
  /** Whether each transaction whose end has been listed was committed. In a session, any later job may end it. */
  readonly committed = new Map<string, boolean>();

  constructor(
    private readonly bigQuery: BigQuery,
    private readonly project: string,
  ) {}

  /** Yields, a page at a time, the jobs that were created from `from` up to but not including `to`. */
  async *created(from: number, to: number): AsyncGenerator<Job[]> {
    for await (const jobs of this.jobsOf(this.bigQuery.jobs(this.project, from, to))) {
      if (jobs.some(isRedacted)) throw new GoogleError(REDACTED, { status: 403 });
      yield jobs;
    }
  }

  /** Lists only the minutes in which the jobs were created, so a job that runs for days does not have those days read again. */
  async *bookmarked(bookmarks: readonly Bookmark[]): AsyncGenerator<Job[]> {
    for (const ofMinute of groupBy(bookmarks, ({ createdAt }) =>
      Math.floor(createdAt / MINUTE_MS),
    ).values()) {
      const keys = new Set(ofMinute.map(({ key }) => key));
      const times = ofMinute.map(({ createdAt }) => createdAt);
      for await (const jobs of this.created(Math.min(...times), Math.max(...times) + 1))
        yield jobs.filter(({ key }) => keys.has(key));
    }
  }

  /** The statements of a script that took effect, in the order in which they ran. */
  async statementsOf(script: Job): Promise<Query[]> {
    const children: Job[] = [];
    try {
      for await (const jobs of this.jobsOf(this.bigQuery.children(this.project, script)))
        children.push(...jobs);
    } catch (error) {
      // The record of a job can be deleted between two calls.
      if (!isNotFound(error)) throw error;
    }
    return children
      .reverse()
      .filter(({ hadEffect, transaction = '' }) => hadEffect && this.committed.get(transaction) !== false)
      .flatMap(({ work }) => (work?.kind === 'query' ? work : []));
  }

  private noteEndOfTransaction({ transaction, work, endedAt, hadEffect }: Job): void {
    if (!transaction || endedAt === undefined || work?.kind !== 'query') return;
    if (work.statementType === 'ROLLBACK_TRANSACTION') this.committed.set(transaction, false);
    if (work.statementType === 'COMMIT_TRANSACTION') this.committed.set(transaction, hadEffect);
  }

  /** A job that is created or moved between two pages can be on both. It is then among those of the page before. */
  private async *jobsOf(pages: AsyncIterable<JobPage>): AsyncGenerator<Job[]> {
    let previous = new Set<string>();
    for await (const { items, unreachable } of pages) {
      reportProgress();
      for (const location of unreachable) this.unreachable.add(location);
      const jobs = items.filter((job) => job !== undefined);
      this.malformed += items.length - jobs.length;
      for (const job of jobs) this.noteEndOfTransaction(job);
      yield jobs.filter(({ key }) => !previous.has(key));
      if (jobs.length > 0) previous = new Set(jobs.map(({ key }) => key));
    }
  }
}
