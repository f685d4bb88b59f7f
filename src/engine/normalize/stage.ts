/** Normalize: reads one definition's source topics, publishes the facts, and counts each record in its run. */
import pLimit from 'p-limit';
import type { Batch, Subscription } from '../../clients/kafka/consumer.js';
import type { KafkaRecord } from '../../clients/kafka/record.js';
import { Turns } from '../../runtime/turns.js';
import { allFinished, type Task } from '../../runtime/waiting.js';
import { guarded } from '../dead-letters/guard.js';
import { type Undeliverable, writeDeadLetters } from '../dead-letters/letters.js';
import { type Definition, isLive } from '../definition.js';
import type { Engine } from '../engine.js';
import type { Delivery } from '../facts.js';
import { Intake, isDeadLetter } from '../intake.js';
import { LocalEngine } from '../local/engine.js';
import type { LocalSink } from '../sink.js';
import type { Reader } from '../source.js';
import { reportLoss } from '../stages/subscribe.js';

/** A dry run of events forgets its subjects once it has this many. It may then count an object as new twice. */
const DRY_RUN_SUBJECTS = 20_000;

/** `dryRunSink` gives the sink in memory that a dry run writes to. */
export function normalizeStage(
  engine: Engine,
  definition: Definition,
  dryRunSink: () => LocalSink,
): Subscription {
  const inputs = engine.progress.sourceInputs(definition);
  const reader = definition.source.reader(engine, definition);
  const dryRun = !isLive(definition);
  const runLog = { definition: definition.name, dryRun };
  let local: LocalEngine | undefined;
  // Batches are judged one at a time, so that one uses the processor while the others wait for Kafka.
  const inTurn = pLimit(1);

  const intakeFor = async (batch: Batch): Promise<Intake> =>
    new Intake(definition, `${batch.topic}[${batch.partition}] ${await batch.pass()}`);

  const judgeAll = async (
    records: KafkaRecord[],
    read: Reader['read'],
    intake: Intake,
  ): Promise<Undeliverable[]> => {
    const rejected: Undeliverable[] = [];
    const turns = new Turns();
    for (const record of records) {
      const { verdict, member } = read(record);
      // The dry run of each crawl takes every System and entity for new.
      if (member?.isCrawl && member.index === 0) local = undefined;
      intake.add(record.offset, member, verdict);
      if (isDeadLetter(verdict))
        rejected.push({ record, reason: verdict.reason, definition: definition.name });
      if (turns.isOver) await turns.next();
    }
    return rejected;
  };

  const publish = async (deliveries: Delivery[], rejected: Undeliverable[]): Promise<void> => {
    await engine.facts.publish(deliveries);
    await writeDeadLetters(engine, rejected);
  };

  const foldInMemory = async (deliveries: Delivery[], task: Task): Promise<void> => {
    // The actions of a crawl need the tables that came before them, so a crawl forgets nothing.
    if (!local || (local.subjects.size > DRY_RUN_SUBJECTS && !definition.source.crawls))
      local = new LocalEngine(dryRunSink());
    await engine.appendOutcomes(await local.deliver(deliveries, task), true);
  };

  const handle = async (batch: Batch): Promise<{ rejected: number } | undefined> => {
    const intake = await intakeFor(batch);
    const shortcut = dryRun ? undefined : reader.shortcut?.();
    const records = await ownRecords(engine, reader, batch.records);
    const rejected = await inTurn(judgeAll, records, (shortcut ?? reader).read, intake);
    if (intake.read.events.length === 0) return;
    if (dryRun) await foldInMemory(intake.deliveries(), batch);
    else
      await allFinished([publish(intake.deliveries(), rejected), shortcut?.publish() ?? Promise.resolve()]);
    // The count goes last, because it can complete a run, whose facts must be in Kafka by then.
    await engine.append(runLog, intake.read);
    // This comes after the count, because a repeated event does not give its omissions again.
    shortcut?.remember();
    return { rejected: rejected.length };
  };

  return guarded(engine.redis, {
    group: inputs[0].group,
    topics: inputs.map(({ topic }) => topic),
    concurrency: dryRun ? 1 : reader.concurrency,
    fetchBytes: reader.fetchBytes,
    onOffsetsLost: reportLoss(engine, [definition]),
    // The record counts as rejected in its run. A dry run only reports it.
    setAside: async (failure, batch) => {
      for (const record of await ownRecords(engine, reader, [failure.record])) {
        const intake = await intakeFor(batch);
        intake.add(record.offset, reader.memberOf(record), { outcome: 'rejected', reason: failure.reason });
        if (!dryRun) await writeDeadLetters(engine, [{ ...failure, record, definition: definition.name }]);
        await engine.append(runLog, intake.read);
      }
    },
    handle: (batch) =>
      handle(batch).catch((error: unknown) => {
        reader.forget?.();
        throw error;
      }),
  });
}

/**
 * Takes records of one topic. Tributary's own topics are shared by definitions, and hold a large record
 * in chunks. So this picks the definition's records there, and makes them whole.
 */
export async function ownRecords(
  engine: Engine,
  reader: Reader,
  records: KafkaRecord[],
): Promise<KafkaRecord[]> {
  const { inbox } = engine.topics;
  const name = records[0]?.topic ?? '';
  const declared = engine.declarationOf(name);
  const topic = name === inbox.name ? inbox : declared && engine.topic(declared).topic;
  if (!topic) return records;
  const isOwn = (record: KafkaRecord): boolean => reader.isOwn(record);
  // The filter runs again, because a chunked record may show its definition only once it is assembled.
  return (await topic.assemble(records.filter(isOwn))).filter(isOwn);
}
