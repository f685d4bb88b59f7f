import { z } from 'zod';
import { parseOrNothing } from '../../clients/http/http.js';
import type { Batch, Subscription } from '../../clients/kafka/consumer.js';
import { type KafkaRecord, type Located, positionOf } from '../../clients/kafka/record.js';
import { unframe } from '../../clients/kafka/registry.js';
import type { Topic } from '../../clients/kafka/topic.js';
import type { TypedTopic, Received } from '../../clients/kafka/typed-topic.js';
import { groupBy } from '../../model/collections.js';
import { FORMAT_VERSION } from '../../model/format.js';
import { gap, type Gap } from '../../model/gaps.js';
import { subjectIdOf } from '../catalog/log.js';
import { type Failure, guarded } from '../dead-letters/guard.js';
import { notInFormat, objectItem, type Undeliverable, writeDeadLetters } from '../dead-letters/letters.js';
import { type Definition, isLive } from '../definition.js';
import type { Engine } from '../engine.js';
import { Outcomes } from '../outcomes.js';
import type { StageInput } from '../progress.js';
import { Cause } from '../records.js';

/** A batch of one of our own topics, and the places for what comes of it. */
export interface StageBatch<T> extends Batch {
  received: Received<T>[];
  outcomes: Outcomes;
  deadLetters: Undeliverable[];
}

interface StageSpec<T extends object> extends Pick<
  Subscription,
  'concurrency' | 'fetchBytes' | 'busyIntervalMs' | 'onAssigned'
> {
  stage: StageInput;
  /** The definitions that hear of a record which is lost or unreadable. By default, all that are live. */
  definitions?: readonly Definition[];
  input: TypedTopic<T>;
  /** Takes consecutive records of a partition, and gives those that the stage is to see in their place. */
  follow?: (records: KafkaRecord[], signal: AbortSignal) => Promise<KafkaRecord[]>;
  /** Picks, without decoding, the records that matter to the stage. */
  wants?: (record: KafkaRecord) => boolean;
  handle: (batch: StageBatch<T>) => Promise<void>;
  onOvertaken?: (values: T[]) => Promise<void>;
  /** Hears of a record that has been set aside, before the stage goes on to the next. */
  onSetAside?: (failure: Failure) => Promise<void>;
}

/** What every stage after normalize does around its own work: decode, then account for each record. */
export function subscribe<T extends object>(engine: Engine, spec: StageSpec<T>): Subscription {
  const {
    stage,
    definitions = engine.liveDefinitions,
    input,
    follow,
    wants = () => true,
    handle,
    onOvertaken,
    onSetAside,
    ...options
  } = spec;
  const decode = async (records: KafkaRecord[]): Promise<{ record: KafkaRecord; value?: T }[]> => {
    const whole = await input.topic.assemble(records.filter((record) => record.value && wants(record)));
    return whole.map((record) => ({ record, value: input.decode(record) }));
  };

  return guarded(engine.redis, {
    ...options,
    group: stage.group,
    topics: [input.topic.name],
    onOffsetsLost: reportLoss(engine, definitions),
    onOvertaken:
      onOvertaken &&
      (async (batch) => onOvertaken((await decode(batch.records)).flatMap(({ value }) => value ?? []))),
    partsOf: (record) => partsOf(engine, record),
    setAside: async (failure) => {
      await setAside(engine, input.topic, failure);
      await onSetAside?.(failure);
    },
    handle: async (batch) => {
      const work: StageBatch<T> = { ...batch, received: [], outcomes: new Outcomes(), deadLetters: [] };
      const records = follow ? await follow(batch.records, batch.signal) : batch.records;
      for (const { record, value } of await decode(records)) {
        if (value) {
          work.received.push({ record, value });
          continue;
        }
        const reason = notInFormat(record);
        work.deadLetters.push({ record, reason });
        work.outcomes.report(
          definitions.map(({ name }) => ({ definition: name })),
          reason,
        );
      }
      await handle(work);
      await writeDeadLetters(engine, work.deadLetters);
      await engine.appendOutcomes(work.outcomes);
      // One record can be refused in several parts.
      return { rejected: new Set(work.deadLetters.map(({ record }) => record)).size };
    },
  });
}

export function offsetsLost(reset: Located): Gap {
  const message = 'The offset is no longer in the topic; reading goes on from its start';
  return gap('OFFSETS_LOST', positionOf(reset), message);
}

/** Whose records were lost cannot be known, so every definition that could be affected hears of it. */
export function reportLoss(
  engine: Engine,
  definitions: readonly Definition[],
): Subscription['onOffsetsLost'] {
  return async (reset) => {
    for (const definition of definitions) {
      const outcomes = new Outcomes();
      outcomes.report([{ definition: definition.name }], offsetsLost(reset));
      await engine.appendOutcomes(outcomes, !isLive(definition));
    }
  };
}

// Setting aside a record of one of the topics between the stages.

/** Causes are small and flat, so they can be found in the text of a record that must not be parsed. */
const CAUSES = /"cause":(\{[^{}]*\})|"causes":\[([^[\]]*)\]/;
const BYTES_AT_EACH_END = 65_536;

async function setAside(engine: Engine, topic: Topic, failure: Failure): Promise<void> {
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
async function partsOf({ topics: { facts } }: Engine, found: KafkaRecord): Promise<KafkaRecord[]> {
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
