import type { Batch, Subscription } from '../../clients/kafka/consumer.js';
import { type KafkaRecord, positionOf } from '../../clients/kafka/record.js';
import type { TypedTopic, Received } from '../../clients/kafka/typed-topic.js';
import { gap } from '../../model/gaps.js';
import { type Failure, guarded } from '../dead-letters/guard.js';
import { notInFormat, type Undeliverable, writeDeadLetters } from '../dead-letters/letters.js';
import { partsOf, setAside } from '../dead-letters/own-records.js';
import { type Definition, isLive } from '../definition.js';
import type { Engine } from '../engine.js';
import { Outcomes } from '../outcomes.js';
import type { StageInput } from '../progress.js';

/** A batch of one of our own topics, and the places for what comes of it. */
export interface StageBatch<T> extends Batch {
  received: Received<T>[];
  outcomes: Outcomes;
  deadLetters: Undeliverable[];
}

interface StageSpec<T extends object> extends Pick<
  Subscription,
  'concurrency' | 'fetchBytes' | 'onAssigned'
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

/** Whose records were lost cannot be known, so every definition that could be affected hears of it. */
export function reportLoss(
  engine: Engine,
  definitions: readonly Definition[],
): Subscription['onOffsetsLost'] {
  return async (reset) => {
    const reason = gap(
      'OFFSETS_LOST',
      positionOf(reset),
      'The offset is no longer in the topic; reading goes on from its start',
    );
    for (const definition of definitions) {
      const outcomes = new Outcomes();
      outcomes.report([{ definition: definition.name }], reason);
      await engine.appendOutcomes(outcomes, !isLive(definition));
    }
  };
}
