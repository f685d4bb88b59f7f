import type { Subscription } from '../../../clients/kafka/consumer.js';
import { CatalogFollower } from '../../../engine/catalog/follower.js';
import { holdsState } from '../../../engine/catalog/log.js';
import { latest } from '../../../engine/outcomes.js';
import type { Pipeline } from '../../../engine/pipeline.js';
import { subscribe } from '../../../engine/stages/subscribe.js';
import { subjectId } from '../../../model/ref.js';
import { keyOfChange } from './places.js';
import { resolve } from './resolve.js';

export function resolveStage(pipeline: Pipeline): Subscription {
  const { catalog, changes, flows } = pipeline.topics;
  const follower = new CatalogFollower(catalog, pipeline.redis);
  return subscribe(pipeline, {
    stage: 'resolve',
    input: catalog,
    follow: (records, signal) => follower.follow(records, signal),
    wants: holdsState,
    // One at a time, or the partitions would race each other to create the same System.
    concurrency: 1,
    fetchBytes: 2 * 1024 * 1024,
    onOvertaken: (records) =>
      pipeline.recheck(records.flatMap(({ subject }) => (subject ? [subjectId(subject.ref)] : []))),
    handle: async (batch) => {
      const states = batch.received.flatMap(({ value: { subject, causes = [] } }) =>
        subject ? [{ subject, causes }] : [],
      );
      const news = latest(states, ({ subject }) => subjectId(subject.ref));
      for (const tenant of pipeline.tenants) {
        const wanted = await resolve(news, tenant, batch.outcomes, batch);
        await changes.publish(wanted.entities.map((value) => ({ key: keyOfChange(value), value })));
        await flows.publish(wanted.flows.map((value) => ({ key: value.subject, value })));
      }
    },
  });
}
