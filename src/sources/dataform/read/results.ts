import { GoogleError, outcomeOf } from '../../../clients/google/errors.js';
import { distinct, getOrAdd } from '../../../model/collections.js';
import { labelOf } from '../../../model/environment.js';
import type { EventTime } from '../../../model/time.js';
import type { AssertionResult, Compilation, ImportMark } from '../analysis/reading.js';
import type { EnvironmentRuns, Outcome, Run, Runs } from './history.js';
import { unreachable, type Walk } from './findings.js';

/** As the service and the open-source CLI word it. Any other failure is of the query, not of the data. */
const BAD_DATA = /Assertion failed(?:, expected zero rows|: query returned \d+ row)/i;

/**
 * The results of the runs that the mark does not cover, and the mark that covers them too. `listedSince`
 * is the earliest mark of the repository's environments, which share one listing.
 */
export async function readResults(
  environment: EnvironmentRuns,
  mark: ImportMark,
  listedSince: EventTime,
  walk: Walk,
): Promise<Pick<Compilation, 'results' | 'mark'>> {
  const { compilation, history } = environment;
  const { findings, startedAt, configuration } = walk;
  const { maxInvocationsPerRepository: maxListed } = configuration.limits;
  const label = labelOf(compilation.environment);
  const results = new Map<string, AssertionResult[]>();
  const kinds = new Map(compilation.actions.map(({ target, kind }) => [target, kind]));
  if (!compilation.actions.some(({ kind }) => kind === 'ASSERTION')) return { results };

  const runs = await outcomeOf(history.runs(listedSince));
  if (runs instanceof GoogleError) {
    findings.gap('RUNS_UNREADABLE', label, runs);
    return { results, mark };
  }
  if (runs.unreachable.length > 0) findings.gap('RUNS_UNREADABLE', label, unreachable(runs.unreachable));
  if (hidesNewRuns(runs, mark)) {
    const message = `Only ${maxListed} invocations are listed (limits.maxInvocationsPerRepository); the results of the others are not imported`;
    findings.gap('RUNS_LIMITED', label, message);
  }

  const { read, owed } = await readNewRuns(environment, runs, mark, walk);
  const imported: Run[] = [];
  const unevaluated = new Map<string, string>();
  for (const [run, outcomes] of [...read].reverse()) {
    for (const { target, state, at, failureReason } of outcomes) {
      if (kinds.get(target) !== 'ASSERTION' || (state !== 'SUCCEEDED' && state !== 'FAILED')) continue;
      const passed = state === 'SUCCEEDED';
      // A query that fails has not shown the data to be sound. With no result, the last pass would go on showing.
      getOrAdd(results, target, () => []).push({ invocation: run.name, at, passed });
      if (!passed && !BAD_DATA.test(failureReason))
        unevaluated.set(target, `In invocation ${run.name}: ${failureReason || 'no reason is given'}`);
    }
    // An action that a broken compilation lacks may prove to be an assertion once it is mended.
    const isInDoubt = compilation.isBroken && outcomes.some(({ target }) => !kinds.has(target));
    (isInDoubt ? owed : imported).push(run);
  }
  for (const [target, message] of unevaluated) findings.gap('ASSERTION_NOT_EVALUATED', target, message);
  return { results, mark: advance(mark, runs, { imported, owed, startedAt, maxDone: maxListed }) };
}

/** Newest first, up to the environment's share. */
async function readNewRuns(
  environment: EnvironmentRuns,
  runs: Runs,
  mark: ImportMark,
  { configuration, findings }: Walk,
): Promise<{ read: Map<Run, Outcome[]>; owed: Run[] }> {
  const share = configuration.limits.maxInvocationsQueriedPerEnvironment;
  const label = labelOf(environment.compilation.environment);
  const done = new Set(mark.done);
  const fresh = runs.items.filter(({ name, start }) => start >= mark.since && !done.has(name));
  const read = new Map<Run, Outcome[]>();
  const owed: Run[] = [];
  let firstFailure: GoogleError | undefined;
  let queried = 0;

  for (const [index, run] of fresh.entries()) {
    try {
      if (!(await environment.has(run))) continue;
      if (!run.isFinished) owed.push(run);
      else if (queried++ < share) read.set(run, await environment.outcomesOf(run));
      else {
        const message = `Only the newest ${share} new invocations are read (limits.maxInvocationsQueriedPerEnvironment); later crawls read the others`;
        findings.gap('RUNS_LIMITED', label, message);
        for (const older of fresh.slice(index)) owed.push(older);
        break;
      }
    } catch (error) {
      if (!(error instanceof GoogleError)) throw error;
      firstFailure ??= error;
      owed.push(run);
    }
  }
  if (firstFailure) findings.gap('RUNS_UNREADABLE', label, firstFailure);
  return { read, owed };
}

/** A run may show in the listing later than one that began after it. */
const LISTING_DELAY: EventTime = 3_600_000_000;

/** Whether the listing's cap may hide runs that the mark does not cover. */
function hidesNewRuns({ items, isCapped, cameInOrder }: Runs, mark: ImportMark): boolean {
  return isCapped && !(cameInOrder && (items.at(-1)?.start ?? Infinity) <= mark.since);
}

interface Progress {
  imported: readonly Run[];
  /** Still running, beyond this crawl's share, or unreadable: a later crawl must come back to them. */
  owed: readonly Run[];
  startedAt: EventTime;
  maxDone: number;
}

/** Moves `since` by the times of the runs that were seen, so that our own clock cannot carry it past one. */
function advance(mark: ImportMark, runs: Runs, { imported, owed, startedAt, maxDone }: Progress): ImportMark {
  const done = new Set([...mark.done, ...imported.map(({ name }) => name)]);
  const [newest, oldest] = [runs.items[0], runs.items.at(-1)];
  const mayLackAny = runs.unreachable.length > 0 || (runs.isCapped && !runs.cameInOrder);
  if (!newest || !oldest || mayLackAny) return { since: mark.since, done: distinct(done).slice(-maxDone) };

  const settled = Math.min(newest.start, startedAt) - LISTING_DELAY;
  // What lies behind the cap only recedes further, so waiting for it would hold the mark for ever.
  const reached = runs.isCapped ? Math.max(settled, oldest.start) : settled;
  const since = Math.max(
    mark.since,
    owed.reduce((earliest, { start }) => Math.min(earliest, start), reached),
  );
  const kept = runs.items.filter(({ name, start }) => start >= since && done.has(name));
  return { since, done: distinct(kept.map(({ name }) => name)) };
}
