import { dirname, isAbsolute, join } from 'node:path';
import { globsOverlap } from '../model/glob.js';
import { redact } from '../model/redact.js';
import type { Log } from '../runtime/log.js';
import { define, type Definition } from './definition.js';
import { readDocument, substitute } from './document.js';
import { OpenLineageConfiguration } from './openlineage-job.js';
import { Settings } from './settings.js';
import { configurationError, keyOf, type Path, type Problem, unknownKeys, validate } from './validate.js';

export interface Config extends Omit<Settings, 'jobs'> {
  definitions: Definition[];
}

export async function loadConfig(file: string, variables: NodeJS.ProcessEnv, log: Log): Promise<Config> {
  const { filled, problems: unset } = substitute(await readDocument(file), variables);
  if (unset.length > 0) throw configurationError(file, unset);
  const { data, problems } = validate(Settings, filled);
  problems.unshift(...unknownKeys(Settings, filled));
  if (!data || problems.length > 0) throw configurationError(file, problems);

  const { jobs, ...settings } = data;
  const locate = (path: string): string => (isAbsolute(path) ? path : join(dirname(file), path));
  const { tls } = settings.kafka;
  if (typeof tls === 'object') {
    for (const name of ['ca', 'certificate', 'key'] as const) tls[name] &&= locate(tls[name]);
  }
  const definitions: Definition[] = [];
  for (const [index, { configuration, ...job }] of jobs.entries()) {
    const rules =
      typeof configuration === 'string'
        ? await loadJobConfiguration(locate(configuration), log)
        : parseJobConfiguration(configuration, file, ['jobs', index, 'configuration'], log);
    definitions.push(define(job, rules));
  }
  const config = { ...settings, definitions };
  const conflicts = [...conflictsIn(config)];
  if (conflicts.length > 0) throw configurationError(file, conflicts);
  return config;
}

export async function loadJobConfiguration(file: string, log: Log): Promise<OpenLineageConfiguration> {
  return parseJobConfiguration(await readDocument(file), file, [], log);
}

/** Unknown keys are no error here, because they are none for Blindata's agent. */
function parseJobConfiguration(
  document: unknown,
  file: string,
  at: Path,
  log: Log,
): OpenLineageConfiguration {
  for (const { path, rule } of unknownKeys(OpenLineageConfiguration, document, at)) {
    log.warn({ file }, `${keyOf(path)} is ignored: it ${rule}`);
  }
  const { data, problems } = validate(OpenLineageConfiguration, document);
  if (data) return data;
  throw configurationError(
    file,
    problems.map(({ path, rule }) => ({ path: [...at, ...path], rule })),
  );
}

function* conflictsIn({ kafka, connections, definitions }: Config): Generator<Problem> {
  yield* repeats('connections', 'name', connections);
  yield* repeats('jobs', 'name', definitions);
  if (new Set(definitions.map(({ name }) => name)).size === definitions.length)
    yield* repeats('jobs', 'uuid', definitions);

  yield* repeats('jobs', 'token', definitions);

  for (const [index, { connection, topics, rules }] of definitions.entries()) {
    for (const earlier of definitions.slice(0, index)) {
      const claimed = rules.allowedJobNamespaces.find((glob) =>
        earlier.rules.allowedJobNamespaces.some((other) => globsOverlap(glob, other)),
      );
      if (claimed === undefined) continue;
      const path = ['jobs', index, 'configuration', 'allowedJobNamespaces'];
      yield {
        path,
        rule: `has ${redact(claimed)}, which overlaps with ${earlier.name}: a job namespace belongs to one definition`,
      };
    }
    if (connection !== undefined && !connections.some(({ name }) => name === connection)) {
      const path = ['jobs', index, 'configuration', 'outputOptions', 'targetConnectionName'];
      yield { path, rule: `names ${connection}, which is not under connections` };
    }
    const own = topics.find((topic) => topic.startsWith(`${kafka.prefix}.`));
    if (own)
      yield {
        path: ['jobs', index, 'topics'],
        rule: `must not name ${own}: the prefix is for Tributary's own topics`,
      };
  }
}

function* repeats<Key extends string>(
  list: string,
  key: Key,
  items: Partial<Record<Key, string>>[],
): Generator<Problem> {
  for (const [index, item] of items.entries()) {
    const first = items.findIndex((other) => other[key] === item[key]);
    if (first < index && item[key] !== undefined)
      yield { path: [list, index, key], rule: `is the same as that of ${list}[${first}]` };
  }
}
