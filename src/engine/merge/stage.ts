import type { Received } from '../../clients/kafka/typed-topic.js';
import type { Subscription } from '../../clients/kafka/consumer.js';
import { publishResults } from '../catalog/results-log.js';
import type { Pipeline } from '../pipeline.js';
import type { FactsRecord } from '../records.js';
import { subscribe } from '../stage.js';
import { CatalogPartition } from './catalog-partition.js';
import { restoreFacts } from './fact-wire.js';
import { merge } from './merge.js';
import { takeSeenAgain } from './seen-again.js';

export function mergeStage(pipeline: Pipeline): Subscription {
  const { facts } = pipeline.topics;
  let owned = new Map<number, CatalogPartition>();

  return subscribe(pipeline, {
    stage: 'merge',
    input: facts,
    concurrency: 2,
    fetchBytes: 1024 * 1024,
    onAssigned: () => (owned = new Map()),
    onOvertaken: (records) =>
      pipeline.recheck(records.flatMap((record) => record.facts.map(({ subject }) => subject))),
    handle: async (batch) => {
      const { partition, received, outcomes } = batch;
      const holds = owned;
      const catalog = holds.get(partition) ?? (await CatalogPartition.takeOver(pipeline, batch));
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
      // Once the catalog has the updates, the same facts would bring no follow-ups or results.
      await pipeline.facts.publish(followUps);
      await publishResults(pipeline.topics.results, results);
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
