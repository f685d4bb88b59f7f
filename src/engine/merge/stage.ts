import type { Subscription } from '../../clients/kafka/consumer.js';
import type { Received } from '../../clients/kafka/typed-topic.js';
import { publishResults } from '../catalog/results-log.js';
import { restoreFacts } from '../facts.js';
import type { Engine } from '../engine.js';
import type { FactsRecord } from '../records.js';
import { subscribe } from '../stages/subscribe.js';
import { PartitionWriter } from '../catalog/partition-writer.js';
import { merge } from './merge.js';
import { takeSeenAgain } from './seen-again.js';

export function mergeStage(engine: Engine): Subscription {
  const { facts } = engine.topics;
  let owned = new Map<number, PartitionWriter>();

  return subscribe(engine, {
    stage: engine.progress.merge,
    input: facts,
    concurrency: 2,
    fetchBytes: 1024 * 1024,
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
      const { moved, rest } = takeSeenAgain(received, times, outcomes);
      const known = await catalog.cache.read(subjectsOf(rest));
      const { updates, followUps, results } = merge(
        await restoreFacts(rest, known, facts, outcomes),
        known,
        outcomes,
      );
      // These go first. After a crash, facts that the catalog already has would look unchanged, and bring none.
      await engine.facts.publish(followUps);
      await publishResults(engine.topics.results, results);
      await catalog.write(updates, known, moved);
      holds.set(partition, catalog);
    },
  });
}

function subjectsOf(received: readonly Received<FactsRecord>[]): string[] {
  const subjects = new Set<string>();
  for (const { value } of received) for (const { subject } of value.facts) subjects.add(subject);
  return [...subjects];
}
