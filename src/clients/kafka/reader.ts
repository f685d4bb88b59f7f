import type { Batch, Cluster, Kafka as Client } from 'kafkajs';
import pLimit from 'p-limit';
import { Outage } from '../../runtime/errors.js';
import { reportProgress } from '../../runtime/watchdog.js';
import { internal } from './kafkajs.js';
import { type KafkaRecord, toRecord } from './record.js';

interface FetchResponse {
  responses: { partitions: unknown[] }[];
}
const FetchedBatch =
  internal<new (topic: string, offset: string, partitionData: unknown) => Batch>('consumer/batch');

const READ_COMMITTED = 1;
const FETCH_BYTES = 2 * 1024 * 1024;

/** Reads a range of one partition. The kafkajs consumer cannot do that without joining a group. */
export class Reader {
  private readonly cluster: Cluster;
  /** Two first fetches at once would each open the connection, and one socket would be lost. */
  private readonly inTurn = pLimit(1);
  private connected?: Promise<void>;

  constructor(client: Client) {
    const factory = Object.getOwnPropertySymbols(client).find(({ description }) =>
      description?.endsWith('createCluster'),
    );
    const createCluster = Reflect.get(client, factory ?? '') as (options: object) => Cluster;
    this.cluster = createCluster({ metadataMaxAge: 300_000, allowAutoTopicCreation: false });
  }

  /** Yields the records from `from` up to but not including `to` that the topic still has, a fetch at a time. */
  async *read(topic: string, partition: number, from: number, to: number): AsyncGenerator<KafkaRecord[]> {
    for (let next = from; next < to;) {
      const batch = await this.inTurn(() => this.fetch(topic, partition, next));
      reportProgress();
      if (typeof batch === 'number') {
        if (batch <= next) return;
        next = batch;
        continue;
      }
      const records = batch.messages.map((message) => toRecord(topic, partition, message));
      yield records.filter(({ offset }) => offset < to);
      const after = Number(batch.lastOffset()) + 1;
      if (after <= next)
        throw new Outage(`The leader of ${topic}[${partition}] does not have offset ${next} yet`);
      next = after;
    }
  }

  close(): Promise<void> {
    return this.cluster.disconnect();
  }

  /** If the offset is out of range, gives the first one that the partition has instead. */
  private async fetch(topic: string, partition: number, offset: number): Promise<Batch | number> {
    const { cluster } = this;
    try {
      await (this.connected ??= cluster.connect());
      await cluster.addTargetTopic(topic);
      await cluster.refreshMetadataIfNecessary();
      const [nodeId = ''] = Object.keys(cluster.findLeaderForPartitions(topic, [partition]));
      const leader = await cluster.findBroker({ nodeId });
      const { responses } = (await leader.fetch({
        isolationLevel: READ_COMMITTED,
        maxWaitTime: 100,
        topics: [{ topic, partitions: [{ partition, fetchOffset: String(offset), maxBytes: FETCH_BYTES }] }],
      })) as FetchResponse;
      return new FetchedBatch(topic, String(offset), responses[0]?.partitions[0]);
    } catch (cause) {
      if ((cause as Error).name === 'KafkaJSOffsetOutOfRange') {
        const [start] = await cluster.fetchTopicsOffset([
          { topic, partitions: [{ partition }], fromBeginning: true },
        ]);
        return Number(start?.partitions[0]?.offset);
      }
      this.connected = undefined;
      await cluster.refreshMetadata().catch(() => undefined);
      throw new Outage(`Cannot read the topic ${topic}`, { cause });
    }
  }
}
