import { randomUUID } from 'node:crypto';
import type { Definition } from '../../engine/definition.js';
import { stagesOf } from '../../engine/monitor/problems.js';
import { Pipeline } from '../../engine/pipeline.js';
import { latestProgress } from '../../engine/runs/latest-progress.js';
import type { Removal } from '../../model/removal.js';
import type { Report } from '../../model/report.js';
import { UsageError } from '../../runtime/errors.js';
import { retry, type Task, until } from '../../runtime/waiting.js';
import { type Config, loadConfig } from '../config/load.js';
import { logOf, type OutputOptions, tell } from './output.js';

export interface ConnectedOptions extends OutputOptions {
  config: string;
  job?: string;
}

/** Runs a short command against the deployment that the configuration describes. */
export async function withPipeline(
  options: ConnectedOptions,
  use: (pipeline: Pipeline<Config>, task: Task) => Promise<void>,
): Promise<void> {
  const log = logOf(options);
  const config = await loadConfig(options.config, process.env, log);
  if (options.job !== undefined) definitionNamed(config, options.job);
  const pipeline = await Pipeline.open(config, log);
  try {
    await use(pipeline, { log, signal: new AbortController().signal });
  } finally {
    await pipeline.close();
  }
}

/** The name may be left out where there is only one definition. */
export function definitionNamed<D extends Definition>(
  { definitions }: { definitions: D[] },
  name: string | undefined,
): D {
  const [definition, ...others] = definitions.filter((one) => name === undefined || one.name === name);
  if (definition && others.length === 0) return definition;
  const problem = name === undefined ? 'There are several definitions' : `There is no definition ${name}`;
  throw new UsageError(`${problem}; give --job one of ${definitions.map((one) => one.name).join(', ')}`);
}

/** The definition of that name, or else all that are not dry runs. */
export function liveDefinitions(pipeline: Pipeline, name: string | undefined): Definition[] {
  const live = pipeline.liveDefinitions.filter((definition) => definition.name === (name ?? definition.name));
  if (live.length === 0)
    throw new UsageError(`${name ?? 'Every definition'} is a dry run, and has no catalog`);
  return live;
}

const PROGRESS_EVERY_MS = 2000;
const STALLS_BEFORE_HINT = 5;

/** Starts a run of the definition and waits for its report, saying meanwhile where the work stands. */
export async function follow(
  pipeline: Pipeline,
  definition: Definition,
  start: () => Promise<string>,
  task: Task,
): Promise<Report> {
  const { reports } = pipeline.topics;
  const positions = (await reports.topic.extents()).map(({ end }) => end);
  const id = await start();

  const { progress: barriers } = pipeline;
  const awaited = [
    ...barriers.sourceInputs(definition),
    barriers.merge,
    ...(pipeline.connectionOf(definition)?.needs.inputs ?? []),
    barriers.runs,
  ];
  let report: Report | undefined;
  const readOn = async (): Promise<void> => {
    for (const { partition, end } of await reports.topic.extents()) {
      for await (const { value } of reports.read(partition, positions[partition] ?? 0, end))
        if (value.id === id) report = value;
      positions[partition] = end;
    }
  };
  let [told, toldAt, stalls] = ['', Date.now(), 0];
  const tellProgress = async (): Promise<void> => {
    const busy = (await stagesOf(pipeline, awaited)).filter(({ lag }) => lag > 0);
    const parts = busy.map(
      ({ stage, lag, consumers }) =>
        `${stage} ${lag}${consumers > 0 ? '' : ' (no consumer: is tributary serve running?)'}`,
    );
    const progress =
      parts.length > 0
        ? `Records waiting: ${parts.join(', ')}`
        : ((await latestProgress(pipeline.redis, definition.name)) ?? 'Waiting for the report');
    stalls = progress === told ? stalls + 1 : 0;
    if (stalls === 0) tell(progress);
    if (stalls === STALLS_BEFORE_HINT)
      tell('No progress lately. If something is down or refuses us, the log of tributary serve says what.');
    [told, toldAt] = [progress, Date.now()];
  };

  await until(async () => {
    await retry(readOn, task);
    if (!report && Date.now() - toldAt > PROGRESS_EVERY_MS) await retry(tellProgress, task);
    return report !== undefined;
  }, task.signal);
  return report as Report;
}

/** Has the run coordinator make a run that has no events, and waits for its report. */
export function order(
  pipeline: Pipeline,
  definition: Definition,
  what: { kind: 'reconcile' | 'removal'; approved?: Removal[]; approves?: string },
  task: Task,
): Promise<Report> {
  const run = randomUUID();
  const start = async (): Promise<string> => {
    await pipeline.append({ definition: definition.name, dryRun: false }, { type: 'open', run, ...what });
    tell(`Queued as run ${run}. It goes ahead even if this command is interrupted.`);
    return run;
  };
  return follow(pipeline, definition, start, task);
}
