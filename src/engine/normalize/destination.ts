import type { Task } from '../../runtime/waiting.js';
import { type Undeliverable, writeDeadLetters } from '../dead-letters/letters.js';
import { type Definition, isLive } from '../definition.js';
import { assumedTenant, LocalPipeline } from '../local.js';
import type { Delivery } from '../facts.js';
import type { Pipeline } from '../pipeline.js';

/** A dry run of events then forgets all, which only makes its counts of new objects an upper bound. */
const DRY_RUN_SUBJECTS = 20_000;

export type Destination = (deliveries: Delivery[], rejected: Undeliverable[], task: Task) => Promise<void>;

/** Where a definition's facts go: on through Kafka, or for a dry run through the stages in memory. */
export function destinationFor(pipeline: Pipeline, definition: Definition): Destination {
  return isLive(definition) ? throughKafka(pipeline) : inMemory(pipeline, definition);
}

function throughKafka(pipeline: Pipeline): Destination {
  return async (deliveries, rejected) => {
    await pipeline.facts.publish(deliveries);
    await writeDeadLetters(pipeline, rejected);
  };
}

function inMemory(pipeline: Pipeline, definition: Definition): Destination {
  let local = new LocalPipeline([definition], assumedTenant(definition));
  return async (deliveries, _rejected, task) => {
    // The actions of a crawl need the tables that came before them.
    if (local.subjects.size > DRY_RUN_SUBJECTS && !definition.dataform)
      local = new LocalPipeline([definition], assumedTenant(definition));
    await pipeline.appendOutcomes(await local.work({ facts: deliveries }, task), true);
  };
}
