/** What a subject's sightings tell of job runs: the last run, the last write, and since when a job fails. */
import { greatest } from './collections.js';
import { Failures } from './failures.js';
import { type Ref, subjectId } from './ref.js';
import { resultsByRun } from './results.js';
import {
  dayOf,
  daysOf,
  forgottenSpan,
  latestOf,
  longestGap,
  newestFirst,
  oldestOfFullSeries,
} from './sightings.js';
import { type Attributes, ofKind, oldestFirst, type Sighting, type Statement } from './statement.js';
import type { Subject } from './subject.js';
import { DAY, type EventTime, parseEventTime } from './time.js';

export interface LastRun {
  state: 'RUNNING' | 'COMPLETE' | 'FAIL' | 'ABORT';
  /** When it ended, or when it was last heard of. */
  at: EventTime;
  startedAt?: EventTime;
  error?: string;
}

export interface LastWrite {
  at: EventTime;
  /** The rows that the run wrote. */
  rows?: number;
}

/** The run id of a JobEvent's sighting on the job's activity. */
export const NO_RUN = '';

/** The last run of a check is its last result. */
export function lastRunOf({ ref, statements }: Subject): LastRun | undefined {
  if (ref.type === 'check') return lastResultOf(statements);
  const seen = ownSightings(ref, statements, 'activity').filter(({ run }) => run !== NO_RUN);
  const [newest] = seen;
  if (!newest) return crawledRun(statements);
  const ofRun = ({ run }: Sighting): boolean => run === newest.run;
  const startedAt = seen.findLast((one) => ofRun(one) && one.started)?.at;
  const failure = ownSightings(ref, statements, 'failure').find(ofRun);
  if (failure) {
    const { state = 'FAIL', error } = newestAttribute(statements, 'lastFailure') ?? {};
    return { state, at: failure.at, startedAt, error };
  }
  const completion = seen.find((one) => ofRun(one) && one.completed);
  return { state: completion ? 'COMPLETE' : 'RUNNING', at: (completion ?? newest).at, startedAt };
}

function lastResultOf(statements: readonly Statement[]): LastRun | undefined {
  const [[result] = []] = resultsByRun(statements);
  if (!result) return undefined;
  const { check, metric } = result.content;
  return { state: check.isMetric || metric === 0 ? 'COMPLETE' : 'FAIL', at: result.sighting.at };
}

const DATAFORM_STATES: Record<string, LastRun['state']> = {
  SUCCEEDED: 'COMPLETE',
  FAILED: 'FAIL',
  CANCELLED: 'ABORT',
};

/** A Dataform action sends no events, but a crawl with `runMetadata` notes its last run. */
function crawledRun(statements: readonly Statement[]): LastRun | undefined {
  const noted = new Map(newestAttribute(statements, 'fromLastRun')?.properties);
  const state = DATAFORM_STATES[noted.get('lastRunState') ?? ''];
  const at = parseEventTime(noted.get('lastRunAt') ?? '');
  return state && at !== undefined ? { state, at } : undefined;
}

/** The small part of a statement from which the last run and the last write follow. */
export function outlineOf(one: Statement): Statement[] {
  const { content } = one;
  if (content.kind === 'activity' || content.kind === 'failure') return [one];
  if (content.kind !== 'description' || content.signature) return [];
  const { lastFailure, fromLastRun } = content.attributes;
  return [{ ...one, content: { ...content, attributes: { lastFailure, fromLastRun } } }];
}

/** The last write by a run that completed or reported its rows, and did not fail. */
export function lastWriteOf({ statements }: Subject): LastWrite | undefined {
  const failures = new Failures(statements);
  const descriptions = ofKind(statements, 'description');
  const hasCompleted = completionsIn(descriptions, failures);
  const writes = descriptions
    .flatMap(({ content, seen }) => (content.written ? latestOf(seen) : []))
    .filter((one) => one.run !== undefined && !failures.includes(one))
    .sort(newestFirst);
  const last = writes.find((one) => one.rows !== undefined || hasCompleted(one));
  const counted = writes.find(({ run, rows }) => run === last?.run && rows !== undefined);
  return last && { at: last.at, rows: counted?.rows };
}

/** The time of the first failure since the job last completed. A streaming job is mended by running again. */
export function failingSince({ ref, statements }: Subject): EventTime | undefined {
  const failed = ownSightings(ref, statements, 'failure');
  if (failed.length === 0) return undefined;
  const failures = new Failures(statements, subjectId(ref));
  const activity = ownSightings(ref, statements, 'activity');
  const streams = isStreaming(statements);
  const mendedAt = greatest(
    [...activity, ...ofKind(statements, 'lineage').flatMap(({ seen }) => seen)]
      .filter((one) => one.run && (one.completed ?? streams) && !failures.includes(one))
      .map(({ at }) => at),
  );
  const since = failed.findLast(({ at }) => at > mendedAt)?.at;
  const forgotten = forgottenSpan(failed);
  if (since === undefined || !forgotten || since < forgotten.until || mendedAt > forgotten.until)
    return since;

  // The first failure has been forgotten, so its day stands in for it.
  const lastGoodDay = greatest(daysOf(activity).filter((day) => !failures.happenedOn(day)));
  const from = Math.max(dayOf(mendedAt), Math.min(lastGoodDay, dayOf(since)));
  return Math.max(mendedAt, DAY * Math.min(...daysOf(failed).filter((day) => day >= from)));
}

/** The longest time for which the job has sent no event, in days. It is 0 if the job was seen on a single day. */
export function longestSilence(statements: readonly Statement[]): number {
  const dated = statements.filter(({ content }) => ['activity', 'lineage'].includes(content.kind));
  const times = dated.flatMap(({ seen }) => seen.map(({ at }) => at));
  const last = greatest(times);
  // A single night's runs can cross midnight.
  const isOneNight = times.every((at) => last - at < DAY / 2);
  return isOneNight ? 0 : longestGap(dated.flatMap(({ seen }) => daysOf(seen)));
}

export function isStreaming(statements: readonly Statement[]): boolean {
  return isStreamingType(newestAttribute(statements, 'jobType'));
}

/** A service, like a stream, has no end at which it would complete. */
export function isStreamingType(jobType: Record<string, string> | null | undefined): boolean {
  return /^(?:STREAMING|SERVICE)$/i.test(jobType?.processingType ?? '');
}

/**
 * Tells whether a sighting on a dataset is of a run that has completed, or of no run. A run from before its job's
 * remembered completions is taken to have completed.
 */
export function completionsIn(
  descriptions: readonly Statement[],
  failures: Failures,
): (sighting: Sighting) => boolean {
  const completions = descriptions
    .flatMap((one) => failures.without(one))
    .filter(({ completed }) => completed);
  const runs = new Set(completions.map(({ job, run }) => `${job} ${run}`));
  const forgottenUntil = new Map(oldestOfFullSeries(completions).map(({ job, at }) => [job, at]));
  return ({ at, run, job }) =>
    run === undefined || runs.has(`${job} ${run}`) || at <= (forgottenUntil.get(job) ?? -Infinity);
}

/** Newest first. A job also holds the failures of the jobs that renamed its tables. */
function ownSightings(ref: Ref, statements: readonly Statement[], kind: 'activity' | 'failure'): Sighting[] {
  const id = subjectId(ref);
  return ofKind(statements, kind)
    .flatMap(({ content, seen }) => (content.job === id ? seen : []))
    .sort(newestFirst);
}

function newestAttribute<Key extends 'jobType' | 'lastFailure' | 'fromLastRun'>(
  statements: readonly Statement[],
  key: Key,
): Attributes[Key] | undefined {
  const stating = ofKind(statements, 'description').filter(
    ({ content }) => content.attributes[key] !== undefined,
  );
  return oldestFirst(stating).at(-1)?.content.attributes[key];
}
