import { denial } from '../../clients/kafka/acl.js';
import { errorTypeOf } from '../../clients/kafka/failures.js';
import { Kafka } from '../../clients/kafka/kafka.js';
import type { OutgoingRecord } from '../../clients/kafka/record.js';
import { Topic } from '../../clients/kafka/topic.js';
import { writeAllBut } from '../../engine/export/bad-items.js';
import type { Site } from '../../engine/plugin.js';
import { messageOf, Outage } from '../../runtime/errors.js';
import { failed, type Finding, ok } from '../../runtime/finding.js';
import type { Task } from '../../runtime/waiting.js';
import type { OutgoingEvent, Refused, Transport } from './events.js';

const ASK = "For what to ask of the cluster's administrator, run: tributary topics --print";
/** A broker gives these for a whole request when it will not have one record of it. */
const RECORD_ERRORS = ['INVALID_RECORD', 'MESSAGE_TOO_LARGE', 'RECORD_LIST_TOO_LARGE'];

/**
 * Writes plain JSON, as the OpenLineage clients do. It has connections of its own: kafkajs asks for the
 * metadata of all its topics at once, so this one, if deleted or denied, would fail every stage's writes.
 */
export class TopicTransport implements Transport {
  private kafka?: Kafka;
  private topic?: Topic;

  constructor(
    private readonly name: string,
    private readonly settings: Site['kafka'],
  ) {}

  async send(events: readonly OutgoingEvent[], { log, signal }: Task): Promise<Refused[]> {
    try {
      const kafka = (this.kafka ??= await Kafka.connect(this.settings, log));
      const topic = (this.topic ??= await this.open(kafka));
      const fitting: { event: OutgoingEvent; record: OutgoingRecord }[] = [];
      const refused: Refused[] = [];
      for (const event of events) {
        const { type, namespace, name } = event.about;
        const key = `${type}:${namespace}/${name}`;
        const record = {
          partition: topic.partitionOf(key),
          key,
          value: Buffer.from(JSON.stringify(event.json)),
        };
        if (topic.fits(record)) fitting.push({ event, record });
        else
          refused.push({
            event,
            message: `Its ${record.value.length} bytes are over the max.message.bytes of ${this.name}`,
          });
      }
      const failed = await writeAllBut(fitting, {
        write: async (some) => {
          await topic.write(some.map(({ record }) => record));
        },
        isSuspicious: (error) => RECORD_ERRORS.includes(errorTypeOf(error) ?? ''),
        // The broker has answered, and has named a record as the cause.
        control: () => Promise.resolve(true),
        signal,
      });
      for (const { item, message } of failed) refused.push({ event: item.event, message, hasFailed: true });
      // The limit may have been raised by the time that they are sent again.
      if (refused.length > 0) this.topic = undefined;
      return refused;
    } catch (error) {
      await this.close();
      throw error;
    }
  }

  async check({ log }: Task): Promise<Finding> {
    const { name, settings } = this;
    const check = `topic ${name}`;
    try {
      const { admin } = (this.kafka ??= await Kafka.connect(settings, log));
      const presence = await admin.presenceOf(name);
      if (presence === 'hidden') return failed(check, denial('Describe', 'topic', [name]), ASK);
      if (presence === 'missing')
        return settings.createTopics
          ? ok(check, 'It will be created')
          : failed(check, 'It does not exist', ASK);
      const limit = (await admin.describe(name)).settings['max.message.bytes'];
      return ok(check, limit ? `It takes events of up to ${limit} bytes` : 'It exists');
    } catch (error) {
      return failed(check, messageOf(error), ASK);
    }
  }

  async close(): Promise<void> {
    const { kafka } = this;
    this.kafka = this.topic = undefined;
    await kafka?.close();
  }

  private async open(kafka: Kafka): Promise<Topic> {
    const { name } = this;
    const { createTopics, partitions, replicationFactor } = this.settings;
    if ((await kafka.admin.presenceOf(name)) === 'missing') {
      if (!createTopics)
        throw new Outage(`kafka.createTopics is false, and the topic ${name} does not exist`);
      await kafka.admin.create({ name, partitions, replicationFactor, settings: {} });
    }
    return new Topic(kafka, name, await kafka.admin.describe(name));
  }
}
