import type { Subscription } from '../../clients/kafka/consumer.js';
import { BUSY_FLUSH_INTERVAL_MS } from '../../clients/kafka/pace.js';
import type { Received } from '../../clients/kafka/typed-topic.js';
import { publishResults } from '../catalog/results-log.js';
import { restoreFacts } from '../facts.js';
import type { Engine } from '../engine.js';
import { Outcomes } from '../outcomes.js';
import type { FactsRecord } from '../records.js';
import { subscribe } from '../stages/subscribe.js';
import { PartitionWriter } from '../catalog/partition-writer.js';
import { merge } from './merge.js';
import { quietAfter, takeSeenAgain } from './seen-again.js';
import { slicesOf, subjectsOf } from './slices.js';

/**
 * A process that is busy with repeated runs is working off a backlog, so nobody notices a few more seconds. In that time
 * a subject is often seen several times, and its times are then read and written only once.
 */
const BACKLOG_INTERVAL_MS = 4000;

export function mergeStage(engine: Engine): Subscription {
  let owned = new Map<number, PartitionWriter>();
  let isMostlyRepeats = false;

  return subscribe(engine, {
    stage: engine.progress.merge,
    input: engine.topics.facts,
    concurrency: 2,
    fetchBytes: 3 * 1024 * 1024,
    busyIntervalMs: () => (isMostlyRepeats ? BACKLOG_INTERVAL_MS : BUSY_FLUSH_INTERVAL_MS),
    onAssigned: () => (owned = new Map()),
    onOvertaken: (records) =>
      engine.recheck(records.flatMap((record) => record.facts.map(({ subject }) => subject))),
    handle: async (batch) => {
      const { partition, received } = batch;
      const holds = owned;
      const catalog = holds.get(partition) ?? (await PartitionWriter.takeOver(engine, batch));
      // It is held again only if the whole batch succeeds.
      holds.delete(partition);

      let [repeated, updated] = [0, 0];
      for (const slice of slicesOf(received)) {
        const { moved, updates } = await mergeInto(catalog, slice, engine);
        repeated += moved;
        updated += updates;
      }
      isMostlyRepeats = repeated > updated;
      holds.set(partition, catalog);
    },
  });
}

/** Gives how many subjects have only had their times moved, and how many a full merge has updated. */
async function mergeInto(
  catalog: PartitionWriter,
  received: readonly Received<FactsRecord>[],
  engine: Engine,
): Promise<{ moved: number; updates: number }> {
  const outcomes = new Outcomes();
  const times = await catalog.cache.readTimes(subjectsOf(received));
  const { moved, passedOn, rest } = takeSeenAgain(received, times, engine.facts, outcomes);
  const known = await catalog.cache.read(subjectsOf(rest));
  const deliveries = await restoreFacts(rest, known, engine.topics.facts, outcomes);
  const { updates, followUps, results } = merge(deliveries, known, outcomes);
  // These go first. After a crash, facts that the catalog already has would look unchanged, and bring none.
  await engine.facts.publish(followUps);
  for (const [definition, repetitions] of passedOn) await engine.facts.repeat({ definition }, repetitions);
  await publishResults(engine.topics.results, results);
  const written = updates.map((update) => ({ quiet: quietAfter(update, known), ...update }));
  await catalog.write(written, known, moved);
  // Outcomes go with their slice. If a later slice fails, this one is merged again and looks unchanged.
  await engine.appendOutcomes(outcomes);
  return { moved: moved.size, updates: updates.length };
}
