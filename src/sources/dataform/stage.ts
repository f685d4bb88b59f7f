import { setImmediate } from 'node:timers/promises';
import type { Subscription } from '../../clients/kafka/consumer.js';
import type { KafkaRecord } from '../../clients/kafka/record.js';
import { guarded } from '../../engine/dead-letters/guard.js';
import { RETRY_HEADER, type Undeliverable } from '../../engine/dead-letters/letters.js';
import { intakeFor, rejectFailed } from '../../engine/dead-letters/source-records.js';
import { type DataformDefinition, isLive } from '../../engine/definition.js';
import { destinationFor } from '../../engine/normalize/destination.js';
import type { Pipeline } from '../../engine/pipeline.js';
import { reportLoss } from '../../engine/stages/subscribe.js';
import { crawlTopics } from '../../engine/topics.js';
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
      await pipeline.append({ definition: definition.name, dryRun }, intake.read);
      return { rejected: rejected.length };
    },
  });
}
