/**
 * The records of the `catalog` topic: their keys, and how they add up to subjects.
 *
 * A subject's keys hold the generation of the owner that wrote them, so a former owner that writes
 * late cannot displace a newer record, even after compaction. An owner writes tombstones for the keys
 * of earlier generations once it has absorbed them.
 */
import type { TypedTopic } from '../../clients/kafka/typed-topic.js';
import type { KafkaRecord } from '../../clients/kafka/record.js';
import { carriedOver } from '../../model/past.js';
import { ofLatestRevision } from '../../model/rebuilding.js';
import { join, type Subject } from '../../model/subject.js';
import type { Known } from '../facts.js';
import type { CatalogRecord } from '../records.js';

export interface Logged extends Known {
  /** The subject's live keys in the topic. */
  keys: string[];
}

export const OWNER_KEY = 'owner';

export function stateKey(id: string, generation: number): string {
  return `${id}/${generation}`;
}

export function timesKey(id: string, generation: number): string {
  return `${stateKey(id, generation)}/seen`;
}

/** The key of the record that orders a replay for one destination. */
export function replayKey(destination: string): string {
  return `replay ${destination}`;
}

export function holdsState({ key }: KafkaRecord): boolean {
  return /^[^/]+\/\d+$/.test(String(key));
}

export function holdsTimes({ key }: KafkaRecord): boolean {
  return /^[^/]+\/\d+\/seen$/.test(String(key));
}

export function generationOf({ key }: KafkaRecord): number {
  return generationIn(String(key));
}

function generationIn(key: string): number {
  return Number(key.split('/')[1]);
}

export function subjectIdOf({ key }: KafkaRecord): string {
  return String(key).split('/', 1)[0] ?? '';
}

/**
 * Orders the states of one subject when compared as text. Destinations have stored versions that begin with the
 * generation, so it stays in front. The records of other topics have no generation, and are ordered by offset.
 */
export function versionOf(record: KafkaRecord, generation = generationOf(record)): string {
  return [generation, record.offset].map((part) => String(part).padStart(16, '0')).join('.');
}

export function withTimes(
  { ref, statements, past }: Subject,
  seen: NonNullable<CatalogRecord['seen']>,
): Subject {
  const times = new Map(seen.map((one) => [one.hash, one.seen]));
  const seenAgain = statements
    .filter(({ hash }) => times.has(hash))
    .map((one) => ({ ...one, seen: times.get(one.hash) ?? [] }));
  const joined = join(ref, [...statements, ...seenAgain]);
  return past ? { ...joined, past: carriedOver(past, statements, joined.statements) } : joined;
}

/** Joins records into what is known of their subjects, and gives the entries that this touched. */
export function absorb(
  typedTopic: TypedTopic<CatalogRecord>,
  records: readonly KafkaRecord[],
  known: ReadonlyMap<string, Logged>,
): Map<string, Logged> {
  const touched = new Map<string, Logged>();
  for (const record of records) {
    const [id, key] = [subjectIdOf(record), String(record.key)];
    const before = touched.get(id) ?? known.get(id);
    const { subject, seen = [] } = typedTopic.decode(record) ?? {};
    const ref = subject?.ref ?? before?.subject.ref;
    if (!ref) continue;

    const stated = ofLatestRevision(before?.subject.statements ?? [], subject?.statements ?? []);
    // A past is not joined: that of the latest owner counts.
    const isLate = before?.keys.some((other) => generationIn(other) > generationOf(record));
    const past = (isLate ? before?.subject.past : subject?.past) ?? before?.subject.past;
    const otherKeys = before?.keys.filter((other) => other !== key) ?? [];
    touched.set(id, {
      subject: withTimes({ ref, statements: stated, past }, seen),
      keys: record.value ? [...otherKeys, key, ...(record.chunkKeys ?? [])] : otherKeys,
    });
  }
  return touched;
}
