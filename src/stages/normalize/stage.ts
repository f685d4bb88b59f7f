import { setImmediate } from 'node:timers/promises';
import type { Definition } from '../../config/definition.js';
import type { Batch, Subscription } from '../../kafka/consumer.js';
import type { KafkaRecord } from '../../kafka/record.js';
import { type Undeliverable, writeDeadLetters } from '../dead-letters.js';
import { assumedTenant, LocalPipeline } from '../local.js';
import type { Delivery } from '../merge/merge.js';
import type { Pipeline } from '../pipeline.js';
import { reportLoss } from '../stage.js';
import { batchMemberOf, headerOf, sentEventOf } from './headers.js';
import { Intake } from './intake.js';
import { Normalizer } from './normalize.js';

/** Between these, timers get their turn, and with them the heartbeat. */
const RECORDS_PER_TURN = 100;
/** A dry run then forgets all, which only makes its counts of new objects an upper bound. */
const DRY_RUN_SUBJECTS = 20_000;

type Destination = (deliveries: Delivery[], rejected: Undeliverable[], batch: Batch) => Promise<void>;

export function normalizeStage(pipeline: Pipeline, definition: Definition): Subscription {
  const { inbox } = pipeline.topics;
  const hops = pipeline.progress.sourceHops(definition);
  const normalizer = new Normalizer(definition);
  const dryRun = !definition.connection;
  const deliver = dryRun ? inMemory(pipeline, definition) : throughKafka(pipeline);

  const readersOf = (record: KafkaRecord): Definition[] => {
    const { definitions } = pipeline.config;
    const topic = record.topic === inbox.name ? headerOf(record, 'sourceTopic') : record.topic;
    if (topic !== undefined) return definitions.filter(({ topics }) => topics.includes(topic));
    if (headerOf(record, 'dryRun') && !dryRun) return [];
    const addressee = headerOf(record, 'definition');
    return definitions.filter(({ name }) => addressee === undefined || name === addressee);
  };

  return {
    group: hops[0].group,
    topics: hops.map(({ topic }) => topic),
    concurrency: dryRun ? 1 : 2,
    onOffsetsLost: reportLoss(pipeline, [definition]),
    handle: async (batch) => {
      const intake = new Intake(definition, `${batch.topic}[${batch.partition}] ${await batch.pass()}`);
      const rejected: Undeliverable[] = [];
      const ours = batch.records.filter((record) => readersOf(record).includes(definition));
      const whole = batch.topic === inbox.name ? await inbox.assemble(ours) : ours;
      for (const [index, record] of whole.entries()) {
        const verdict = normalizer.judge(sentEventOf(record), readersOf(record));
        intake.add(record.offset, batchMemberOf(record), verdict);
        if (verdict.outcome === 'rejected')
          rejected.push({ record, reason: verdict.reason, definition: definition.name });
        if ((index + 1) % RECORDS_PER_TURN === 0) await setImmediate();
      }
      if (intake.read.events.length === 0) return;
      await deliver(intake.deliveries(), rejected, batch);
      // Last, because it can complete a run, whose facts must be on their way by then.
      await pipeline.enter({ definition: definition.name, dryRun }, intake.read);
    },
  };
}

function throughKafka({ facts, topics }: Pipeline): Destination {
  return async (deliveries, rejected) => {
    await facts.publish(deliveries);
    await writeDeadLetters(topics['dead-letters'], rejected);
  };
}

function inMemory(pipeline: Pipeline, definition: Definition): Destination {
  let local = new LocalPipeline([definition], assumedTenant(definition));
  return async (deliveries, _rejected, batch) => {
    if (local.subjects.size > DRY_RUN_SUBJECTS)
      local = new LocalPipeline([definition], assumedTenant(definition));
    await pipeline.enterOutcomes(await local.work({ facts: deliveries }, batch), true);
  };
}
