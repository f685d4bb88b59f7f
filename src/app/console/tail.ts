import { setImmediate as turn } from 'node:timers/promises';
import type { KafkaRecord } from '../../clients/kafka/record.js';
import type { Topic } from '../../clients/kafka/topic.js';
import { chunks } from '../../model/collections.js';

/** Requests, and the other roles of the process, get a turn after so many. */
const RECORDS_AT_ONCE = 200;

/** Reads a topic on from where it last stopped. It joins no group and commits nothing. */
export class Tail {
  private readonly next: number[] = [];
  /** How many offsets there are to read, and how many have been. */
  readonly progress = { total: 0, done: 0 };
  /** Whether it began after the start of the topic. */
  hasSkipped = false;

  constructor(
    private readonly topic: Topic,
    private readonly take: (records: KafkaRecord[], signal: AbortSignal) => Promise<void> | void,
    /** How many offsets before the end of a partition it begins. */
    private readonly lookBack = Infinity,
  ) {}

  async catchUp(signal: AbortSignal): Promise<void> {
    const ranges = (await this.topic.extents()).map(({ partition, start, end }) => {
      const from = this.next[partition] ?? end - this.lookBack;
      this.hasSkipped ||= this.next[partition] === undefined && from > start;
      return { partition, from: Math.min(end, Math.max(start, from)), end };
    });
    this.progress.total = ranges.reduce((sum, { from, end }) => sum + end - from, this.progress.done);
    for (const { partition, from, end } of ranges) {
      this.next[partition] = from;
      for await (const fetched of this.topic.read(partition, from, end)) {
        for (const records of chunks(fetched, RECORDS_AT_ONCE)) {
          signal.throwIfAborted();
          await this.take(records, signal);
          this.advance(partition, (records.at(-1) as KafkaRecord).offset + 1);
          await turn();
        }
      }
      this.advance(partition, end);
    }
  }

  private advance(partition: number, to: number): void {
    this.progress.done += to - (this.next[partition] ?? to);
    this.next[partition] = to;
  }
}
