import { setImmediate } from 'node:timers/promises';
import { reportProgress } from './watchdog.js';

const TURN_MS = 10;

/**
 * Paces a long computation. All stages of a process share its event loop, so while one computes, no heartbeat is
 * sent and no sink starts its next call.
 */
export class Turns {
  private startedAt = performance.now();

  constructor(private readonly signal?: AbortSignal) {}

  get isOver(): boolean {
    return performance.now() - this.startedAt >= TURN_MS;
  }

  /** Lets other work run. Throws if the signal has aborted meanwhile. */
  async next(): Promise<void> {
    await setImmediate();
    reportProgress();
    this.signal?.throwIfAborted();
    this.startedAt = performance.now();
  }
}
