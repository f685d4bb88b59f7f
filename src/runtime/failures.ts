import type { Log } from './log.js';

/** A piece of work that has failed, and that is being tried again. Times are in milliseconds since 1970. */
export interface Failure {
  /** The error of the latest attempt. */
  error: unknown;
  /** The logger's bindings, such as the stage, say whose work failed. */
  log: Log;
  firstAt: number;
  lastAt: number;
  /** Set once an attempt succeeds. It stays unset if the work is only given up, as in a rebalance. */
  isMended?: boolean;
}

/** Every call times out sooner than this. So an attempt that has run for this long has got past the call that failed. */
export const RECOVERED_AFTER_MS = 120_000;

export class Failures {
  private readonly byWork = new Map<object, Failure>();

  failed(work: object, error: unknown, log: Log): void {
    const now = Date.now();
    const earlier = this.byWork.get(work);
    if (earlier && isRecent(earlier)) Object.assign(earlier, { error, lastAt: now });
    else this.byWork.set(work, { error, log, firstAt: now, lastAt: now });
  }

  mended(work: object): void {
    const failure = this.byWork.get(work);
    if (failure) failure.isMended = true;
    this.forget(work);
  }

  /** For work that never returns while it succeeds, such as a consumer. Its last error identifies it. */
  mendedAfter(error: unknown): void {
    for (const [work, failure] of this.byWork) if (failure.error === error) this.mended(work);
  }

  forget(work: object): void {
    this.byWork.delete(work);
  }

  current(): Failure[] {
    return [...this.byWork.values()].filter(isRecent);
  }
}

function isRecent({ lastAt }: Failure): boolean {
  return Date.now() - lastAt <= RECOVERED_AFTER_MS;
}

/** The failures of this process. Like metrics, they are recorded where they happen and read by the monitor. */
export const failures = new Failures();
