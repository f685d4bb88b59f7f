import { once, setMaxListeners } from 'node:events';
import type { Subscription } from '../../../clients/kafka/consumer.js';
import { mergeStage } from '../../../engine/merge/stage.js';
import { Monitor } from '../../../engine/monitor/monitor.js';
import { normalizeStage } from '../../../engine/normalize/stage.js';
import { Pipeline } from '../../../engine/pipeline.js';
import { type Component, type Role, ROLES, type Service } from '../../../engine/plugin.js';
import type { StageInput } from '../../../engine/progress.js';
import { Retrier } from '../../../engine/retry/retrier.js';
import { RunCoordinator } from '../../../engine/runs/coordinator.js';
import { UsageError } from '../../../runtime/errors.js';
import { allFinished, retry, type Task, untilAborted } from '../../../runtime/waiting.js';
import { type Config, loadConfig } from '../../config/load.js';
import { runConsole } from '../../console/live.js';
import type { ConnectedOptions } from '../connect.js';
import { logOf, stopSignal } from '../output.js';

/** Within the 30 seconds that Kubernetes gives by default. */
const STOP_TIMEOUT_MS = 20_000;

/** The roles that feed the pipeline, each with the key of a job that gives it work. */
const FEEDERS: Partial<Record<Role, 'token' | 'schedule'>> = { receive: 'token', crawl: 'schedule' };

export async function serveCommand(
  options: ConnectedOptions & { roles?: Role[]; drain?: boolean },
): Promise<void> {
  const task = { log: logOf(options, 'info'), signal: stopSignal() };
  limitStop(task);
  const config = await loadConfig(options.config, process.env, task.log);
  const { drain = false } = options;
  const isIdle = (role: Role): boolean => {
    if (role === 'export') return config.destinations.length === 0;
    return role in FEEDERS && !config.sources.some(({ services }) => services[role]);
  };
  const wanted = options.roles ?? ROLES.filter((role) => !isIdle(role) && !(drain && FEEDERS[role]));
  // Several processes may share a machine and a configuration, and only one can have the console's port.
  const hasConsole = !drain && (options.roles ?? config.console) !== undefined;
  const roles = wanted.filter((role) => role !== 'console' || hasConsole);
  const idle = roles.find(isIdle);
  const need = idle && (FEEDERS[idle] ? `a job with a ${FEEDERS[idle]}` : 'a destination');
  if (idle) throw new UsageError(`The role ${idle} needs ${need} (${options.config})`);
  for (const component of [...config.sources, ...config.sinks]) await component.prepare?.(roles);

  const monitor = await Monitor.start(config, task);
  let pipeline: Pipeline<Config> | undefined;
  try {
    // Kafka may well start after Tributary does.
    const retryIf = (error: unknown): boolean => !(error instanceof UsageError);
    pipeline = await retry(() => Pipeline.open(config, task.log), { ...task, retryIf });
    await serve(pipeline, { roles, drain, monitor }, task);
  } catch (error) {
    if (error !== task.signal.reason) throw error;
  } finally {
    await monitor.close();
    await pipeline?.close();
  }
}

/** An offset moves only after its work, so leaving in the middle of a call loses nothing. */
function limitStop({ signal, log }: Task): void {
  signal.addEventListener('abort', () => {
    log.info('Stopping once the calls under way have finished');
    setTimeout(() => {
      log.warn('Stopped without waiting any longer for an outside system');
      process.exit();
    }, STOP_TIMEOUT_MS).unref();
  });
}

export interface ServeOptions {
  roles: readonly Role[];
  /** Stop once nothing is pending. */
  drain: boolean;
  monitor: Monitor;
}

/** Runs the roles until the task is aborted. If one fails for good, all stop and the failure is thrown. */
export async function serve(
  pipeline: Pipeline<Config>,
  { roles, drain, monitor }: ServeOptions,
  { signal: outer, log }: Task,
): Promise<void> {
  const stop = new AbortController();
  const signal = AbortSignal.any([outer, stop.signal]);
  setMaxListeners(0, signal);
  const task = { signal, log };
  const { definitions, sources, sinks, dryRunSink } = pipeline.config;
  const coordinator = roles.includes('sink') ? new RunCoordinator(pipeline, task) : undefined;
  const retrier = new Retrier(pipeline, task);

  const ofEngine: Component['services'] = {
    async normalize() {
      await retry(() => skipHistory(pipeline), task);
      return definitions.map((one) => ({
        subscription: normalizeStage(pipeline, one, () => dryRunSink(one)),
      }));
    },
    merge: () => [{ subscription: mergeStage(pipeline) }],
    sink: () => (coordinator ? runServices(coordinator, retrier) : []),
    console: () => [{ run: () => runConsole(pipeline, task) }],
  };
  const services: Service[] = [];
  for (const role of ROLES.filter((one) => roles.includes(one))) {
    for (const byRole of [...[...sources, ...sinks].map((plugin) => plugin.services), ofEngine])
      services.push(...((await byRole[role]?.(pipeline, task)) ?? []));
  }

  const members = services.flatMap(({ subscription }) =>
    subscription ? pipeline.kafka.member(subscription) : [],
  );
  const isServed = ({ group }: StageInput): boolean => members.some((member) => member.group === group);
  const drainOnce = async (): Promise<void> => {
    await drainStages(pipeline, isServed, coordinator, task);
    await allFinished(services.flatMap((service) => service.drain?.() ?? []));
  };
  const drainAll = async (): Promise<void> => {
    await drainOnce();
    if (await retrier.drain(isServed)) await drainOnce();
  };
  const work: Promise<unknown>[] = [
    ...members.map((member) => member.run(signal)),
    ...services.flatMap((service) => service.run?.() ?? []),
    // A role may have no work on this site, and the process still stays up.
    ...(signal.aborted ? [] : [once(signal, 'abort')]),
    ...(drain ? [untilAborted(signal, drainAll)] : []),
  ];

  monitor.serving(pipeline, members, coordinator);
  log.info({ roles }, 'Serving');
  await allFinished(work.map((one) => one.finally(() => stop.abort()))).finally(() =>
    allFinished(services.flatMap((service) => service.close?.() ?? [])),
  );
  log.info('Stopped');
}

/** The retrier follows the coordinator's partitions, so that it needs no consumer group of its own. */
function runServices(coordinator: RunCoordinator, retrier: Retrier): Service[] {
  const ofRuns = coordinator.subscription();
  const subscription: Subscription = {
    ...ofRuns,
    onAssigned: (partitions) => {
      ofRuns.onAssigned?.(partitions);
      retrier.onAssigned(partitions);
    },
  };
  return [{ subscription, run: () => coordinator.run() }, { run: () => retrier.run() }];
}

async function skipHistory({ config, kafka, progress }: Pipeline): Promise<void> {
  for (const definition of config.definitions.filter(({ startFrom }) => startFrom === 'latest')) {
    const [, ...ofTopics] = progress.sourceInputs(definition);
    for (const { group, topic } of ofTopics) await kafka.admin.skipHistory(group, topic);
  }
}

async function drainStages(
  pipeline: Pipeline,
  isServed: (input: StageInput) => boolean,
  coordinator: RunCoordinator | undefined,
  task: Task,
): Promise<void> {
  const { config, progress } = pipeline;
  const lagOf = async (inputs: StageInput[]): Promise<number> => {
    const lags = await retry(() => Promise.all(inputs.map((input) => progress.lag(input))), task);
    return lags.reduce((sum, lag) => sum + lag, 0);
  };

  for (const definition of config.definitions) {
    const inputs = progress.sourceInputs(definition).filter(isServed);
    for (let drains = 1; ; drains += 1) {
      await progress.passed(inputs, task);
      const waiting = await lagOf(inputs);
      if (waiting === 0) break;
      if (drains < definition.rules.limits.maxDrainsPerRun) continue;
      task.log.info(
        { definition: definition.name },
        `OpenLineage run read the inbox ${drains} times; ${waiting} events wait for the next run`,
      );
      break;
    }
  }
  const connections = config.sinks
    .filter((sink) => sink.target !== undefined)
    .flatMap(({ needs }) => needs.inputs);
  await progress.passed([progress.mergeInFull, ...connections, progress.runs].filter(isServed), task);
  if (!coordinator) return;
  await coordinator.finishOpenRuns();
  // A run can carry a tag to a table of another connection. The last report is out before its offset is committed.
  await progress.passed([...connections, progress.runs].filter(isServed), task);
}
