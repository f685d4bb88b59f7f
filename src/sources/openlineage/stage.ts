import { setImmediate } from 'node:timers/promises';
import pLimit from 'p-limit';
import type { Batch, Subscription } from '../../clients/kafka/consumer.js';
import type { KafkaRecord } from '../../clients/kafka/record.js';
import { guarded } from '../../engine/dead-letters/guard.js';
import type { Undeliverable } from '../../engine/dead-letters/letters.js';
import { intakeFor, rejectFailed } from '../../engine/dead-letters/source-records.js';
import { type Definition, isLive } from '../../engine/definition.js';
import { destinationFor } from '../../engine/normalize/destination.js';
import type { Intake } from '../../engine/intake.js';
import type { Pipeline } from '../../engine/pipeline.js';
import { reportLoss } from '../../engine/stages/subscribe.js';
import { allFinished } from '../../runtime/waiting.js';
import { batchMemberOf, sentEventOf } from './headers.js';
import { isDeadLetter, Normalizer } from './normalize.js';
import { readersFor } from './readers.js';
import { Patterns, Repeats } from './repeats.js';

/** Between these, timers get their turn, and with them the heartbeat. */
const RECORDS_PER_TURN = 100;

export function normalizeStage(pipeline: Pipeline, definition: Definition): Subscription {
  const { inbox } = pipeline.topics;
  const hops = pipeline.progress.sourceHops(definition);
  const normalizer = new Normalizer(definition, pipeline.deployment);
  const dryRun = !isLive(definition);
  const deliver = destinationFor(pipeline, definition);
  const patterns = new Patterns();
  const readersOf = readersFor(pipeline, definition);

  const judgeAll = async (
    records: KafkaRecord[],
    intake: Intake,
    repeats: Repeats,
  ): Promise<Undeliverable[]> => {
    const rejected: Undeliverable[] = [];
    for (const [index, record] of records.entries()) {
      const member = batchMemberOf(record);
      // A batch needs to know its subjects, and a dry run has no topic to point into.
      const shortcut = member || dryRun ? undefined : repeats;
      const verdict = normalizer.judge(sentEventOf(record), readersOf(record), shortcut);
      intake.add(record.offset, member, verdict);
      if (isDeadLetter(verdict))
        rejected.push({ record, reason: verdict.reason, definition: definition.name });
      if ((index + 1) % RECORDS_PER_TURN === 0) await setImmediate();
    }
    return rejected;
  };
  // One batch is judged while others wait for Kafka. Side by side, they would all wait at the same time.
  const inTurn = pLimit(1);
  const eventsIn = async ({ topic, records }: Batch): Promise<KafkaRecord[]> =>
    topic === inbox.name
      ? inbox.assemble(records.filter((record) => readersOf(record).includes(definition)))
      : records;

  return guarded(pipeline.redis, {
    group: hops[0].group,
    topics: hops.map(({ topic }) => topic),
    concurrency: dryRun ? 1 : 3,
    fetchBytes: 2 * 1024 * 1024,
    onOffsetsLost: reportLoss(pipeline, [definition]),
    setAside: async (failure, batch) => {
      for (const record of await eventsIn({ ...batch, records: [failure.record] }))
        await rejectFailed(pipeline, definition, { ...failure, record }, batch, batchMemberOf(record));
    },
    handle: async (batch) => {
      const intake = await intakeFor(definition, batch);
      const repeats = new Repeats(patterns);
      const rejected = await inTurn(judgeAll, await eventsIn(batch), intake, repeats);
      if (intake.read.events.length === 0) return;
      await allFinished([
        deliver(intake.deliveries(), rejected, batch),
        pipeline.facts.repeat({ definition: definition.name }, repeats.repetitions()),
      ]);
      repeats.remember(pipeline.facts);
      // Last, because it can complete a run, whose facts must be on their way by then.
      await pipeline.append({ definition: definition.name, dryRun }, intake.read);
      return { rejected: rejected.length };
    },
  });
}
