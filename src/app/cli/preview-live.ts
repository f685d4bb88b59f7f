/** The parts of `preview` that read Kafka or Blindata. Neither writes anything. */
import { Kafka } from '../../clients/kafka/kafka.js';
import type { Definition } from '../../engine/definition.js';
import { UsageError } from '../../runtime/errors.js';
import type { Log } from '../../runtime/log.js';
import type { Task } from '../../runtime/waiting.js';
import { BlindataClient } from '../../sinks/blindata/client/client.js';
import { InMemoryBlindata } from '../../sinks/blindata/client/in-memory.js';
import { BlindataConnection } from '../../sinks/blindata/client/settings.js';
import { type SentEvent, sentEventOf } from '../../sources/openlineage/events/normalize.js';
import type { Config } from '../config/load.js';
import { counted, tell } from './output.js';

export async function copyOfConnection(
  { connections }: Config,
  name: string,
  definitions: readonly Definition[],
  task: Task,
): Promise<InMemoryBlindata> {
  const connection = connections.find((one) => one.name === name);
  if (!connection)
    throw new UsageError(
      `There is no connection ${name}; the connections are ${connections.map((one) => one.name).join(', ') || 'none'}`,
    );
  tell(`Reading ${name}`);
  const blindata = new BlindataClient(connection as BlindataConnection).for(task);
  const copy = await InMemoryBlindata.copyOf(blindata);
  if (definitions.some(({ rules }) => rules.quality.enabled)) await copy.copyQualityOf(blindata);
  if (definitions.some(({ actions }) => actions)) await copy.copyBucketsOf(blindata);
  return copy;
}

/** Joins no group, so it commits nothing, and creates no topic. */
export async function* historyOf(config: Config, topic: string, log: Log): AsyncGenerator<SentEvent[]> {
  const kafka = await Kafka.connect(config.kafka, log);
  try {
    if (!(await kafka.admin.topicNames()).has(topic))
      throw new UsageError(`There is no topic ${topic}, or Describe on it is not granted`);
    const extents = await kafka.admin.extents(topic);
    const size = extents.reduce((sum, { start, end }) => sum + end - start, 0);
    tell(`Reading ${counted(size, 'record')} of ${topic}`);
    for (const { partition, start, end } of extents) {
      for await (const records of kafka.reader.read(topic, partition, start, end))
        yield records.map(sentEventOf);
    }
  } finally {
    await kafka.close();
  }
}
