/** Reads the jobs of each project from its mark up to now, a UTC day at a time. */
import { GoogleError, SignInError } from '../../clients/google/errors.js';
import { distinct, distinctBy } from '../../model/collections.js';
import { type Gap, gap } from '../../model/gaps.js';
import { refKey } from '../../model/ref.js';
import { inParallel } from '../../runtime/waiting.js';
import { Analyzer } from './analyzer.js';
import type { BigQuery, Job } from './client.js';
import type { HistoryConfiguration } from './configuration.js';
import { type DayContext, DayReader } from './day-reader.js';
import type { KnownJobs } from './known-jobs.js';
import { Listing } from './listing.js';
import { ReadCounter } from './read-counter.js';
import type { Bookmark, HistoryItem, Mark } from './records.js';

export interface CrawlContext {
  configuration: HistoryConfiguration;
  bigQuery: BigQuery;
  /** By project. */
  marks: ReadonlyMap<string, Mark>;
  readCatalog: () => Promise<KnownJobs>;
  /** When the crawl begins, in milliseconds since 1970. */
  now: number;
  tell: (progress: string) => void;
}

export interface Crawl {
  items: HistoryItem[];
  /** By project. They must be stored only once the items are safe in Kafka. */
  marks: Map<string, Mark>;
  /** By project, why it could not be read up to now. */
  failures: Map<string, Gap>;
}

const DAY_MS = 86_400_000;
/** An action beyond this many is completed by its next run. */
const UNMATCHED_REMEMBERED = 1000;
/** BigQuery ends a session after this long, and rolls back its open transaction. */
const LONGEST_SESSION_MS = 7 * DAY_MS;
const GAPS_LISTED = 1000;

export async function crawl(context: CrawlContext): Promise<Crawl> {
  const { configuration, bigQuery, now } = context;
  const { projects, lookbackDays, delaySeconds, adHocQueries } = configuration;
  const analyzer = new Analyzer(bigQuery);
  let catalog: Promise<KnownJobs> | undefined;
  const known = (): Promise<KnownJobs> => (catalog ??= context.readCatalog());
  const until = now - delaySeconds * 1000;
  // A first crawl starts at midnight, so that its totals are those of whole days, whenever it runs.
  const start: Mark = {
    until: (dayOf(until) - lookbackDays) * DAY_MS,
    unfinished: [],
    unmatched: [],
    counts: [],
  };

  const result: Crawl = { items: [], marks: new Map(), failures: new Map() };
  const gaps: Gap[] = [];
  for (const project of distinct(projects)) {
    const listing = new Listing(bigQuery, project);
    const ofProject = { project, adHocQueries, listing, analyzer, known };
    let mark = context.marks.get(project) ?? start;
    // The start is stored even if nothing can be read, or it would move on with the clock and pass jobs by.
    result.marks.set(project, mark);
    try {
      while (mark.until < until) {
        const day = await readDay(
          mark,
          Math.min(until, (dayOf(mark.until) + 1) * DAY_MS),
          ofProject,
          context,
        );
        for (const item of day.items) result.items.push(item);
        gaps.push(...day.gaps);
        mark = day.mark;
        // What a location has left out is read next time, with all the rest. The higher totals then win.
        if (listing.unreachable.size === 0) result.marks.set(project, mark);
      }
      if (listing.unreachable.size > 0)
        throw new GoogleError(`BigQuery could not reach ${distinct(listing.unreachable).join(', ')}`);
    } catch (error) {
      if (!(error instanceof GoogleError)) throw error;
      const code = error instanceof SignInError ? 'GOOGLE_SIGN_IN_FAILED' : 'JOBS_UNREADABLE';
      result.failures.set(project, gap(code, project, error.message));
    }
    if (listing.malformed > 0)
      gaps.push(
        gap('INVALID_JOB', project, `BigQuery listed ${listing.malformed} jobs in an unexpected form`),
      );
  }
  const listed = [
    ...result.failures.values(),
    ...distinctBy(gaps, ({ code, subject }) => `${code} ${subject}`),
  ];
  const items = await withoutUnknownGone(result.items, known);
  return { ...result, items: [...items, { type: 'closing', gaps: listed.slice(0, GAPS_LISTED) }] };
}

/** Only what a history has put into the catalog can go. Any other dropped table would come into the catalog by being named. */
async function withoutUnknownGone(
  items: HistoryItem[],
  known: () => Promise<KnownJobs>,
): Promise<HistoryItem[]> {
  if (!items.some(({ type }) => type === 'gone')) return items;
  const catalog = await known();
  const stated = new Set(
    items.flatMap((item) =>
      'lineage' in item ? item.lineage.used.map(({ dataset }) => refKey(dataset)) : [],
    ),
  );
  return items.filter(
    (item) => item.type !== 'gone' || stated.has(refKey(item.subject)) || catalog.isFromHistory(item.subject),
  );
}

/** Reads the jobs that ended from the mark up to `until`, which is not beyond the mark's day. */
async function readDay(
  mark: Mark,
  until: number,
  dayContext: DayContext,
  { configuration, tell }: CrawlContext,
): Promise<{ items: HistoryItem[]; gaps: Gap[]; mark: Mark }> {
  const { project, listing, known } = dayContext;
  const day = dayOf(mark.until);
  const counter = new ReadCounter(project, day, mark.counts);
  const reader = new DayReader(dayContext, counter);
  const forEach = async (pages: AsyncIterable<Job[]>, work: (job: Job) => Promise<void>): Promise<void> => {
    for await (const jobs of pages) await inParallel(jobs, configuration.limits.maxParallelism, work);
  };

  const unfinished: Bookmark[] = [];
  const inTransactions: Job[] = [];
  let finished = 0;
  const take = async (job: Job): Promise<void> => {
    const { key, createdAt, endedAt = Infinity } = job;
    if (endedAt >= until) {
      unfinished.push({ key, createdAt });
      return;
    }
    finished += 1;
    const isScript = job.work?.kind === 'query' && job.work.isScript;
    if (job.transaction && !isScript) inTransactions.push(job);
    else await reader.add(job);
  };
  await forEach(listing.bookmarked(mark.unfinished), take);
  await forEach(listing.created(mark.until, until), take);
  // A statement of a session takes effect only when a later job commits its transaction.
  for (const job of inTransactions) {
    const { key, createdAt, transaction = '' } = job;
    const isCommitted = listing.committed.get(transaction);
    if (isCommitted) await reader.add(job);
    else if (isCommitted === undefined && until - createdAt < LONGEST_SESSION_MS)
      unfinished.push({ key, createdAt });
  }

  const catalog = mark.unmatched.length > 0 ? await known() : undefined;
  const matched = mark.unmatched.filter(({ labels }) => catalog?.actionsLabelled(labels).length);
  await forEach(listing.bookmarked(matched), (job) => reader.addMatched(job));
  const unmatched = latestRuns([
    ...mark.unmatched.filter((run) => !matched.includes(run)),
    ...reader.unmatched,
  ]);

  tell(`Read ${finished} jobs of ${project} that ended by ${new Date(until).toISOString()}`);
  const totals = counter.changedTotals().map((total): HistoryItem => ({ type: 'reads', ...total }));
  return {
    items: [...reader.items, ...totals],
    gaps: [...reader.gaps.values()],
    mark: { until, unfinished, unmatched, counts: dayOf(until) === day ? counter.all() : [] },
  };
}

/** The last run of each action, for the actions that ran last. */
function latestRuns(runs: Mark['unmatched']): Mark['unmatched'] {
  const byTime = (a: Bookmark, b: Bookmark): number => a.createdAt - b.createdAt;
  const latest = distinctBy(runs.toSorted(byTime), ({ labels }) => `${labels.repository} ${labels.target}`);
  return latest.sort(byTime).slice(-UNMATCHED_REMEMBERED);
}

function dayOf(milliseconds: number): number {
  return Math.floor(milliseconds / DAY_MS);
}
