/** Setting aside a record that a definition reads from its source: an event, or a record of a crawl. */
import type { Batch } from '../../clients/kafka/consumer.js';
import { type Definition, isLive } from '../definition.js';
import { type BatchMember, Intake } from '../intake.js';
import type { Pipeline } from '../pipeline.js';
import type { Failure } from './guard.js';
import { writeDeadLetters } from './letters.js';

export async function intakeFor(definition: Definition, batch: Batch): Promise<Intake> {
  return new Intake(definition, `${batch.topic}[${batch.partition}] ${await batch.pass()}`);
}

/** The record counts as rejected in its run. A dry run only reports it. */
export async function rejectFailed(
  pipeline: Pipeline,
  definition: Definition,
  failure: Failure,
  batch: Batch,
  member?: BatchMember,
): Promise<void> {
  const dryRun = !isLive(definition);
  const intake = await intakeFor(definition, batch);
  intake.add(failure.record.offset, member, { outcome: 'rejected', reason: failure.reason });
  if (!dryRun) await writeDeadLetters(pipeline, [{ ...failure, definition: definition.name }]);
  await pipeline.append({ definition: definition.name, dryRun }, intake.read);
}
