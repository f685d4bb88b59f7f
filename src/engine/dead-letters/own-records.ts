/** Setting aside a record of one of the topics between the stages. */
import { z } from 'zod';
import { parseOrNothing } from '../../clients/http/http.js';
import type { KafkaRecord } from '../../clients/kafka/record.js';
import { unframe } from '../../clients/kafka/registry.js';
import type { Topic } from '../../clients/kafka/topic.js';
import { groupBy } from '../../model/collections.js';
import { FORMAT_VERSION } from '../../model/format.js';
import { subjectIdOf } from '../catalog/log.js';
import type { Engine } from '../engine.js';
import { Outcomes } from '../outcomes.js';
import { Cause } from '../records.js';
import type { Failure } from './guard.js';
import { objectItem, writeDeadLetters } from './letters.js';

/** Causes are small and flat, so they can be found in the text of a record that must not be parsed. */
const CAUSES = /"cause":(\{[^{}]*\})|"causes":\[([^[\]]*)\]/;
const BYTES_AT_EACH_END = 65_536;

export async function setAside(engine: Engine, topic: Topic, failure: Failure): Promise<void> {
  const [record] = await topic.assemble([failure.record]);
  if (!record) return;
  const causes = causesOf(engine, record);
  const definitions = new Set(causes.map(({ definition }) => definition));
  const [definition] = definitions.size === 1 ? definitions : [];
  await writeDeadLetters(engine, [{ ...failure, record, definition, item: itemOf(engine, record) }]);
  const outcomes = new Outcomes();
  outcomes.report(causes, failure.reason);
  await engine.appendOutcomes(outcomes);
}

/** Nothing for a record that is no object's latest state, and so stands for itself. */
export function itemOf(engine: Engine, record: KafkaRecord): string | undefined {
  const { topics } = engine;
  const { topic, key } = record;
  if (topic === topics.catalog.topic.name) return objectItem(topic, subjectIdOf(record));
  const holdsStates =
    topic === topics.results.topic.name || engine.declarationOf(topic)?.subjectOf !== undefined;
  return holdsStates ? objectItem(topic, key) : undefined;
}

/** A record of `facts` has a part for each of its subjects. No other record has parts. */
export async function partsOf({ topics: { facts } }: Engine, found: KafkaRecord): Promise<KafkaRecord[]> {
  const [record] = found.topic === facts.topic.name ? await facts.topic.assemble([found]) : [];
  const value = record && facts.decode(record);
  if (!value) return [];
  const bySubject = groupBy(value.facts, ({ subject }) => subject);
  return Array.from(bySubject.values(), (some) => withValue(record, { ...value, facts: some }));
}

/** The same record with another value, in the frame that it had. */
export function withValue(record: KafkaRecord, value: object): KafkaRecord {
  const old = record.value ?? Buffer.alloc(0);
  const frame = old.subarray(0, old.length - unframe(old).length);
  const json = Buffer.from(JSON.stringify({ version: FORMAT_VERSION, ...value }));
  return { ...record, value: Buffer.concat([frame, json]) };
}

/** The runs that are to report the record. If they cannot be told, every live definition hears of it. */
function causesOf({ topics, liveDefinitions }: Engine, { topic, key, value }: KafkaRecord): Cause[] {
  const head = value?.subarray(0, BYTES_AT_EACH_END).toString() ?? '';
  // If the entry that reports a failure fails too, reporting that would never end.
  if (topic === topics.runs.topic.name)
    return head.includes('"PROCESSING_FAILED"') ? [] : [{ definition: String(key) }];
  const tail = value?.subarray(-BYTES_AT_EACH_END).toString() ?? '';
  const found = CAUSES.exec(head) ?? CAUSES.exec(tail);
  const causes = found && z.array(Cause).safeParse(parseOrNothing(`[${found[1] ?? found[2]}]`)).data;
  return causes ?? liveDefinitions.map(({ name }) => ({ definition: name }));
}
