import { failures } from '../../runtime/failures.js';
import { type Wait, Watchdog } from '../../runtime/watchdog.js';

export const CONSUMER_STATES = ['joining', 'idle', 'working', 'waiting', 'stuck'] as const;

export interface Condition {
  state: (typeof CONSUMER_STATES)[number];
  partitions: number;
  /** What has held the member up longest. An outage takes precedence over other waits. */
  wait?: Wait;
}

/** What a group member is doing. One watchdog follows its fetching, and one each batch in progress. */
export class ConsumerHealth {
  /** Whether the member has ever joined its group. */
  hasJoined = false;
  /** Of the records handed to the handler, those committed are either `out` or `rejected`. */
  readonly records = { in: 0, out: 0, rejected: 0 };
  private partitions?: number;
  private readonly fetching = new Watchdog();
  private readonly batches = new Map<Watchdog, string | undefined>();
  private lastCrash?: unknown;

  joined(partitions: number): void {
    this.hasJoined = true;
    this.partitions = partitions;
    this.fetching.progressed();
  }

  left(): void {
    this.partitions = undefined;
    this.fetching.progressed();
  }

  /** A member with no partition fetches too, so it does not look stuck. */
  fetched(): void {
    this.fetching.progressed();
    this.fetching.recovered(this);
    if (this.lastCrash) failures.mendedAfter(this.lastCrash);
    this.lastCrash = undefined;
  }

  crashed(error: unknown): void {
    this.fetching.failed(this, error);
    this.lastCrash = error;
  }

  /** Runs a batch, or other work of the member, under a watchdog of its own. `batch` names it in reports. */
  async watch<T>(work: () => Promise<T>, batch?: string): Promise<T> {
    const watchdog = new Watchdog();
    this.batches.set(watchdog, batch);
    try {
      return await watchdog.watch(work);
    } finally {
      this.batches.delete(watchdog);
      this.fetching.progressed();
    }
  }

  condition(stuckAfterMs: number): Condition {
    const [wait] = this.waits().sort((a, b) => Number(b.isOutage) - Number(a.isOutage) || a.since - b.since);
    const partitions = this.partitions ?? 0;
    if (this.stuck(stuckAfterMs).length > 0) return { state: 'stuck', partitions };
    if (wait) return { state: 'waiting', partitions, wait };
    if (this.batches.size > 0) return { state: 'working', partitions };
    return { state: this.partitions === undefined ? 'joining' : 'idle', partitions };
  }

  waits(): Wait[] {
    return this.watchdogs().flatMap((watchdog) => watchdog.currentWaits);
  }

  /** The work that has been silent for too long. A batch is named by its partition. */
  stuck(stuckAfterMs: number): { batch?: string; silentMs: number }[] {
    return this.watchdogs()
      .filter(({ silentMs }) => silentMs > stuckAfterMs)
      .map((watchdog) => ({ batch: this.batches.get(watchdog), silentMs: watchdog.silentMs }));
  }

  /** Nothing is fetched during a batch, so the watchdog of fetching counts only between batches. */
  private watchdogs(): Watchdog[] {
    return this.batches.size > 0 ? [...this.batches.keys()] : [this.fetching];
  }
}
