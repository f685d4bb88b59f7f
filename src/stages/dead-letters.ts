import { FORMAT_VERSION } from '../kafka/channel.js';
import { type KafkaRecord, positionOf } from '../kafka/record.js';
import type { Topic } from '../kafka/topic.js';
import { type Gap, gap } from '../model/gaps.js';
import { DeadLetter } from './records.js';

const REASON_HEADER = 'tributary-dead-letter';

export interface Undeliverable {
  record: KafkaRecord;
  reason: Gap;
  definition?: string;
}

export function notInFormat(record: KafkaRecord): Gap {
  return gap('UNREADABLE_RECORD', positionOf(record), `The record is not in the format of ${record.topic}`);
}

/** A dead letter is the original key, value and headers, with the reason in one more header. */
export async function writeDeadLetters(topic: Topic, letters: readonly Undeliverable[]): Promise<void> {
  await topic.write(
    letters.map(
      ({
        record: { topic: from, partition, offset, timestamp, key, value, headers },
        reason,
        definition,
      }) => {
        const letter: DeadLetter = {
          ...reason,
          definition,
          source: { topic: from, partition, offset, timestamp },
        };
        return {
          partition: 0,
          key,
          value,
          headers: { ...headers, [REASON_HEADER]: JSON.stringify({ version: FORMAT_VERSION, ...letter }) },
        };
      },
    ),
  );
}

/** Oldest first. `original` is the record as it was, at its position among the dead letters. */
export async function* readDeadLetters(
  topic: Topic,
): AsyncGenerator<{ letter: DeadLetter; original: KafkaRecord }> {
  for (const { partition, start, end } of await topic.extents()) {
    for await (const records of topic.read(partition, start, end)) {
      for (const record of records) {
        const { [REASON_HEADER]: reason, ...headers } = record.headers;
        if (reason)
          yield { letter: DeadLetter.parse(JSON.parse(reason.toString())), original: { ...record, headers } };
      }
    }
  }
}
