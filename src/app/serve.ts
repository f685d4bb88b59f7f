import { once, setMaxListeners } from 'node:events';
import type { Subscription } from '../clients/kafka/consumer.js';
import { Retrier } from '../engine/retry/retrier.js';
import { isDataform } from '../engine/definition.js';
import { Exporter } from '../engine/export/exporter.js';
import { mergeStage } from '../engine/merge/stage.js';
import type { Monitor } from '../engine/monitor/monitor.js';
import type { Pipeline } from '../engine/pipeline.js';
import { type Hop, TO_ENTITIES } from '../engine/progress.js';
import { type Role, ROLES } from '../engine/plugin.js';
import { RunKeeper } from '../engine/runs/keeper.js';
import { allFinished, retry, type Task } from '../runtime/waiting.js';
import { resolveStage } from '../sinks/blindata/resolve/stage.js';
import { entityStage, flowStage, qualityStage } from '../sinks/blindata/write/stage.js';
import { crawlStage, keepSchedules } from '../sources/dataform/schedule.js';
import { normalizeCrawlsStage } from '../sources/dataform/stage.js';
import { receive } from '../sources/openlineage/endpoint/server.js';
import { normalizeStage } from '../sources/openlineage/stage.js';
import { fedDestinations } from './config/destinations.js';

export interface ServeOptions {
  roles: readonly Role[];
  /** Stop once nothing is pending. */
  drain: boolean;
  monitor: Monitor;
  /** Handed in, as the console builds on the stages. */
  runConsole: (pipeline: Pipeline, task: Task) => Promise<void>;
}

/** Runs the roles until the task is aborted. If one fails for good, all stop and the failure is thrown. */
export async function serve(
  pipeline: Pipeline,
  { roles, drain, monitor, runConsole }: ServeOptions,
  { signal: outer, log }: Task,
): Promise<void> {
  const stop = new AbortController();
  const signal = AbortSignal.any([outer, stop.signal]);
  setMaxListeners(0, signal);
  const task = { signal, log };
  const keeper = roles.includes('sink') ? new RunKeeper(pipeline, task) : undefined;
  const retrier = new Retrier(pipeline, task);
  const exporters = roles.includes('export')
    ? fedDestinations(pipeline.config).map((one) => new Exporter(pipeline, one, task))
    : [];
  if (roles.includes('normalize')) await retry(() => skipHistory(pipeline), task);

  const stages: Record<Role, () => Subscription[]> = {
    receive: () => [],
    console: () => [],
    crawl: () => [crawlStage(pipeline)],
    normalize: () =>
      pipeline.config.definitions.map((definition) =>
        isDataform(definition)
          ? normalizeCrawlsStage(pipeline, definition)
          : normalizeStage(pipeline, definition),
      ),
    merge: () => [mergeStage(pipeline)],
    resolve: () => [resolveStage(pipeline)],
    sink: () => [
      entityStage(pipeline),
      flowStage(pipeline),
      qualityStage(pipeline),
      ...(keeper ? [withRetrier(keeper.subscription(), retrier)] : []),
    ],
    export: () => exporters.map((exporter) => exporter.subscription()),
  };
  const subscriptions = ROLES.filter((role) => roles.includes(role)).flatMap((role) => stages[role]());
  const members = subscriptions.map((subscription) => pipeline.kafka.member(subscription));
  const work = members.map((member) => member.run(signal));
  if (roles.includes('receive')) work.push(receive(pipeline, task));
  if (roles.includes('crawl')) work.push(keepSchedules(pipeline, task));
  if (roles.includes('console')) work.push(runConsole(pipeline, task));
  // While its jobs are dry runs, a destination has no consumer, and the process still stays up.
  if (roles.includes('export') && !signal.aborted) work.push(once(signal, 'abort').then(() => undefined));
  if (keeper) work.push(keeper.run(), retrier.run());
  const drainAll = async (): Promise<void> => {
    await drained(pipeline, subscriptions, keeper, task);
    await allFinished(exporters.map((exporter) => exporter.drain()));
  };
  const drainAndRetry = async (): Promise<void> => {
    await drainAll();
    if (await retrier.drain(servedBy(subscriptions))) await drainAll();
  };
  if (drain) work.push(drainAndRetry().catch((error: unknown) => rethrowUnless(signal.aborted, error)));

  monitor.serving(pipeline, members, keeper);
  log.info({ roles }, 'Serving');
  await allFinished(work.map((one) => one.finally(() => stop.abort()))).finally(() =>
    allFinished(exporters.map((exporter) => exporter.close())),
  );
  log.info('Stopped');
}

/** The retrier follows the keeper's partitions, so that it needs no consumer group of its own. */
function withRetrier(ofKeeper: Subscription, retrier: Retrier): Subscription {
  return {
    ...ofKeeper,
    onAssigned: (partitions) => {
      ofKeeper.onAssigned?.(partitions);
      retrier.onAssigned(partitions);
    },
  };
}

function servedBy(subscriptions: readonly Subscription[]): (hop: Hop) => boolean {
  return ({ group }) => subscriptions.some((subscription) => subscription.group === group);
}

async function skipHistory({ config, kafka, progress }: Pipeline): Promise<void> {
  for (const definition of config.definitions.filter(({ startFrom }) => startFrom === 'latest')) {
    const [, ...ofTopics] = progress.sourceHops(definition);
    for (const { group, topic } of ofTopics) await kafka.admin.skipHistory(group, topic);
  }
}

async function drained(
  pipeline: Pipeline,
  subscriptions: Subscription[],
  keeper: RunKeeper | undefined,
  task: Task,
): Promise<void> {
  const { config, progress } = pipeline;
  const isServed = servedBy(subscriptions);
  const lagOf = async (hops: Hop[]): Promise<number> => {
    const lags = await retry(() => Promise.all(hops.map((hop) => progress.lag(hop))), task);
    return lags.reduce((sum, lag) => sum + lag, 0);
  };

  for (const definition of config.definitions) {
    const hops = progress.sourceHops(definition).filter(isServed);
    for (let drains = 1; ; drains += 1) {
      await progress.passed(hops, task);
      const waiting = await lagOf(hops);
      if (waiting === 0) break;
      if (drains < definition.rules.limits.maxDrainsPerRun) continue;
      task.log.info(
        { definition: definition.name },
        `OpenLineage run read the inbox ${drains} times; ${waiting} events wait for the next run`,
      );
      break;
    }
  }
  const stages = [...TO_ENTITIES, 'sink-flows', 'sink-quality', 'sink-runs'] as const;
  await progress.passed(stages.map((stage) => progress.hop(stage)).filter(isServed), task);
  if (!keeper) return;
  await keeper.finishOpenRuns();
  // The last report is out before its offset is committed.
  await progress.passed([progress.hop('sink-runs')], task);
}

function rethrowUnless(isExpected: boolean, error: unknown): void {
  if (!isExpected) throw error;
}
