import { performance } from 'node:perf_hooks';
import { sleep } from '../../runtime/waiting.js';
import type { GroupHooks } from './protocol/group-hooks.js';

/** How long a stage lets records gather before it works on them. */
export const FLUSH_INTERVAL_MS = 100;
/** The interval while the event loop is busy. Larger batches then get the work done sooner. */
export const BUSY_FLUSH_INTERVAL_MS = 1000;
const BUSY_UTILIZATION = 0.8;

/**
 * Limits a member that has caught up to one fetch per interval, so that records arrive in batches.
 * A member that was idle takes a record at once, and a member that lags never waits. `busyIntervalMs` lets a
 * stage choose its own interval for a busy process.
 */
export function paced(busyIntervalMs = (): number => BUSY_FLUSH_INTERVAL_MS): GroupHooks['fetch'] {
  const caughtUpAt = new Map<number, number>();
  return async (broker, fetch) => {
    await gather(caughtUpAt.get(broker) ?? -Infinity, busyIntervalMs());
    const batches = await fetch();
    const taken = batches.filter((batch) => !batch.isEmpty());
    const isAtEnd = taken.length > 0 && taken.every((batch) => Number(batch.offsetLag()) <= 0);
    if (isAtEnd) caughtUpAt.set(broker, performance.now());
    else caughtUpAt.delete(broker);
    return batches;
  };
}

async function gather(since: number, busyIntervalMs: number): Promise<void> {
  const leftOf = (intervalMs: number): number => since + intervalMs - performance.now();
  const start = performance.eventLoopUtilization();
  if (leftOf(FLUSH_INTERVAL_MS) > 0) await sleep(leftOf(FLUSH_INTERVAL_MS));
  for (let mark = start; leftOf(busyIntervalMs) > 0;) {
    if (performance.eventLoopUtilization(mark).utilization < BUSY_UTILIZATION) return;
    mark = performance.eventLoopUtilization();
    await sleep(Math.min(FLUSH_INTERVAL_MS, leftOf(busyIntervalMs)));
  }
}
