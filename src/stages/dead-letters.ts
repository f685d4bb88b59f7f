import { type KafkaRecord, positionOf } from '../kafka/record.js';
import type { Topic } from '../kafka/topic.js';
import { FORMAT_VERSION } from '../model/format.js';
import { excerpt, type Gap, gap, GAPS } from '../model/gaps.js';
import { countDeadLetters } from './monitor/dead-letters.js';
import { DeadLetter } from './dead-letter-records.js';

const REASON_HEADER = 'tributary-dead-letter';
const EXCERPT_LENGTH = 400;

export interface Undeliverable {
  record: KafkaRecord;
  reason: Gap;
  definition?: string;
  destination?: string;
}

export function notInFormat(record: KafkaRecord): Gap {
  return gap('UNREADABLE_RECORD', positionOf(record), `The record is not in the format of ${record.topic}`);
}

/** A record that was read twice was also rejected twice, and is one dead letter. Each destination's are its own. */
export function identityOf({ source, destination, subject, message }: DeadLetter): string {
  return destination === undefined
    ? positionOf(source)
    : JSON.stringify([positionOf(source), destination, subject, message]);
}

/** A dead letter is the original key, value and headers, with the reason in one more header. */
export async function writeDeadLetters(topic: Topic, letters: readonly Undeliverable[]): Promise<void> {
  await topic.write(
    letters.map(
      ({
        record: { topic: from, partition, offset, timestamp, key, value, headers },
        reason,
        definition,
        destination,
      }) => {
        const letter: DeadLetter = {
          ...reason,
          definition,
          destination,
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
  countDeadLetters(letters.map(({ reason }) => reason));
}

/** `original` is the record as it was, at its position among the dead letters. */
export interface Dead {
  letter: DeadLetter;
  original: KafkaRecord;
}

export function deadLetterIn(record: KafkaRecord): Dead | undefined {
  const { [REASON_HEADER]: reason, ...headers } = record.headers;
  return (
    reason && { letter: DeadLetter.parse(JSON.parse(reason.toString())), original: { ...record, headers } }
  );
}

/** Oldest first. */
export async function* readDeadLetters(topic: Topic): AsyncGenerator<Dead> {
  for (const { partition, start, end } of await topic.extents()) {
    for await (const records of topic.read(partition, start, end))
      yield* records.flatMap((record) => deadLetterIn(record) ?? []);
  }
}

export interface ShownLetter extends DeadLetter {
  remedy: string;
  bytes: number;
  excerpt: string | null;
}

/** As people may see it: only the start of the record, and that redacted. */
export function shownLetter({ letter, original: { value } }: Dead): ShownLetter {
  const text = value && excerpt(value.toString('utf8', 0, 16_384).replaceAll('\\/', '/'), EXCERPT_LENGTH);
  return { ...letter, remedy: GAPS[letter.code].remedy, bytes: value?.length ?? 0, excerpt: text };
}
