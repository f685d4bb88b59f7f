import { hash, randomUUID } from 'node:crypto';
import { type KafkaRecord, positionOf } from '../../clients/kafka/record.js';
import type { Topic } from '../../clients/kafka/topic.js';
import type { Cache } from '../../clients/redis/cache.js';
import { FORMAT_VERSION } from '../../model/format.js';
import { excerpt, type Gap, gap, GAPS } from '../../model/gaps.js';
import { counter } from '../../runtime/metrics.js';
import type { Engine } from '../engine.js';
import { DeadLetter } from '../records.js';
import type { Failure } from './guard.js';
import { maskedStartOf } from './mask-record.js';

const REASON_HEADER = 'tributary-dead-letter';
/** On a record that is sent again: the `item` of its dead letter. */
export const RETRY_HEADER = 'tributary-retry-of';
const EXCERPT_LENGTH = 400;
const ID_LENGTH = 12;

export interface Undeliverable extends Failure {
  definition?: string;
  destination?: string;
  /** See `objectItem`. By default, what is set aside is the record itself. */
  item?: string;
}

export function notInFormat(record: KafkaRecord): Gap {
  return gap('UNREADABLE_RECORD', positionOf(record), `The record is not in the format of ${record.topic}`);
}

/** These codes mean that something failed and may succeed later, and not that it was refused. */
export function isSetAside({ code }: Pick<Gap, 'code'>): boolean {
  return code === 'WRITE_FAILED' || code === 'EXPORT_FAILED' || code === 'PROCESSING_FAILED';
}

export function isTriedByItself(letter: DeadLetter): boolean {
  return isSetAside(letter) && !letter.hasCrashed;
}

/** A record that was read twice was also rejected twice, and is one dead letter. Each destination's are its own. */
export function identityOf({ source, destination, subject, message, item }: DeadLetter): string {
  if (item !== undefined) return JSON.stringify([item, destination]);
  return destination === undefined
    ? positionOf(source)
    : JSON.stringify([positionOf(source), destination, subject, message]);
}

/** The identity in short, for people to type. */
export function idOf(letter: DeadLetter): string {
  return hash('sha256', identityOf(letter)).slice(0, ID_LENGTH);
}

/** Names the object that a record holds the latest state of. A later record of that object has the same name. */
export function objectItem(topic: string, key: Buffer | string | null): string {
  return `${topic} ${String(key)}`;
}

/**
 * A dead letter is the original key, value and headers, with the reason in one more header.
 * What fails while it is being tried again keeps the letter that it has.
 */
export async function writeDeadLetters(
  { topics, redis }: Pick<Engine, 'topics' | 'redis'>,
  undeliverable: readonly Undeliverable[],
): Promise<void> {
  const all = undeliverable.map((one) => ({ record: one.record, letter: letterOf(one) }));
  const failed = all.filter(({ letter }) => isSetAside(letter)).map(({ letter }) => idOf(letter));
  const beingTried = await noteFailures(redis, failed);
  const fresh = all.filter(({ letter }) => !(isTriedByItself(letter) && beingTried.has(idOf(letter))));
  await topics['dead-letters'].write(
    fresh.map(({ record: { key, value, headers }, letter }) => ({
      partition: 0,
      key,
      value,
      headers: { ...headers, [REASON_HEADER]: JSON.stringify({ version: FORMAT_VERSION, ...letter }) },
    })),
  );
  for (const { letter } of fresh) written.inc({ code: letter.code });
}

function letterOf({ record, reason, definition, destination, item, hasCrashed }: Undeliverable): DeadLetter {
  const { topic, partition, offset, timestamp, headers } = record;
  const letter = { ...reason, definition, destination, source: { topic, partition, offset, timestamp } };
  if (!isSetAside(reason)) return letter;
  return {
    ...letter,
    item: item ?? headers[RETRY_HEADER]?.toString() ?? positionOf(record),
    since: Date.now(),
    hasCrashed,
  };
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
export async function* readDeadLetters(topic: Topic, from = 0, to = Infinity): AsyncGenerator<Dead> {
  const [{ start = 0, end = 0 } = {}] = await topic.extents();
  for await (const records of topic.read(0, Math.max(start, from), Math.min(end, to)))
    yield* records.flatMap((record) => deadLetterIn(record) ?? []);
}

export interface ShownLetter extends DeadLetter {
  id: string;
  remedy: string;
  bytes: number;
  excerpt: string | null;
}

/** As people may see it: only the start of the record, and that redacted. */
export function shownLetter({ letter, original: { value } }: Dead): ShownLetter {
  const text = value && excerpt(maskedStartOf(value, 16_384), EXCERPT_LENGTH);
  return {
    id: idOf(letter),
    ...letter,
    remedy: GAPS[letter.code].remedy,
    bytes: value?.length ?? 0,
    excerpt: text,
  };
}

const written = counter('tributary_dead_letters_total', 'Dead letters written.', ['code']);
// Prometheus sees no increase in a series that begins with its first count.
for (const code of Object.keys(GAPS)) written.inc({ code }, 0);

// The outcome of trying a dead letter again. It is kept in Redis, so that no topic grows with each try.
//
// While a try is open, a stage that fails on the same thing withdraws the try's pass and writes no new letter.
// The stage withdraws before it looks whether the try is open, and the try closes before it looks for its pass.
// So a failure either keeps the old letter or makes a new one, also if Redis is emptied in between.

const OPEN_SECONDS = 3600;
const PASS_SECONDS = 86_400;

const openKey = (id: string): string => `try:open:${id}`;
const passKey = (id: string): string => `try:pass:${id}`;

/** Runs the work as one try of these dead letters, and gives the ids of those that did not fail again. */
export async function tryAgain(
  cache: Cache,
  ids: readonly string[],
  work: () => Promise<void>,
): Promise<string[]> {
  const pass = randomUUID();
  await cache.set(
    ids.map((id) => [passKey(id), pass]),
    PASS_SECONDS,
  );
  await cache.set(
    ids.map((id) => [openKey(id), true]),
    OPEN_SECONDS,
  );
  try {
    await work();
  } finally {
    await cache.delete(ids.map(openKey));
  }
  const passes = await cache.get<string>(ids.map(passKey));
  return ids.filter((_, index) => passes[index] === pass);
}

/** Notes that these have failed, and gives the ids of those that an open try answers for. */
async function noteFailures(cache: Cache, ids: readonly string[]): Promise<Set<string>> {
  await cache.delete(ids.map(passKey));
  const open = await cache.get<true>(ids.map(openKey));
  return new Set(ids.filter((_, index) => open[index]));
}
