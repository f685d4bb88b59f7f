/**
 * Crawls on a schedule, once however many replicas there are. Every replica writes an order when a time
 * comes. Whoever owns the definition's partition of `crawl-orders` crawls for the first, and passes over
 * the rest. Should it die, the order goes to its successor.
 */
import type { Subscription } from '../../clients/kafka/consumer.js';
import { cronOf } from '../../engine/cron.js';
import { guarded } from '../../engine/dead-letters/guard.js';
import { objectItem, writeDeadLetters } from '../../engine/dead-letters/letters.js';
import { isLive } from '../../engine/definition.js';
import type { Engine } from '../../engine/engine.js';
import { Outcomes } from '../../engine/outcomes.js';
import { inputOf } from '../../engine/progress.js';
import { greatest } from '../../model/collections.js';
import { allFinished, retry, sleep, type Task, untilAborted } from '../../runtime/waiting.js';
import { type DataformDefinition, isDataform } from './analysis/configuration.js';
import { Crawler } from './crawler.js';
import { CRAWL_ORDERS, CRAWL_STAGE, readMarks, writeMarks } from './topics.js';

/** So that a clock which is set, or a machine that was suspended, delays a crawl by no more. */
const LONGEST_SLEEP_MS = 60_000;

function scheduledIn({ config }: Engine): DataformDefinition[] {
  return config.definitions.filter(isDataform).filter(({ schedule }) => schedule);
}

export function crawlStage(engine: Engine): Subscription {
  const orders = engine.topic(CRAWL_ORDERS);
  return guarded(engine.redis, {
    group: inputOf(engine.config.kafka.prefix, CRAWL_STAGE).group,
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
        if (dueAt === -Infinity || dueAt <= ((await readMarks(engine, definition)).servedUntil ?? 0))
          continue;
        const servedUntil = Math.max(dueAt, Date.now());
        const log = batch.log.child({ definition: definition.name });
        await new Crawler(engine, definition, { signal: batch.signal, log }, (progress) =>
          log.info(progress),
        ).crawlGoogle();
        await retry(() => writeMarks(engine, definition, { servedUntil }), batch);
      }
    },
  });
}

/** Writes orders until the task is aborted. */
export async function keepSchedules(engine: Engine, task: Task): Promise<void> {
  const schedules = scheduledIn(engine).map((definition) => keepSchedule(engine, definition, task));
  await untilAborted(task.signal, () => allFinished(schedules));
}

async function keepSchedule(engine: Engine, definition: DataformDefinition, task: Task): Promise<void> {
  const orders = engine.topic(CRAWL_ORDERS);
  const { name, schedule = '', timeZone } = definition;
  const cron = cronOf(schedule, timeZone);
  // A time that passed while no replica ran is made up for, once.
  let { servedUntil: after = Date.now() } = await retry(() => readMarks(engine, definition), task);
  for (;;) {
    const dueAt = cron.nextRun(new Date(after))?.getTime() ?? Infinity;
    while (Date.now() < dueAt) await sleep(Math.min(dueAt - Date.now(), LONGEST_SLEEP_MS), task.signal);
    after = Date.now();
    await retry(() => orders.publish([{ key: name, value: { definition: name, dueAt } }]), task);
  }
}
