import { randomUUID } from 'node:crypto';
import type { Batch } from '../../clients/kafka/consumer.js';
import { type TypedTopic, type Entry, Serialized } from '../../clients/kafka/typed-topic.js';
import { distinct } from '../../model/collections.js';
import type { Quiet } from '../../model/quiet/quiet.js';
import { absorb, type Logged, OWNER_KEY, stateKey, subjectIdOf, timesKey } from './keys.js';
import type { Engine } from '../engine.js';
import type { Update } from '../facts.js';
import type { CatalogRecord } from '../records.js';
import { cacheFormatOf, CatalogCache, type LoggedTimes } from './cache.js';
import { textOf, type TimesText } from './times-text.js';

/** An update, and the sightings that are quiet from then on. */
type QuietUpdate = Update & { quiet: Quiet };

/** A record for the topic, and what becomes of the cache once it is written. */
interface Planned {
  entry: Entry<CatalogRecord>;
  /** The other keys that the record makes needless. */
  replaces: string[];
  stage: (chunkKeys: string[]) => void;
}

/** Writes one partition of `catalog` for its owner, with Redis as a cache. After any failure, call `takeOver` again. */
export class PartitionWriter {
  private constructor(
    private readonly typedTopic: TypedTopic<CatalogRecord>,
    readonly cache: CatalogCache,
    private readonly partition: number,
    private readonly generation: number,
  ) {}

  /** Brings the cache up to the end of the log: a little after a handover, and all of it after Redis was emptied. */
  static async takeOver({ config, topics, redis }: Engine, batch: Batch): Promise<PartitionWriter> {
    const { partition, signal, log } = batch;
    const [marker] = await topics.catalog.publish([{ partition, key: OWNER_KEY, value: {} }]);
    const generation = marker?.offset ?? 0;
    const hash = redis.partition(`catalog:${partition}`);
    const from = await hash.claim(randomUUID(), generation, cacheFormatOf(config.definitions));
    // This proves that no later owner had begun, so generations and cache claims both follow the order of ownership.
    await batch.confirmOwnership();

    const cache = new CatalogCache(hash, generation);
    if (from === 0 && generation > 0)
      log.info({ records: generation }, 'Refilling the cache from the catalog topic');
    for await (const records of topics.catalog.topic.read(partition, from, generation)) {
      signal.throwIfAborted();
      const known = await cache.read(distinct(records.map(subjectIdOf)));
      for (const [id, state] of absorb(topics.catalog, records, known)) cache.stageAbsorbed(id, state);
      const last = records.at(-1);
      if (last) await cache.commit(last.offset + 1);
    }
    await cache.commit(generation + 1);
    return new PartitionWriter(topics.catalog, cache, partition, generation);
  }

  /** The log first and the cache after it, so that the cache never knows what the log does not. */
  async write(
    updates: readonly QuietUpdate[],
    before: ReadonlyMap<string, Logged>,
    moved: ReadonlyMap<string, LoggedTimes>,
  ): Promise<void> {
    const { partition } = this;
    const planned = updates.map((update) => this.planUpdate(update, before.get(update.id)));
    for (const [id, times] of moved) planned.push(this.planTimes(id, times));
    if (planned.length === 0) return;

    const written = await this.typedTopic.publish(planned.map(({ entry }) => entry));
    const tombstones: Entry<CatalogRecord>[] = [];
    planned.forEach(({ replaces, stage }, index) => {
      stage(written[index]?.chunkKeys ?? []);
      for (const key of replaces) tombstones.push({ partition, key, value: null });
    });
    const last = (await this.typedTopic.publish(tombstones)).at(-1) ?? written.at(-1);
    await this.cache.commit((last?.offset ?? 0) + 1);
  }

  /** A record of times is written only if the subject's state is in the topic under this generation already. */
  private planUpdate(
    { id, subject, meaning, causes, isNews, quiet }: QuietUpdate,
    before: Logged | undefined,
  ): Planned {
    const { partition, generation } = this;
    const keys = before?.keys ?? [];
    const isWhole =
      isNews || subject.past !== before?.subject.past || !keys.includes(stateKey(id, generation));
    const key = (isWhole ? stateKey : timesKey)(id, generation);
    const seen = textOf(isWhole ? [] : subject.statements.filter((one) => one.seen.length > 0));
    const kept = isWhole ? [] : keys.filter((old) => !old.startsWith(key));
    return {
      entry: { partition, key, value: isWhole ? { subject, causes: isNews ? causes : [] } : recordOf(seen) },
      replaces: keys.filter((old) => old !== key && !kept.includes(old)),
      stage: (chunkKeys) => {
        if (isWhole) this.cache.stageState(id, { subject, keys: [key, ...chunkKeys] });
        this.cache.stageTimes(id, { quiet, seen, meaning, generation, chunkKeys: isWhole ? [] : chunkKeys });
      },
    };
  }

  private planTimes(id: string, times: LoggedTimes): Planned {
    return {
      entry: { partition: this.partition, key: timesKey(id, this.generation), value: recordOf(times.seen) },
      replaces: times.chunkKeys,
      stage: (chunkKeys) => this.cache.stageTimes(id, { ...times, chunkKeys }),
    };
  }
}

function recordOf({ json }: TimesText): Serialized {
  return new Serialized(`"seen":${json}`);
}
