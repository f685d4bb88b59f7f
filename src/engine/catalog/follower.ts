import type { TypedTopic } from '../../clients/kafka/typed-topic.js';
import type { KafkaRecord } from '../../clients/kafka/record.js';
import type { Cache } from '../../clients/redis/cache.js';
import { FORMAT_VERSION } from '../../model/format.js';
import type { CatalogRecord } from '../records.js';
import { absorb, generationOf, holdsState, type Logged, stateKey, subjectIdOf } from './keys.js';

/** The generations that have written to a partition before the offset `next`, in ascending order. */
interface Owners {
  generations: number[];
  next: number;
}

const GENERATIONS_REMEMBERED = 1000;
/** After a restart, at most so many offsets are read again to find the generations. */
const OFFSETS_PER_SAVE = 5000;
const SAVED_SECONDS = 30 * 86_400;

/**
 * Lets a consumer of `catalog` take each subject's last record for its state.
 *
 * The current owner's record is already the join of all before it. A former owner's late record is not, so
 * it is replaced by that join, which is read from the topic. A generation is the offset at which its owner
 * began. So a record is late if another generation lies between its own and its offset.
 */
export class CatalogFollower {
  private readonly owners = new Map<number, Owners>();
  private readonly savedAt = new Map<number, number>();

  /** The cache spares a consumer that starts in mid-partition from reading all that came before. */
  constructor(
    private readonly typedTopic: TypedTopic<CatalogRecord>,
    private readonly cache?: Cache,
  ) {}

  /** Takes consecutive records of one partition, and gives them with each late state replaced. */
  async follow(records: readonly KafkaRecord[], signal: AbortSignal): Promise<KafkaRecord[]> {
    const [first] = records;
    if (!first) return [];
    const owners = await this.ownersBefore(first, signal);
    noteGenerations(owners, records);
    await this.save(first.partition, owners);

    const late = records.filter(
      (record) =>
        record.value &&
        holdsState(record) &&
        owners.generations.some((other) => generationOf(record) < other && other < record.offset),
    );
    if (late.length === 0) return [...records];
    const joined = await this.joinUpTo(late, signal);
    return records.map((record) => joined.get(record.offset) ?? record);
  }

  private async ownersBefore({ partition, offset }: KafkaRecord, signal: AbortSignal): Promise<Owners> {
    let owners = this.owners.get(partition) ?? { generations: [], next: 0 };
    if (owners.next < offset) {
      const [saved] = (await this.cache?.get<Owners>([keyOf(partition)])) ?? [];
      if (saved && saved.next > owners.next) owners = saved;
    }
    for await (const records of this.typedTopic.topic.read(partition, owners.next, offset)) {
      signal.throwIfAborted();
      noteGenerations(owners, records);
    }
    this.owners.set(partition, owners);
    return owners;
  }

  private async save(partition: number, owners: Owners): Promise<void> {
    if (owners.next < (this.savedAt.get(partition) ?? 0) + OFFSETS_PER_SAVE) return;
    await this.cache?.set([[keyOf(partition), owners]], SAVED_SECONDS);
    this.savedAt.set(partition, owners.next);
  }

  /** For each late record, by its offset, the one that the current owner would have written in its place. */
  private async joinUpTo(late: KafkaRecord[], signal: AbortSignal): Promise<Map<number, KafkaRecord>> {
    const { partition, offset: last } = late.at(-1) as KafkaRecord;
    const [ids, offsets] = [new Set(late.map(subjectIdOf)), new Set(late.map(({ offset }) => offset))];
    const owners: Owners = { generations: [], next: 0 };
    const known = new Map<string, Logged>();
    const joined = new Map<number, KafkaRecord>();
    for await (const records of this.typedTopic.topic.read(partition, 0, last + 1)) {
      signal.throwIfAborted();
      noteGenerations(owners, records);
      for (const record of records.filter((one) => ids.has(subjectIdOf(one)))) {
        const id = subjectIdOf(record);
        const state = absorb(this.typedTopic, [record], known).get(id);
        if (state) known.set(id, state);
        if (!state || !offsets.has(record.offset)) continue;
        const generation = owners.generations.findLast((one) => one < record.offset) ?? 0;
        const value = {
          version: FORMAT_VERSION,
          subject: state.subject,
          causes: this.typedTopic.decode(record)?.causes,
        };
        joined.set(record.offset, {
          ...record,
          key: Buffer.from(stateKey(id, generation)),
          value: Buffer.from(JSON.stringify(value)),
        });
      }
    }
    // What the cache said may have been of an earlier topic of this name.
    this.owners.set(partition, owners);
    this.savedAt.delete(partition);
    await this.cache?.delete([keyOf(partition)]);
    // Compaction may have taken a late record meanwhile. A later record then has its subject's state.
    for (const record of late)
      if (!joined.has(record.offset)) joined.set(record.offset, { ...record, value: null });
    return joined;
  }
}

function noteGenerations(owners: Owners, records: readonly KafkaRecord[]): void {
  const seen = new Set([...owners.generations, ...records.map(generationOf).filter(Number.isInteger)]);
  owners.generations = [...seen].sort((a, b) => a - b).slice(-GENERATIONS_REMEMBERED);
  owners.next = Math.max(owners.next, (records.at(-1)?.offset ?? -1) + 1);
}

function keyOf(partition: number): string {
  return `catalog-owners:${partition}`;
}
