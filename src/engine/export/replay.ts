/**
 * A replay is ordered by a record in each partition of `catalog`. The exporter that reads an order sends all earlier
 * records again. So a replay keeps its place among the changes, and is done once the group has committed past it.
 */
import { randomUUID } from 'node:crypto';
import type { KafkaRecord } from '../../clients/kafka/record.js';
import type { Topic } from '../../clients/kafka/topic.js';
import type { Task } from '../../runtime/waiting.js';
import { replayKey } from '../catalog/log.js';
import type { Topics } from '../topics.js';
import type { ChangeReader } from './changes.js';

/** Gives the id that the reports of the replay will name. */
export async function orderReplay({ catalog }: Topics, destination: string): Promise<string> {
  const run = randomUUID();
  const order = { key: replayKey(destination), value: { causes: [{ run }] } };
  await catalog.publish(
    Array.from({ length: catalog.topic.partitions }, (_, partition) => ({ ...order, partition })),
  );
  return run;
}

/** The id of the replay, if the record orders one for this destination. */
export function replayOrderedBy(
  record: KafkaRecord,
  { catalog }: Topics,
  destination: string,
): string | undefined {
  const isOrder = record.topic === catalog.topic.name && String(record.key) === replayKey(destination);
  return isOrder ? catalog.decode(record)?.causes?.[0]?.run : undefined;
}

/** The latest record of each thing that an order covers: its own partition so far, and its share of the other topics. */
export async function* replayedBy(
  order: KafkaRecord,
  [catalog, ...others]: [Topic, ...Topic[]],
  reader: ChangeReader,
  { signal }: Task,
): AsyncGenerator<KafkaRecord> {
  for (const topic of [catalog, ...others]) {
    for (const { partition, start, end } of await topic.extents()) {
      if (partition % catalog.partitions !== order.partition) continue;
      const to = topic === catalog ? order.offset : end;
      // The partition is read twice, so that only versions are held in memory.
      const latest = new Map<string | undefined, string>();
      for await (const records of topic.read(partition, start, to)) {
        signal.throwIfAborted();
        for (const record of await reader.follow(records, signal)) {
          const identity = reader.identityOf(record);
          const version = reader.versionOf(record);
          if (identity !== undefined && version > (latest.get(identity) ?? '')) latest.set(identity, version);
        }
      }
      for await (const records of topic.read(partition, start, to)) {
        signal.throwIfAborted();
        // Compaction may have taken a record since. What replaced it comes after the order.
        const followed = await reader.follow(records, signal);
        yield* followed.filter(
          (record) => latest.get(reader.identityOf(record)) === reader.versionOf(record),
        );
      }
    }
  }
}
