import { setImmediate } from 'node:timers/promises';
import { type DataformDefinition, isLive } from '../../config/definition.js';
import type { Subscription } from '../../kafka/consumer.js';
import type { KafkaRecord } from '../../kafka/record.js';
import { RETRY_HEADER, type Undeliverable } from '../dead-letters.js';
import { destinationFor } from '../normalize/destination.js';
import type { Pipeline } from '../pipeline.js';
import { guarded } from '../set-aside/guard.js';
import { intakeFor, rejectFailed } from '../set-aside/source-records.js';
import { reportLoss } from '../stage.js';
import { crawlTopics } from '../topics.js';
import { headerIn, judgeCrawled, memberOf, unreadable } from './intake.js';

/** Normalize, for a definition whose source is `crawls`. */
export function normalizeCrawlsStage(pipeline: Pipeline, definition: DataformDefinition): Subscription {
  const { crawls } = crawlTopics(pipeline.topics);
  const [{ group }] = pipeline.progress.sourceHops(definition);
  const dryRun = !isLive(definition);
  let deliver = destinationFor(pipeline, definition);
  const oursAmong = (records: KafkaRecord[]): Promise<KafkaRecord[]> =>
    crawls.topic.assemble(records.filter(({ key }) => String(key) === definition.name));

  return guarded(pipeline.redis, {
    group,
    topics: [crawls.topic.name],
    concurrency: 1,
    onOffsetsLost: reportLoss(pipeline, [definition]),
    setAside: async (failure, batch) => {
      for (const record of await oursAmong([failure.record])) {
        const header = headerIn(record);
        if (header && header.dryRun !== dryRun) continue;
        const member = header && !record.headers[RETRY_HEADER] ? memberOf(header) : undefined;
        await rejectFailed(pipeline, definition, { ...failure, record }, batch, member);
      }
    },
    handle: async (batch) => {
      const intake = await intakeFor(definition, batch);
      const rejected: Undeliverable[] = [];
      for (const record of await oursAmong(batch.records)) {
        const value = crawls.decode(record);
        if (value && value.dryRun !== dryRun) continue;
        // A dry run takes every System and entity for new.
        if (dryRun && value?.index === 0) deliver = destinationFor(pipeline, definition);
        const verdict = value ? judgeCrawled(value, definition) : unreadable(record);
        // A record that is sent again does not rejoin its crawl.
        const member = value && !record.headers[RETRY_HEADER] ? memberOf(value) : undefined;
        intake.add(record.offset, member, verdict);
        if (verdict.outcome === 'rejected')
          rejected.push({ record, reason: verdict.reason, definition: definition.name });
        // An action's SQL can take a while, and timers need their turn for the heartbeat.
        await setImmediate();
      }
      if (intake.read.events.length === 0) return;
      await deliver(intake.deliveries(), rejected, batch);
      await pipeline.enter({ definition: definition.name, dryRun }, intake.read);
      return { rejected: rejected.length };
    },
  });
}
