/**
 * Tells work that is slow or waiting from work that hangs. Sleeping, retrying, reading a topic and calling an
 * outside system report to the watchdog of the work that does so. Only a long computation must report by itself.
 */
import { AsyncLocalStorage } from 'node:async_hooks';
import { messageOf } from './errors.js';
import { RECOVERED_AFTER_MS } from './failures.js';

/** Something that holds work up. Times are those of `performance.now()`. */
export interface Wait {
  /** Safe to show. */
  reason: string;
  since: number;
  /** Whether a call keeps failing, as opposed to taking its time. */
  isOutage: boolean;
}

const current = new AsyncLocalStorage<Watchdog>();

export function currentWatchdog(): Watchdog | undefined {
  return current.getStore();
}

export class Watchdog {
  private progressAt = performance.now();
  private pauses = 0;
  private readonly waits = new Map<object, Wait & { expiresAt: number }>();

  /** Makes this the watchdog of the work, and of everything that the work starts. */
  watch<T>(work: () => T): T {
    return current.run(this, work);
  }

  /** How long the work has gone without progress. */
  get silentMs(): number {
    return this.pauses > 0 ? 0 : performance.now() - this.progressAt;
  }

  get currentWaits(): Wait[] {
    return [...this.waits.values()].filter(({ expiresAt }) => performance.now() <= expiresAt);
  }

  progressed(): void {
    this.progressAt = performance.now();
  }

  pausedDuring<T>(pending: Promise<T>): Promise<T> {
    this.pauses += 1;
    return pending.finally(() => {
      this.pauses -= 1;
      this.progressed();
    });
  }

  waitingFor<T>(reason: string, pending: Promise<T>): Promise<T> {
    this.waits.set(pending, { reason, since: performance.now(), isOutage: false, expiresAt: Infinity });
    return pending.finally(() => this.waits.delete(pending));
  }

  /** An attempt of a retry loop has failed. The outage lasts until `recovered`, or until the failures stop. */
  failed(loop: object, error: unknown): void {
    this.progressed();
    const since = this.waits.get(loop)?.since ?? this.progressAt;
    const expiresAt = this.progressAt + RECOVERED_AFTER_MS;
    this.waits.set(loop, { reason: messageOf(error), since, isOutage: true, expiresAt });
  }

  recovered(loop: object): void {
    this.waits.delete(loop);
  }
}

export function reportProgress(): void {
  currentWatchdog()?.progressed();
}

/** Only for a wait that is sure to end, such as a timer or a call with a timeout. */
export function pauseWatchdog<T>(pending: Promise<T>): Promise<T> {
  return currentWatchdog()?.pausedDuring(pending) ?? pending;
}

/** Shows the reason in the health report during the wait. The watchdog keeps running. */
export function waitingFor<T>(reason: string, pending: Promise<T>): Promise<T> {
  return currentWatchdog()?.waitingFor(reason, pending) ?? pending;
}
