import type { Subscription } from '../../kafka/consumer.js';
import { distinct } from '../../model/collections.js';
import type { Pipeline } from '../pipeline.js';
import { publishResults } from '../sink/results-log.js';
import { subscribe } from '../stage.js';
import { CatalogPartition } from './catalog-partition.js';
import { restoreFacts } from './fact-wire.js';
import { merge } from './merge.js';

export function mergeStage(pipeline: Pipeline): Subscription {
  const { facts } = pipeline.topics;
  let owned = new Map<number, CatalogPartition>();

  return subscribe(pipeline, {
    stage: 'merge',
    input: facts,
    concurrency: 4,
    onAssigned: () => (owned = new Map()),
    onOvertaken: (records) =>
      pipeline.recheck(records.flatMap((record) => record.facts.map(({ subject }) => subject))),
    handle: async (batch) => {
      const { partition, received, outcomes } = batch;
      const holds = owned;
      const catalog = holds.get(partition) ?? (await CatalogPartition.takeOver(pipeline, batch));
      // It is held again only if the whole batch succeeds.
      holds.delete(partition);

      const known = await catalog.read(
        distinct(received.flatMap(({ value }) => value.facts.map(({ subject }) => subject))),
      );
      const { updates, followUps, results } = merge(
        await restoreFacts(received, known, facts, outcomes),
        known,
        outcomes,
      );
      // Once the catalog has the updates, the same facts would bring no follow-ups or results.
      await pipeline.facts.publish(followUps);
      await publishResults(pipeline.topics.results, results);
      await catalog.write(updates, known);
      holds.set(partition, catalog);
    },
  });
}
