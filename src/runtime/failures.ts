import type { Log } from './log.js';

/** A piece of work that has failed, and that is being tried again. Times are in milliseconds since 1970. */
export interface Failure {
  /** Of the latest attempt. */
  error: unknown;
  /** Its bindings say whose work it is. */
  log: Log;
  firstAt: number;
  lastAt: number;
  /** Set once an attempt succeeds. Work that is only given up, as in a rebalance, is not mended. */
  isMended?: boolean;
}

/** Calls time out sooner than this, so an attempt that has lasted this long is past what failed the last one. */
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

  /** For work that never returns while it goes well, such as a consumer, and is known by its last error. */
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

/** Those of this process. Like its metrics, they are noted wherever they happen and read in one place. */
export const failures = new Failures();
