/**
 * Crawls on a schedule, once however many replicas there are. Every replica writes an order when a time
 * comes. Whoever owns the definition's partition of `crawl-orders` crawls for the first, and passes over
 * the rest. Should it die, the order goes to its successor.
 */
import type { Subscription } from '../../clients/kafka/consumer.js';
import { guarded } from '../../engine/dead-letters/guard.js';
import { objectItem, writeDeadLetters } from '../../engine/dead-letters/letters.js';
import { type DataformDefinition, isDataform, isLive } from '../../engine/definition.js';
import { Outcomes } from '../../engine/outcomes.js';
import type { Pipeline } from '../../engine/pipeline.js';
import { crawlTopics } from '../../engine/topics.js';
import { greatest } from '../../model/collections.js';
import { allFinished, retry, sleep, type Task } from '../../runtime/waiting.js';
import { Crawler } from './crawler.js';
import { cronOf } from './cron.js';
import { readMarks, writeMarks } from './marks.js';

/** So that a clock which is set, or a machine that was suspended, delays a crawl by no more. */
const LONGEST_SLEEP_MS = 60_000;

function scheduledIn({ config }: Pipeline): DataformDefinition[] {
  return config.definitions.filter(isDataform).filter(({ schedule }) => schedule);
}

export function crawlStage(pipeline: Pipeline): Subscription {
  const orders = crawlTopics(pipeline.topics)['crawl-orders'];
  return guarded(pipeline.redis, {
    group: pipeline.progress.crawlHop().group,
    topics: [orders.topic.name],
    concurrency: 4,
    // An order that is lost is made up for by the next.
    onOffsetsLost: () => Promise.resolve(),
    setAside: async (failure) => {
      const { topic, key } = failure.record;
      const definition = scheduledIn(pipeline).find(({ name }) => name === String(key));
      if (!definition) return;
      const cause = { definition: definition.name };
      if (isLive(definition))
        await writeDeadLetters(pipeline, [{ ...failure, ...cause, item: objectItem(topic, key) }]);
      const outcomes = new Outcomes();
      outcomes.report([cause], failure.reason);
      await pipeline.appendOutcomes(outcomes, !isLive(definition));
    },
    handle: async (batch) => {
      const received = batch.records.flatMap((record) => orders.decode(record) ?? []);
      for (const definition of scheduledIn(pipeline)) {
        const dueAt = greatest(
          received.filter((order) => order.definition === definition.name).map((order) => order.dueAt),
        );
        if (dueAt === -Infinity || dueAt <= ((await readMarks(pipeline, definition)).servedUntil ?? 0))
          continue;
        const servedUntil = Math.max(dueAt, Date.now());
        const log = batch.log.child({ definition: definition.name });
        await new Crawler(pipeline, definition, { signal: batch.signal, log }, (progress) =>
          log.info(progress),
        ).crawlGoogle();
        await retry(() => writeMarks(pipeline, definition, { servedUntil }), batch);
      }
    },
  });
}

/** Writes orders until the task is aborted. */
export async function keepSchedules(pipeline: Pipeline, task: Task): Promise<void> {
  await allFinished(
    scheduledIn(pipeline).map((definition) => keepSchedule(pipeline, definition, task)),
  ).catch((error: unknown) => {
    if (!task.signal.aborted) throw error;
  });
}

async function keepSchedule(pipeline: Pipeline, definition: DataformDefinition, task: Task): Promise<void> {
  const orders = crawlTopics(pipeline.topics)['crawl-orders'];
  const { name, schedule = '', timeZone } = definition;
  const cron = cronOf(schedule, timeZone);
  // A time that passed while no replica ran is made up for, once.
  let { servedUntil: after = Date.now() } = await retry(() => readMarks(pipeline, definition), task);
  for (;;) {
    const dueAt = cron.nextRun(new Date(after))?.getTime() ?? Infinity;
    while (Date.now() < dueAt) await sleep(Math.min(dueAt - Date.now(), LONGEST_SLEEP_MS), task.signal);
    after = Date.now();
    await retry(() => orders.publish([{ key: name, value: { definition: name, dueAt } }]), task);
  }
}
