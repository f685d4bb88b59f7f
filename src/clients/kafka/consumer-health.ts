import { failures } from '../../runtime/failures.js';
import type { Log } from '../../runtime/log.js';
import { Pulse, type Wait } from '../../runtime/pulse.js';

export const CONSUMER_STATES = ['joining', 'idle', 'working', 'waiting', 'stuck'] as const;

export interface Condition {
  state: (typeof CONSUMER_STATES)[number];
  partitions: number;
  /** What has held it up longest. An outage comes before any other wait. */
  wait?: Wait;
}

/** What a group member is doing, as far as its signs of life tell. */
export class ConsumerHealth {
  /** Whether it has ever been let into its group. */
  hasJoined = false;
  /** Of the records handed to the handler, those committed are either `out` or `rejected`. */
  readonly records = { in: 0, out: 0, rejected: 0 };
  private partitions?: number;
  private readonly own = new Pulse();
  private readonly batches = new Map<Pulse, Log | undefined>();
  private lastCrash?: unknown;

  joined(partitions: number): void {
    this.hasJoined = true;
    this.partitions = partitions;
    this.own.beat();
  }

  left(): void {
    this.partitions = undefined;
    this.own.beat();
  }

  /** Also one with no partition fetches, and finds nothing. */
  fetched(): void {
    this.own.beat();
    this.own.recovered(this);
    if (this.lastCrash) failures.mendedAfter(this.lastCrash);
    this.lastCrash = undefined;
  }

  crashed(error: unknown): void {
    this.own.failed(this, error);
    this.lastCrash = error;
  }

  /** Follows the work that has this signal, and this log, to itself. Gives the function to call at its end. */
  watch(signal: AbortSignal, log?: Log): () => void {
    const pulse = new Pulse().follow(signal, log);
    this.batches.set(pulse, log);
    return () => {
      this.batches.delete(pulse);
      this.own.beat();
    };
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
    return this.pulses().flatMap((pulse) => pulse.currentWaits);
  }

  /** The work that has been silent for too long. A batch is named by its partition. */
  stuck(stuckAfterMs: number): { batch?: string; silentMs: number }[] {
    return this.pulses()
      .filter(({ silentMs }) => silentMs > stuckAfterMs)
      .map((pulse) => {
        const { topic, partition } = this.batches.get(pulse)?.bindings() ?? {};
        return { batch: topic ? `${topic}[${partition}]` : undefined, silentMs: pulse.silentMs };
      });
  }

  /** Nothing is fetched while a batch is worked on. */
  private pulses(): Pulse[] {
    return this.batches.size > 0 ? [...this.batches.keys()] : [this.own];
  }
}
