import type { KafkaRecord } from '../../clients/kafka/record.js';
import type { Topic } from '../../clients/kafka/topic.js';
import { groupBy } from '../../model/collections.js';
import { generationOf, holdsState, holdsTimes, subjectIdOf } from './keys.js';

interface Location {
  partition: number;
  generation: number;
  /** Whether the record has only the times that have moved since the state was written. */
  isTimes: boolean;
  offset: number;
}

/**
 * Knows where in `catalog` each subject's state and times lie, so that it can be fetched without reading the rest.
 * The index is in memory and follows from the topic alone, so processes have nothing to share or to invalidate.
 */
export class OffsetIndex {
  /** By subject id. Those of earlier generations stay only until the subject's owner has absorbed them. */
  private readonly locations = new Map<string, Location[]>();
  /** By partition: the offset before which all records have been indexed. */
  private readonly indexedTo = new Map<number, number>();

  constructor(private readonly topic: Pick<Topic, 'extents' | 'read'>) {}

  /** Takes consecutive records that a consumer has read anyway, unless others lie between them and the index. */
  offer(records: readonly KafkaRecord[]): void {
    const [first] = records;
    if (first && first.offset <= (this.indexedTo.get(first.partition) ?? 0)) this.add(records);
  }

  /** Yields, for each of the subjects that the topic has now, the records that hold its state and times. */
  async *statesOf(ids: readonly string[], signal: AbortSignal): AsyncGenerator<KafkaRecord[]> {
    const pending = new Set(ids);
    while (pending.size > 0) {
      await this.catchUp(signal);
      const wanted = new Map<string, Location[]>();
      for (const id of pending) {
        const locations = this.locations.get(id);
        if (locations) wanted.set(id, locations);
        else pending.delete(id);
      }

      const partial = new Map<string, KafkaRecord[]>();
      for await (const record of this.fetch([...wanted.values()].flat(), signal)) {
        const id = subjectIdOf(record);
        const records = [...(partial.get(id) ?? []), record];
        partial.set(id, records);
        if (records.length !== wanted.get(id)?.length) continue;
        partial.delete(id);
        pending.delete(id);
        yield records;
      }

      // Compaction has taken a record of each subject that is still pending. The next round finds what replaced it.
      for (const id of pending) {
        const taken = wanted
          .get(id)
          ?.filter(({ offset }) => !partial.get(id)?.some((one) => one.offset === offset));
        this.keep(id, (location) => !taken?.includes(location));
      }
    }
  }

  private async catchUp(signal: AbortSignal): Promise<void> {
    for (const { partition, start, end } of await this.topic.extents()) {
      const from = Math.max(start, this.indexedTo.get(partition) ?? 0);
      for await (const records of this.topic.read(partition, from, end)) {
        signal.throwIfAborted();
        this.add(records);
      }
      this.indexedTo.set(partition, Math.max(end, this.indexedTo.get(partition) ?? 0));
    }
  }

  private add(records: readonly KafkaRecord[]): void {
    for (const record of records) {
      const { partition, offset } = record;
      if (offset < (this.indexedTo.get(partition) ?? 0)) continue;
      this.indexedTo.set(partition, offset + 1);
      const isTimes = holdsTimes(record);
      if (!isTimes && !holdsState(record)) continue;
      const id = subjectIdOf(record);
      const generation = generationOf(record);
      this.keep(id, (location) => location.generation !== generation || location.isTimes !== isTimes);
      if (record.value)
        this.locations.set(id, [
          ...(this.locations.get(id) ?? []),
          { partition, generation, isTimes, offset },
        ]);
    }
  }

  private keep(id: string, isKept: (location: Location) => boolean): void {
    const kept = this.locations.get(id)?.filter(isKept);
    if (kept?.length) this.locations.set(id, kept);
    else this.locations.delete(id);
  }

  /** Each fetch starts at the next offset that is wanted, so neighbours share a fetch and the rest is skipped. */
  private async *fetch(locations: readonly Location[], signal: AbortSignal): AsyncGenerator<KafkaRecord> {
    for (const [partition, inPartition] of groupBy(locations, (location) => location.partition)) {
      const offsets = inPartition.map(({ offset }) => offset).sort((a, b) => a - b);
      const wanted = new Set(offsets);
      const end = (offsets.at(-1) ?? 0) + 1;
      let readTo = 0;
      for (const offset of offsets) {
        if (offset < readTo) continue;
        signal.throwIfAborted();
        const records = await this.firstFetch(partition, offset, end);
        yield* records.filter((record) => wanted.has(record.offset));
        readTo = (records.at(-1)?.offset ?? end) + 1;
      }
    }
  }

  private async firstFetch(partition: number, from: number, to: number): Promise<KafkaRecord[]> {
    for await (const records of this.topic.read(partition, from, to)) if (records.length > 0) return records;
    return [];
  }
}
