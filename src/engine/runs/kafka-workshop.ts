import { chunks } from '../../model/collections.js';
import type { Task } from '../../runtime/waiting.js';
import { keyOfChange } from '../../sinks/blindata/resolve/places.js';
import type { Tenant } from '../../sinks/blindata/tenant/tenant.js';
import { writeResults } from '../../sinks/blindata/write/quality-sink.js';
import { withdrawalsOf } from '../../sinks/blindata/write/result-withdrawal.js';
import { readSubjects } from '../catalog/log.js';
import { copyResults, publishResults, readResults } from '../catalog/results-log.js';
import type { Definition } from '../definition.js';
import { Outcomes } from '../outcomes.js';
import type { Pipeline } from '../pipeline.js';
import type { Book } from './book.js';
import type { Workshop } from './finish.js';

const RESULTS_PER_WRITE = 50_000;

/**
 * Finishes runs by the stages on Kafka. `bookNow` is the book as far as this member has folded it.
 * With no `tenant`, it waits for nothing beyond merge.
 */
export function kafkaWorkshop(
  pipeline: Pipeline,
  definition: Definition,
  tenant: Tenant | undefined,
  bookNow: () => Promise<Book>,
  task: Task,
): Workshop {
  const { topics, progress } = pipeline;
  const { name } = definition;
  return {
    ...task,
    definition,
    deployment: pipeline.identity,
    tenant,
    graceMs: definition.removalGraceSeconds * 1000,
    subjects: () => readSubjects(topics.catalog, task.signal),
    enter: (entry) => pipeline.append({ definition: name, dryRun: false }, entry),
    async book() {
      await progress.passed([progress.hop('merge'), progress.hop('sink-runs')], task);
      return bookNow();
    },
    async catchUp() {
      await progress.passed(progress.sourceHops(definition), task);
      await (tenant ? progress.entitiesWritten(task) : progress.merged(task));
    },
    async deliver(deliveries) {
      await pipeline.facts.publish(deliveries);
      await (tenant ? progress.allWritten(task) : progress.merged(task));
    },
    async release(changes) {
      await topics.changes.publish(changes.map((value) => ({ key: keyOfChange(value), value })));
      await progress.passed([progress.hop('sink')], task);
    },
    async record(run, removals) {
      await topics.removals.publish([{ key: name, value: { definition: name, run, removals } }]);
    },
    copyResults: (moves) => copyResults(topics.results, moves),
    async withdrawResults(removals, cause) {
      for await (const results of readResults(topics.results, name, cause))
        await publishResults(topics.results, withdrawalsOf(results, removals, cause));
      if (tenant) await progress.passed([progress.hop('sink-quality')], task);
    },
    // Written from here: put back into their topic, old results could displace newer ones.
    async restoreResults(cause) {
      if (!tenant) return;
      const outcomes = new Outcomes();
      for await (const results of readResults(topics.results, name, cause)) {
        for (const some of chunks(results, RESULTS_PER_WRITE)) {
          await writeResults(some, tenant, {
            ...task,
            outcomes,
            refuse: ({ causes }, reason) => outcomes.report(causes, reason),
            recheck: (subjects, what) => pipeline.recheck(subjects, what),
            entitiesWritten: () => progress.entitiesWritten(task),
          });
        }
      }
      await pipeline.appendOutcomes(outcomes);
    },
  };
}
