import type { Subscription } from '../../clients/kafka/consumer.js';
import { BUSY_FLUSH_INTERVAL_MS } from '../../clients/kafka/pace.js';
import type { Received } from '../../clients/kafka/typed-topic.js';
import { publishResults } from '../catalog/results-log.js';
import { restoreFacts } from '../facts.js';
import type { Engine } from '../engine.js';
import type { FactsRecord } from '../records.js';
import { subscribe } from '../stages/subscribe.js';
import { PartitionWriter } from '../catalog/partition-writer.js';
import { merge } from './merge.js';
import { quietAfter, takeSeenAgain } from './seen-again.js';

/**
 * A process that is busy with repeated runs is working off a backlog, so nobody notices a few more seconds. In that time
 * a subject is often seen several times, and its times are then read and written only once.
 */
const BACKLOG_INTERVAL_MS = 4000;

export function mergeStage(engine: Engine): Subscription {
  const { facts } = engine.topics;
  let owned = new Map<number, PartitionWriter>();
  let isMostlyRepeats = false;

  return subscribe(engine, {
    stage: engine.progress.merge,
    input: facts,
    concurrency: 2,
    fetchBytes: 3 * 1024 * 1024,
    busyIntervalMs: () => (isMostlyRepeats ? BACKLOG_INTERVAL_MS : BUSY_FLUSH_INTERVAL_MS),
    onAssigned: () => (owned = new Map()),
    onOvertaken: (records) =>
      engine.recheck(records.flatMap((record) => record.facts.map(({ subject }) => subject))),
    handle: async (batch) => {
      const { partition, received, outcomes } = batch;
      const holds = owned;
      const catalog = holds.get(partition) ?? (await PartitionWriter.takeOver(engine, batch));
      // It is held again only if the whole batch succeeds.
      holds.delete(partition);

      const times = await catalog.cache.readTimes(subjectsOf(received));
      const { moved, passedOn, rest } = takeSeenAgain(received, times, engine.facts, outcomes);
      const known = await catalog.cache.read(subjectsOf(rest));
      const { updates, followUps, results } = merge(
        await restoreFacts(rest, known, facts, outcomes),
        known,
        outcomes,
      );
      isMostlyRepeats = moved.size > updates.length;
      // These go first. After a crash, facts that the catalog already has would look unchanged, and bring none.
      await engine.facts.publish(followUps);
      for (const [definition, repetitions] of passedOn)
        await engine.facts.repeat({ definition }, repetitions);
      await publishResults(engine.topics.results, results);
      const written = updates.map((update) => ({ ...update, quiet: quietAfter(update, known) }));
      await catalog.write(written, known, moved);
      holds.set(partition, catalog);
    },
  });
}

function subjectsOf(received: readonly Received<FactsRecord>[]): string[] {
  const subjects = new Set<string>();
  for (const { value } of received) for (const { subject } of value.facts) subjects.add(subject);
  return [...subjects];
}
