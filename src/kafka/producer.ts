import type { Kafka as Client, Producer as ClientProducer, RetryOptions } from 'kafkajs';
import { getOrAdd, groupBy } from '../model/collections.js';
import { Outage } from '../runtime/errors.js';
import { allFinished, backoffMs, sleep } from '../runtime/waiting.js';
import { kafkajs } from './kafkajs.js';
import type { OutgoingRecord } from './record.js';

/** Below the broker's default limit of about 1 MB, which applies to a request's batch as a whole. */
export const BATCH_BYTES = 900_000;
const RECORD_OVERHEAD_BYTES = 32;
const ATTEMPTS = 4;

/**
 * Writes at least once. It is not idempotent, because kafkajs reuses sequence numbers after a failure
 * and the broker then drops a batch as a duplicate. It sends one partition per request and does its
 * own retries, because those of kafkajs can skip a partition whose leader has moved.
 */
export class Producer {
  private readonly producer: ClientProducer;
  private connected?: Promise<void>;

  constructor(client: Client, retry: RetryOptions) {
    this.producer = client.producer({
      retry,
      idempotent: false,
      allowAutoTopicCreation: false,
      createPartitioner: kafkajs.Partitioners.DefaultPartitioner,
    });
  }

  /** Resolves, once every replica in sync has the records, with the offset of each. */
  async send(topic: string, records: readonly OutgoingRecord[]): Promise<number[]> {
    const offsets = new Map<OutgoingRecord, number>();
    await allFinished(
      Array.from(groupBy(records, ({ partition }) => partition).values(), async (ofPartition) => {
        for (const batch of inBatches(ofPartition)) {
          const first = await this.sendBatch(topic, batch);
          batch.forEach((record, index) => offsets.set(record, first + index));
        }
      }),
    );
    return records.map((record) => offsets.get(record) ?? -1);
  }

  close(): Promise<void> {
    return this.producer.disconnect();
  }

  private async sendBatch(topic: string, messages: OutgoingRecord[]): Promise<number> {
    for (let attempt = 1; ; attempt += 1) {
      try {
        await (this.connected ??= this.producer.connect());
        const [written] = await this.producer.send({ topic, messages, acks: -1 });
        if (written?.baseOffset === undefined) throw new Error('no broker confirmed the write');
        return Number(written.baseOffset);
      } catch (cause) {
        this.connected = undefined;
        if (attempt === ATTEMPTS) throw new Outage(`Cannot write to the topic ${topic}`, { cause });
        await sleep(backoffMs(attempt));
      }
    }
  }
}

export function sizeOf({ key, value, headers = {} }: OutgoingRecord): number {
  const parts = [key, value, ...Object.entries(headers).flat()];
  return parts.reduce((sum, part) => sum + (part ? Buffer.byteLength(part) : 0), RECORD_OVERHEAD_BYTES);
}

function inBatches(records: OutgoingRecord[]): Iterable<OutgoingRecord[]> {
  const batches = new Map<number, OutgoingRecord[]>();
  let [index, bytes] = [0, 0];
  for (const record of records) {
    const size = sizeOf(record);
    if (bytes + size > BATCH_BYTES) [index, bytes] = [index + 1, 0];
    bytes += size;
    getOrAdd(batches, index, () => []).push(record);
  }
  return batches.values();
}
