import { setTimeout as delay } from 'node:timers/promises';
import { FatalError, messageOf, Outage } from './errors.js';
import { failures } from './failures.js';
import type { Log } from './log.js';
import { currentWatchdog, pauseWatchdog } from './watchdog.js';

/** The context of a piece of work: the signal that cancels it, and its logger. */
export interface Task {
  signal: AbortSignal;
  log: Log;
}

const FIRST_BACKOFF_MS = 100;
const LONGEST_BACKOFF_MS = 15_000;

/** Rejects with the signal's own reason, which kafkajs needs back unchanged in order to rejoin. */
export async function sleep(milliseconds: number, signal?: AbortSignal): Promise<void> {
  await pauseWatchdog(delay(milliseconds, undefined, { signal })).catch(() => signal?.throwIfAborted());
}

/** Doubles with each attempt, with jitter so that instances do not retry in step. */
export function backoffMs(attempt: number): number {
  return Math.min(FIRST_BACKOFF_MS * 2 ** (attempt - 1), LONGEST_BACKOFF_MS) * (0.75 + Math.random() / 2);
}

interface RetryOptions extends Task {
  attempts?: number;
  retryIf?: (error: unknown) => boolean;
  /** What is done between two attempts, instead of logging and backing off. */
  pause?: (error: unknown, attempt: number) => Promise<void>;
}

/** Runs the work until it succeeds, by default for ever: an outage means waiting. */
export async function retry<T>(work: () => Promise<T>, options: RetryOptions): Promise<T> {
  const { signal, attempts = Infinity, retryIf = (error) => !(error instanceof FatalError) } = options;
  const watchdog = currentWatchdog();
  try {
    for (let attempt = 1; ; attempt += 1) {
      signal.throwIfAborted();
      watchdog?.progressed();
      try {
        const result = await work();
        failures.mended(work);
        return result;
      } catch (error) {
        signal.throwIfAborted();
        if (attempt >= attempts || !retryIf(error)) throw error;
        watchdog?.failed(work, error);
        failures.failed(work, error, options.log);
        await (options.pause?.(error, attempt) ?? backOff(error, attempt, options));
      }
    }
  } finally {
    watchdog?.recovered(work);
    failures.forget(work);
  }
}

export function backOff(error: unknown, attempt: number, { signal, log }: Task): Promise<void> {
  log.warn({ error: messageOf(error), attempt }, 'Failed; will try again');
  if (error instanceof Error)
    log.debug({ stack: error.stack?.replace(error.message, '') }, 'Where it failed');
  return sleep(backoffMs(attempt), signal);
}

/** Polls quickly at first, since most waits are short. */
export async function until(holds: () => Promise<boolean> | boolean, signal?: AbortSignal): Promise<void> {
  for (let pauseMs = 10; !(await holds()); pauseMs = Math.min(pauseMs * 1.5, 250))
    await sleep(pauseMs, signal);
}

/** Ends quietly if the work fails once the signal has told it to stop. */
export async function untilAborted(signal: AbortSignal, work: () => Promise<unknown>): Promise<void> {
  await work().catch((error: unknown) => {
    if (!signal.aborted) throw error;
  });
}

/** Like `Promise.all`, but a failure waits for the rest, so that no work outlives its caller. */
export async function allFinished<T>(work: Iterable<Promise<T>>): Promise<T[]> {
  const results = await Promise.allSettled(work);
  return results.map((result) => {
    if (result.status === 'rejected') throw result.reason;
    return result.value;
  });
}

/** `allFinished` over the items, with at most `concurrency` under way. */
export async function inParallel<T, R>(
  items: Iterable<T>,
  concurrency: number,
  work: (item: T) => Promise<R>,
): Promise<R[]> {
  const all = [...items];
  const waiting = all.entries();
  const results = new Array<R>(all.length);
  let firstFailure: { index: number; error: unknown } | undefined;
  const takeTurns = async (): Promise<void> => {
    for (const [index, item] of waiting) {
      try {
        results[index] = await work(item);
      } catch (error) {
        if (index < (firstFailure?.index ?? Infinity)) firstFailure = { index, error };
      }
    }
  };
  await Promise.all(Array.from({ length: Math.min(concurrency, all.length) }, takeTurns));
  if (firstFailure) throw firstFailure.error;
  return results;
}

/** Retries one step of a batch through an outage, so that the steps before it need not be repeated. */
export function retryOutages<T>(work: () => Promise<T>, { signal, log }: Task): Promise<T> {
  return retry(work, { signal, log, retryIf: (error) => error instanceof Outage });
}
