import { retry, sleep, type Task } from '../../runtime/waiting.js';
import { GoogleError } from './errors.js';

/** In milliseconds. Tests hand in one that does not wait. */
export interface Clock {
  now: () => number;
  sleep: (milliseconds: number, signal: AbortSignal) => Promise<void>;
}

export const WALL_CLOCK: Clock = { now: () => Date.now(), sleep };

export interface RetryPolicy extends Task {
  attempts: number;
  clock: Clock;
}

const MINUTE_MS = 60_000;
/** With this step, the waits between the default five attempts add up to a minute, over which Google counts quotas. */
const STEP_MS = 6_000;
const LONGEST_STEP_MS = 30_000;
const LONGEST_ASKED_WAIT_MS = 5 * MINUTE_MS;

/** Retries transient failures, after the wait that Google asks for or a growing one. */
export function retryTransient<T>(
  work: () => Promise<T>,
  { signal, log, attempts, clock }: RetryPolicy,
): Promise<T> {
  return retry(work, {
    signal,
    log,
    attempts,
    retryIf: (error) => error instanceof GoogleError && Boolean(error.particulars.isTransient),
    pause: (error, attempt) => {
      const { particulars, message } = error as GoogleError;
      const growing = Math.min(attempt * STEP_MS + Math.round(Math.random() * 1000), LONGEST_STEP_MS);
      const waitMs = Math.min(particulars.waitMs ?? growing, LONGEST_ASKED_WAIT_MS);
      log.warn({ error: message, attempt, waitMs }, 'A call to Google failed; will try again');
      return clock.sleep(waitMs, signal);
    },
  });
}

/** Lets at most so many requests start within any minute. */
export class Pace {
  private readonly turns: number[] = [];

  constructor(
    private readonly perMinute: number,
    private readonly policy: RetryPolicy,
    /** The setting that gave `perMinute`, for the log. */
    private readonly setting = 'limits.invocationRequestsPerMinute',
  ) {}

  async turn(): Promise<void> {
    const { clock, signal, log } = this.policy;
    const now = clock.now();
    const oldest = this.turns.length < this.perMinute ? undefined : this.turns.shift();
    const waitMs = oldest === undefined ? 0 : Math.max(0, oldest + MINUTE_MS - now);
    this.turns.push(now + waitMs);
    if (waitMs > 5000) log.info({ waitMs }, `Waiting, to keep to ${this.setting}`);
    if (waitMs > 0) await clock.sleep(waitMs, signal);
  }
}
