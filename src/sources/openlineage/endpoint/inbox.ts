import { randomUUID } from 'node:crypto';
import type { Topic } from '../../../clients/kafka/topic.js';
import { type Definition, isLive } from '../../../engine/definition.js';
import { HEADERS } from '../../../engine/headers.js';
import type { SentEvent } from '../events/normalize.js';

type Unsent = Omit<SentEvent, 'sentAt'>;

/** A large batch is spread over the partitions, and so over the consumers, in stretches of this length. */
const EVENTS_PER_STRETCH = 1000;

/** Writes one event to the inbox, untouched, as part of the definition's stream. */
export async function sendEvent(
  inbox: Topic,
  definition: Definition,
  { bytes, origin }: Unsent,
): Promise<void> {
  await inbox.write([
    {
      partition: inbox.partitionOf(randomUUID()),
      key: null,
      value: bytes,
      headers: headersFor(definition, origin),
    },
  ]);
}

/** Writes events to the inbox, untouched, as one batch, and gives the id that its report will have. */
export async function sendBatch(
  inbox: Topic,
  definition: Definition,
  events: readonly Unsent[],
  id: string = randomUUID(),
): Promise<string> {
  await inbox.write(
    events.map(({ bytes, origin }, index) => ({
      partition: inbox.partitionOf(`${id} ${Math.floor(index / EVENTS_PER_STRETCH)}`),
      key: id,
      value: bytes,
      headers: {
        ...headersFor(definition, origin),
        [HEADERS.batchId]: id,
        [HEADERS.batchIndex]: String(index),
        [HEADERS.batchSize]: String(events.length),
      },
    })),
  );
  return id;
}

function headersFor(definition: Definition, origin: string): Record<string, string> {
  return {
    [HEADERS.definition]: definition.name,
    [HEADERS.origin]: origin,
    ...(!isLive(definition) && { [HEADERS.dryRun]: 'true' }),
  };
}
