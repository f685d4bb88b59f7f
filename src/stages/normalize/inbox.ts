import { randomUUID } from 'node:crypto';
import type { Definition } from '../../config/definition.js';
import type { Topic } from '../../kafka/topic.js';
import { HEADERS } from './headers.js';
import type { SentEvent } from './normalize.js';

/** Writes events to the inbox as one batch, untouched, and gives the id that its report will have. */
export async function sendBatch(
  inbox: Topic,
  definition: Definition,
  events: readonly Omit<SentEvent, 'sentAt'>[],
): Promise<string> {
  const id = randomUUID();
  const headers = {
    [HEADERS.batchId]: id,
    [HEADERS.batchSize]: String(events.length),
    [HEADERS.definition]: definition.name,
    ...(!definition.connection && { [HEADERS.dryRun]: 'true' }),
  };
  await inbox.write(
    events.map(({ bytes, origin }, index) => ({
      // A large batch is spread over the partitions, and so over the consumers.
      partition: inbox.partitionOf(`${id} ${Math.floor(index / 1000)}`),
      key: id,
      value: bytes,
      headers: { ...headers, [HEADERS.batchIndex]: String(index), [HEADERS.origin]: origin },
    })),
  );
  return id;
}
