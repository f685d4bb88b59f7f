import type { Definition } from '../../engine/definition.js';
import { Pipeline } from '../../engine/pipeline.js';
import { UsageError } from '../../runtime/errors.js';
import type { Task } from '../../runtime/waiting.js';
import { type Config, loadConfig } from '../config/load.js';
import { logOf, type OutputOptions } from './output.js';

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
