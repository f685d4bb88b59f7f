/**
 * Crawls on a schedule, once however many replicas there are. Every replica writes an order when a time
 * comes. Whoever owns the definition's partition of `crawl-orders` crawls for the first, and passes over
 * the rest. Should it die, the order goes to its successor.
 */
import { z } from 'zod';
import type { Subscription } from '../../clients/kafka/consumer.js';
import { greatest } from '../../model/collections.js';
import { allFinished, retry, sleep, type Task, untilAborted } from '../../runtime/waiting.js';
import { cronOf } from '../cron.js';
import { guarded } from '../dead-letters/guard.js';
import { objectItem, writeDeadLetters } from '../dead-letters/letters.js';
import { type Definition, isLive } from '../definition.js';
import type { Engine, EngineConfig } from '../engine.js';
import { Outcomes } from '../outcomes.js';
import type { TopicDeclaration } from '../plugin.js';
import { ENGINE_STAGES, inputOf, inputsOf } from '../progress.js';
import type { Crawler, Source } from '../source.js';
import { keptFor } from '../topics.js';

const CrawlOrder = z.object({
  definition: z.string(),
  dueAt: z.number().describe('The time of the schedule, in milliseconds since 1970.'),
});

/** A source that has a `crawler` lists this among its topics. */
export const CRAWL_ORDERS: TopicDeclaration<z.infer<typeof CrawlOrder>> = {
  name: 'crawl-orders',
  shape: CrawlOrder,
  settings: keptFor(7),
};

/** So that a clock which is set, or a machine that was suspended, delays a crawl by no more. */
const LONGEST_SLEEP_MS = 60_000;

/** One scheduler serves the definitions of all sources, as they share the topic of orders. */
export function scheduler({ definitions, kafka }: EngineConfig): Source {
  const isNeeded = definitions.some(({ schedule }) => schedule);
  return {
    needs: { topics: [], inputs: isNeeded ? inputsOf(kafka.prefix, ENGINE_STAGES.crawl) : [] },
    services: isNeeded
      ? {
          crawl: (engine, task) => [
            { subscription: crawlStage(engine), run: () => keepSchedules(engine, task) },
          ],
        }
      : {},
    areas: () => [],
  };
}

function scheduledIn({ config }: Engine): Definition[] {
  return config.definitions.filter(({ schedule }) => schedule);
}

function crawlerOf(
  engine: Engine,
  definition: Definition,
  { signal, log: parentLog }: Task,
): Promise<Crawler> {
  const { name, source } = definition;
  if (!source.crawler) throw new Error(`${name} has a schedule, but its source has no crawler`);
  const log = parentLog.child({ definition: name });
  return source.crawler(engine, definition, { signal, log }, (progress) => log.info(progress));
}

function crawlStage(engine: Engine): Subscription {
  const orders = engine.topic(CRAWL_ORDERS);
  return guarded(engine.redis, {
    group: inputOf(engine.config.kafka.prefix, ENGINE_STAGES.crawl).group,
    topics: [orders.topic.name],
    concurrency: 4,
    // An order that is lost is made up for by the next.
    onOffsetsLost: () => Promise.resolve(),
    setAside: async (failure) => {
      const { topic, key } = failure.record;
      const definition = scheduledIn(engine).find(({ name }) => name === String(key));
      if (!definition) return;
      const cause = { definition: definition.name };
      if (isLive(definition))
        await writeDeadLetters(engine, [{ ...failure, ...cause, item: objectItem(topic, key) }]);
      const outcomes = new Outcomes();
      outcomes.report([cause], failure.reason);
      await engine.appendOutcomes(outcomes, !isLive(definition));
    },
    handle: async (batch) => {
      const received = batch.records.flatMap((record) => orders.decode(record) ?? []);
      for (const definition of scheduledIn(engine)) {
        const dueAt = greatest(
          received.filter((order) => order.definition === definition.name).map((order) => order.dueAt),
        );
        if (dueAt === -Infinity) continue;
        const crawler = await crawlerOf(engine, definition, batch);
        if (dueAt <= ((await crawler.servedUntil()) ?? 0)) continue;
        const servedUntil = Math.max(dueAt, Date.now());
        await crawler.crawl();
        await retry(() => crawler.markServed(servedUntil), batch);
      }
    },
  });
}

/** Writes orders until the task is aborted. */
async function keepSchedules(engine: Engine, task: Task): Promise<void> {
  const schedules = scheduledIn(engine).map((definition) => keepSchedule(engine, definition, task));
  await untilAborted(task.signal, () => allFinished(schedules));
}

async function keepSchedule(engine: Engine, definition: Definition, task: Task): Promise<void> {
  const orders = engine.topic(CRAWL_ORDERS);
  const { name, schedule = '', timeZone } = definition;
  const cron = cronOf(schedule, timeZone);
  const crawler = await crawlerOf(engine, definition, task);
  // A time that passed while no replica ran is made up for, once.
  let after = (await retry(() => crawler.servedUntil(), task)) ?? Date.now();
  for (;;) {
    const dueAt = cron.nextRun(new Date(after))?.getTime() ?? Infinity;
    while (Date.now() < dueAt) await sleep(Math.min(dueAt - Date.now(), LONGEST_SLEEP_MS), task.signal);
    after = Date.now();
    await retry(() => orders.publish([{ key: name, value: { definition: name, dueAt } }]), task);
  }
}
