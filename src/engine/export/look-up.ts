import { chunks, groupBy } from '../../model/collections.js';
import type { Subject } from '../../model/subject.js';
import type { Task } from '../../runtime/waiting.js';
import { absorb, holdsState, subjectIdOf } from '../catalog/log.js';
import { cacheFormatOf, peekAt } from '../merge/catalog-cache.js';
import type { Pipeline } from '../pipeline.js';

const SUBJECTS_AT_ONCE = 5000;

/** Yields the subjects as they stand now: from merge's cache, and from the topic as far as the cache is behind. */
export async function* lookUp(
  { config, topics: { catalog, facts }, redis, kafka, progress }: Pipeline,
  ids: readonly string[],
  { signal }: Task,
): AsyncGenerator<Subject> {
  if (ids.length === 0) return;
  const byPartition = groupBy(ids, (id) => facts.topic.partitionOf(id));
  for (const { partition, start, end } of await catalog.topic.extents()) {
    for (const some of chunks(byPartition.get(partition) ?? [], SUBJECTS_AT_ONCE)) {
      const { known, next } = await peekAt(
        redis.partition(`catalog:${partition}`),
        some,
        cacheFormatOf(config.definitions),
      );
      // Any fact makes a running merge refill an emptied cache, which spares the next look-up the whole partition.
      if (next === 0 && end > 0 && (await kafka.admin.memberCount(progress.hop('merge').group)) > 0) {
        const value = { cause: {}, facts: [{ subject: 'none', statements: [] }] };
        await facts.publish([{ partition, key: 'none', value }]);
      }
      const wanted = new Set(some);
      for await (const records of catalog.topic.read(partition, Math.max(start, next), end)) {
        signal.throwIfAborted();
        const states = records.filter((record) => holdsState(record) && wanted.has(subjectIdOf(record)));
        for (const [id, logged] of absorb(catalog, states, known)) known.set(id, logged);
      }
      for (const { subject } of known.values()) yield subject;
    }
  }
}
