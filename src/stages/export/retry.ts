import type { KafkaRecord } from '../../kafka/record.js';
import type { Pipeline } from '../pipeline.js';
import type { DeadLetter } from '../dead-letter-records.js';
import { publishResults } from '../sink/results-log.js';
import { orderReplay } from './replay.js';

/** Has destinations sent again what they refused. It was not taken for written, so the others get no repeat. */
export class ExportRetry {
  private readonly replayed = new Set<string>();

  constructor(private readonly pipeline: Pipeline) {}

  /** The letter itself may be out of date by now, so it only tells what to send. */
  async sendAgain(
    destination: string,
    { topic, partition, offset }: DeadLetter['source'],
    { key }: KafkaRecord,
  ): Promise<void> {
    const { topics } = this.pipeline;
    if (key && topic === topics.catalog.topic.name) return this.pipeline.recheck([String(key)], 'ends');
    if (key && topic === topics.results.topic.name) {
      // If compaction has taken it, a newer record has been sent in its place.
      for await (const { value } of topics.results.read(partition, offset, offset + 1))
        await publishResults(topics.results, [{ ...value, causes: [], mayBeStored: true }]);
      return;
    }
    if (!this.replayed.has(destination)) await orderReplay(topics, destination);
    this.replayed.add(destination);
  }
}
