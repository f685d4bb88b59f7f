/**
 * Tells work that is slow or waiting from work that hangs. A pulse is found by the work's abort signal,
 * which already reaches every loop and every wait, so the work itself needs to know nothing of it. Where
 * work has derived a signal of its own, its log still leads to the pulse.
 */
import { messageOf } from './errors.js';
import { RECOVERED_AFTER_MS } from './failures.js';
import type { Log } from './log.js';
import type { Task } from './waiting.js';

export interface Wait {
  /** Safe to show. */
  reason: string;
  since: number;
  /** Something fails and is tried again, rather than taking its time. */
  isOutage: boolean;
}

const pulses = new WeakMap<AbortSignal | Log, Pulse>();

export function pulseOf({ signal, log }: Partial<Task>): Pulse | undefined {
  return (signal && pulses.get(signal)) ?? (log && pulses.get(log));
}

export class Pulse {
  private lastAt = performance.now();
  private excuses = 0;
  private readonly waits = new Map<object, Wait & { lastAt: number }>();

  /** Each time that the work asks the signal whether to stop, it shows that it is alive. */
  follow(signal: AbortSignal, log?: Log): this {
    const throwIfAborted = signal.throwIfAborted.bind(signal);
    signal.throwIfAborted = () => {
      this.beat();
      throwIfAborted();
    };
    pulses.set(signal, this);
    if (log) pulses.set(log, this);
    return this;
  }

  beat(): void {
    this.lastAt = performance.now();
  }

  get silentMs(): number {
    return this.excuses > 0 ? 0 : performance.now() - this.lastAt;
  }

  get currentWaits(): Wait[] {
    const now = performance.now();
    const isOver = (lastAt: number): boolean => now - lastAt > RECOVERED_AFTER_MS;
    return [...this.waits.values()].filter(({ lastAt }) => !isOver(lastAt));
  }

  /** Only for what is sure to end, such as a timer or a call with a timeout. */
  async excuse<T>(pending: Promise<T>): Promise<T> {
    this.excuses += 1;
    try {
      return await pending;
    } finally {
      this.excuses -= 1;
      this.beat();
    }
  }

  /** Says what the work is held up by, without vouching for it. */
  async waitFor<T>(reason: string, pending: Promise<T>): Promise<T> {
    this.waits.set(pending, { reason, since: performance.now(), isOutage: false, lastAt: Infinity });
    return pending.finally(() => this.waits.delete(pending));
  }

  /** One more failure of a loop that retries. Its outage lasts until `recovered`. */
  failed(loop: object, error: unknown): void {
    this.beat();
    const { since = this.lastAt } = this.waits.get(loop) ?? {};
    this.waits.set(loop, { reason: messageOf(error), since, isOutage: true, lastAt: this.lastAt });
  }

  recovered(loop: object): void {
    this.waits.delete(loop);
  }
}

export function excused<T>(pending: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  return pulseOf({ signal })?.excuse(pending) ?? pending;
}

export function waitingFor<T>(reason: string, pending: Promise<T>, task: Partial<Task>): Promise<T> {
  return pulseOf(task)?.waitFor(reason, pending) ?? pending;
}

/** For a signal that is derived from another, and stands for the same work. */
export function sharePulse(from: AbortSignal, to: AbortSignal): void {
  pulseOf({ signal: from })?.follow(to);
}
