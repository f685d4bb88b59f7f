import type { Kafka as Client, Producer as ClientProducer, RetryOptions } from 'kafkajs';
import { Outage } from '../../runtime/errors.js';
import { backoffMs, sleep } from '../../runtime/waiting.js';
import { errorTypeOf } from './failures.js';
import { kafkajs } from './kafkajs.js';
import { byteLength } from './protocol/record-batch.js';
import type { OutgoingRecord } from './record.js';

/** Below the broker's default limit of about 1 MB, which applies to a batch as a whole, and on some services to a request. */
export const BATCH_BYTES = 900_000;
const RECORD_OVERHEAD_BYTES = 32;
const ATTEMPTS = 4;

/**
 * Writes at least once. It is not idempotent, because kafkajs reuses sequence numbers after a failure
 * and the broker then drops a batch as a duplicate. It does its own retries, and looks for each
 * partition in the answer, because those of kafkajs can skip a partition whose leader has moved.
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
    const offsets: number[] = [];
    for (const some of inRequests(records)) {
      const next = await this.sendTogether(topic, some);
      for (const { partition } of some) {
        const offset = next.get(partition) ?? -1;
        offsets.push(offset);
        next.set(partition, offset + 1);
      }
    }
    return offsets;
  }

  close(): Promise<void> {
    return this.producer.disconnect();
  }

  /** Gives the first offset written in each partition. */
  private async sendTogether(topic: string, messages: OutgoingRecord[]): Promise<Map<number, number>> {
    for (let attempt = 1; ; attempt += 1) {
      try {
        await (this.connected ??= this.producer.connect());
        const written = await this.producer.send({ topic, messages, acks: -1 });
        const firsts = new Map(written.map(({ partition, baseOffset }) => [partition, Number(baseOffset)]));
        if (messages.every(({ partition }) => Number(firsts.get(partition)) >= 0)) return firsts;
        throw new Error('no broker confirmed the write');
      } catch (cause) {
        this.connected = undefined;
        if (attempt === ATTEMPTS || errorTypeOf(cause) === 'INVALID_RECORD')
          throw new Outage(`Cannot write to the topic ${topic}`, { cause });
        await sleep(backoffMs(attempt));
      }
    }
  }
}

export function sizeOf({ key, value, headers }: OutgoingRecord): number {
  let bytes = RECORD_OVERHEAD_BYTES + byteLength(key) + byteLength(value);
  for (const name in headers) bytes += byteLength(name) + byteLength(headers[name]);
  return bytes;
}

function* inRequests(records: readonly OutgoingRecord[]): Generator<OutgoingRecord[]> {
  let start = 0;
  let bytes = 0;
  for (const [index, record] of records.entries()) {
    const size = sizeOf(record);
    if (index > start && bytes + size > BATCH_BYTES) {
      yield records.slice(start, index);
      start = index;
      bytes = 0;
    }
    bytes += size;
  }
  if (start < records.length) yield records.slice(start);
}
