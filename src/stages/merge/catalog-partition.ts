import { randomUUID } from 'node:crypto';
import type { Channel, Entry } from '../../kafka/channel.js';
import type { Batch } from '../../kafka/consumer.js';
import { distinct } from '../../model/collections.js';
import type { PartitionCache } from '../../redis/partition-cache.js';
import type { Pipeline } from '../pipeline.js';
import type { CatalogRecord } from '../records.js';
import { absorb, type Logged, OWNER_KEY, stateKey, subjectIdOf, timesKey } from './catalog-log.js';
import type { Update } from './merge.js';

/** One owner's hold on one partition of `catalog`, with Redis as its cache. After any failure, take it over anew. */
export class CatalogPartition {
  private constructor(
    private readonly channel: Channel<CatalogRecord>,
    private readonly cache: PartitionCache<Logged>,
    private readonly partition: number,
    private readonly generation: number,
  ) {}

  /** Brings the cache up to the end of the log: a little after a handover, and all of it after Redis was emptied. */
  static async takeOver({ topics, redis }: Pipeline, batch: Batch): Promise<CatalogPartition> {
    const { partition, signal, log } = batch;
    const [marker] = await topics.catalog.publish([{ partition, key: OWNER_KEY, value: {} }]);
    const generation = marker?.offset ?? 0;
    const cache = redis.partition<Logged>(`catalog:${partition}`);
    const from = await cache.claim(randomUUID(), generation);
    // No successor had begun by then, so generations and claims both follow the order of ownership.
    await batch.confirmOwnership();

    if (from === 0 && generation > 0)
      log.info({ records: generation }, 'Refilling the cache from the catalog topic');
    for await (const records of topics.catalog.topic.read(partition, from, generation)) {
      signal.throwIfAborted();
      const known = await cache.read(distinct(records.map(subjectIdOf)));
      const last = records.at(-1);
      if (last) await cache.write(absorb(topics.catalog, records, known), last.offset + 1);
    }
    await cache.write(new Map(), generation + 1);
    return new CatalogPartition(topics.catalog, cache, partition, generation);
  }

  read(ids: readonly string[]): Promise<Map<string, Logged>> {
    return this.cache.read(ids);
  }

  /** The log first and the cache after it, so that the cache never knows what the log does not. */
  async write(updates: readonly Update[], before: ReadonlyMap<string, Logged>): Promise<void> {
    if (updates.length === 0) return;
    const { partition } = this;
    const planned = updates.map((update) => ({ update, keys: before.get(update.id)?.keys ?? [] }));
    const entries = planned.map(({ update, keys }) => this.entryFor(update, keys));
    const written = await this.channel.publish(entries);

    const after = new Map<string, Logged>();
    const tombstones = planned.flatMap(({ update: { id, subject, meaning }, keys }, index) => {
      const [key = '', chunkKeys = []] = [entries[index]?.key, written[index]?.chunkKeys];
      const isReplaced = (old: string): boolean =>
        key === timesKey(id, this.generation) ? old.startsWith(key) : true;
      after.set(id, {
        subject,
        meaning,
        keys: [...keys.filter((old) => !isReplaced(old)), key, ...chunkKeys],
      });
      return keys
        .filter((old) => isReplaced(old) && old !== key)
        .map((old) => ({ partition, key: old, value: null }));
    });
    const last = [...written, ...(await this.channel.publish(tombstones))].at(-1);
    await this.cache.write(after, (last?.offset ?? 0) + 1);
  }

  /** Times alone need the state that they belong to under the same generation. */
  private entryFor({ id, subject, causes, isNews }: Update, keys: string[]): Entry<CatalogRecord> {
    const { partition, generation } = this;
    const key = stateKey(id, generation);
    if (isNews || !keys.includes(key))
      return { partition, key, value: { subject, causes: isNews ? causes : [] } };
    const seen = subject.statements
      .filter((one) => one.seen.length > 0)
      .map((one) => ({ hash: one.hash, seen: one.seen }));
    return { partition, key: timesKey(id, generation), value: { seen } };
  }
}
