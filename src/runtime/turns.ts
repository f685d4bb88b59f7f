import { setImmediate } from 'node:timers/promises';

const TURN_MS = 10;

/**
 * Paces a long computation. All stages of a process share its event loop, so while one computes, no heartbeat is
 * sent and no sink starts its next call.
 */
export class Turns {
  private startedAt = performance.now();

  get isOver(): boolean {
    return performance.now() - this.startedAt >= TURN_MS;
  }

  async next(): Promise<void> {
    await setImmediate();
    this.startedAt = performance.now();
  }
}
