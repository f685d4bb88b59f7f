/**
 * Reads the `catalog` topic, which is both the output of merge and its changelog. There is one rule for reading:
 * a subject is the join of all its records so far. Callers need know nothing of keys and generations.
 */
import type { KafkaRecord } from '../../clients/kafka/record.js';
import type { TypedTopic } from '../../clients/kafka/typed-topic.js';
import type { Cache } from '../../clients/redis/cache.js';
import type { Subject } from '../../model/subject.js';
import { yieldingToOthers } from '../../runtime/streams.js';
import type { CatalogRecord } from '../records.js';
import { CatalogFollower } from './follower.js';
import { OffsetIndex } from './offset-index.js';
import { absorb } from './keys.js';
import { LatestRecords } from './latest-records.js';

export { holdsState, holdsTimes, replayKey, subjectIdOf, versionOf } from './keys.js';

export class CatalogLog {
  private readonly follower: CatalogFollower;
  /** Only a reader that calls `get` pays for an index. */
  private index?: OffsetIndex;

  /** The cache spares a consumer that starts in mid-partition from reading all that came before. */
  constructor(
    private readonly catalog: TypedTopic<CatalogRecord>,
    cache?: Cache,
  ) {
    this.follower = new CatalogFollower(catalog, cache);
  }

  /** For a reader that passes the whole topic to `changes`, so that its first `get` need not read the topic again. */
  static indexed(catalog: TypedTopic<CatalogRecord>): CatalogLog {
    const log = new CatalogLog(catalog);
    log.index = new OffsetIndex(catalog.topic);
    return log;
  }

  /**
   * For a consumer, which passes in consecutive records of one partition. In the result, the last record of a
   * subject that `holdsState` is its whole state, even if a former owner wrote it late.
   */
  changes(records: readonly KafkaRecord[], signal: AbortSignal): Promise<KafkaRecord[]> {
    this.index?.offer(records);
    return this.follower.follow(records, signal);
  }

  /**
   * Yields those of the subjects that exist, as they stand now. The first call reads the topic's keys, and later
   * calls only what was added since.
   */
  async *get(ids: readonly string[], signal: AbortSignal): AsyncGenerator<Subject> {
    if (ids.length === 0) return;
    this.index ??= new OffsetIndex(this.catalog.topic);
    for await (const records of this.index.statesOf(ids, signal))
      for (const { subject } of absorb(this.catalog, records, new Map()).values()) yield subject;
  }

  /** Yields every subject. The records of one partition at a time wait in a temporary file. */
  async *scan(signal: AbortSignal): AsyncGenerator<Subject> {
    for (const { partition, start, end } of await this.catalog.topic.extents()) {
      const latest = new LatestRecords(this.catalog.topic.name, partition);
      try {
        for await (const records of this.catalog.topic.read(partition, start, end)) {
          signal.throwIfAborted();
          latest.add(records);
        }
        for await (const records of yieldingToOthers(latest.bySubject(), signal))
          for (const { subject } of absorb(this.catalog, records, new Map()).values()) yield subject;
      } finally {
        latest.clear();
      }
    }
  }
}
