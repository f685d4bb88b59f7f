import { dirname, isAbsolute, join } from 'node:path';
import type { z } from 'zod';
import type { GoogleConnection } from '../../clients/google/settings.js';
import {
  define,
  defineDataform,
  type Definition,
  type DestinationName,
  isLive,
  sharingBigQuery,
} from '../../engine/definition.js';
import type { ConfigProblem } from '../../engine/plugin.js';
import { globsOverlap } from '../../model/glob.js';
import { isObject } from '../../model/json.js';
import { redact } from '../../model/redact.js';
import type { Log } from '../../runtime/log.js';
import { misfitsOfBigQuery } from '../../sinks/bigquery/settings.js';
import type { BlindataConnection } from '../../sinks/blindata/client/settings.js';
import { DataformConfiguration } from '../../sources/dataform/analysis/configuration.js';
import { OpenLineageConfiguration } from '../../sources/openlineage/settings.js';
import { misfitsOfDestinations, takersOf } from './destinations.js';
import { readDocument, substitute } from './document.js';
import { type Job, Settings } from './settings.js';
import { configurationError, keyOf, type Path, unknownKeys, validate } from './validate.js';

export interface Config extends Omit<Settings, 'connections' | 'jobs'> {
  connections: BlindataConnection[];
  googleConnections: GoogleConnection[];
  definitions: Definition[];
}

/** A job configuration, and where it stands. */
interface Found {
  document: unknown;
  file: string;
  at: Path;
}

export async function loadConfig(file: string, variables: NodeJS.ProcessEnv, log: Log): Promise<Config> {
  const { filled, problems: unset } = substitute(await readDocument(file), variables);
  if (unset.length > 0) throw configurationError(file, unset);
  const { data, problems } = validate(Settings, filled);
  problems.unshift(...unknownKeys(Settings, filled));
  if (!data || problems.length > 0) throw configurationError(file, problems);

  const { jobs, connections, ...settings } = data;
  const locate = (path: string): string => (isAbsolute(path) ? path : join(dirname(file), path));
  for (const tls of [settings.kafka.tls, settings.redis.tls, settings.redis.sentinel?.tls]) {
    if (typeof tls !== 'object') continue;
    for (const name of ['ca', 'certificate', 'key'] as const) tls[name] &&= locate(tls[name]);
  }
  const googleConnections = connections.filter((one) => one.type === 'GOOGLE_CLOUD');
  for (const one of googleConnections)
    if (one.keyFile && !one.keyFile.startsWith('{')) one.keyFile = locate(one.keyFile);

  for (const one of settings.destinations) if (one.type === 'OPENLINEAGE') one.file &&= locate(one.file);

  const definitions: Definition[] = [];
  for (const [index, { configuration, ...job }] of jobs.entries()) {
    const found =
      typeof configuration === 'string'
        ? await readJobFile(locate(configuration))
        : { document: configuration, file, at: ['jobs', index, 'configuration'] };
    definitions.push(defineBy(job, found, takersOf(job.name, settings.destinations), log));
  }
  const config = {
    ...settings,
    connections: connections.filter((one) => one.type !== 'GOOGLE_CLOUD'),
    googleConnections,
    definitions: sharingBigQuery(definitions),
  };
  const conflicts = [...repeats('connections', 'name', connections), ...conflictsIn(config)];
  if (conflicts.length > 0) throw configurationError(file, conflicts);
  return config;
}

/** A job configuration by itself does not say its type, but its required keys do. */
export async function loadJob(name: string, file: string, log: Log): Promise<Definition> {
  const found = await readJobFile(file);
  const keys = isObject(found.document) ? Object.keys(found.document) : [];
  const isDataform =
    !keys.includes('allowedJobNamespaces') &&
    ['connectionName', 'projects', 'dataFlowScope'].some((key) => keys.includes(key));
  return defineBy({ name, type: isDataform ? 'DATAFORM' : 'OPENLINEAGE' }, found, [], log);
}

async function readJobFile(file: string): Promise<Found> {
  return { document: await readDocument(file), file, at: [] };
}

function defineBy(
  job: Omit<z.input<typeof Job>, 'configuration'>,
  found: Found,
  takers: readonly DestinationName[],
  log: Log,
): Definition {
  const definition =
    job.type === 'DATAFORM'
      ? defineDataform(job, parseJobConfiguration(DataformConfiguration, found, log))
      : define(job, parseJobConfiguration(OpenLineageConfiguration, found, log));
  if (!isLive(definition)) return definition;
  if (definition.connection ?? takers[0])
    return { ...definition, destinations: takers.map(({ name, type }) => ({ name, type })) };
  const path = [...found.at, 'outputOptions', 'targetConnectionName'];
  throw configurationError(found.file, [{ path, rule: 'is required when dryRun is false' }]);
}

/** Unknown keys are no error here, because they are none for Blindata's agent. */
function parseJobConfiguration<T>(shape: z.ZodType<T>, { document, file, at }: Found, log: Log): T {
  for (const { path, rule } of unknownKeys(shape, document, at)) {
    log.warn({ file }, `${keyOf(path)} is ignored: it ${rule}`);
  }
  const { data, problems } = validate(shape, document);
  if (data) return data;
  throw configurationError(
    file,
    problems.map(({ path, rule }) => ({ path: [...at, ...path], rule })),
  );
}

function* conflictsIn({
  kafka,
  connections,
  googleConnections,
  definitions,
  destinations,
}: Config): Generator<ConfigProblem> {
  yield* repeats('destinations', 'name', destinations);
  yield* misfitsOfDestinations(destinations, definitions, kafka.prefix);
  yield* misfitsOfBigQuery(destinations, googleConnections);
  yield* repeats('jobs', 'name', definitions);
  if (new Set(definitions.map(({ name }) => name)).size === definitions.length)
    yield* repeats('jobs', 'uuid', definitions);

  yield* repeats('jobs', 'token', definitions);

  for (const [index, definition] of definitions.entries()) {
    const { connection, topics, rules } = definition;
    for (const { path, rule } of misfitsOf(definition, googleConnections))
      yield { path: ['jobs', index, ...path], rule };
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
      const isGoogle = googleConnections.some(({ name }) => name === connection);
      yield {
        path,
        rule: `names ${connection}, which is not ${isGoogle ? 'a BLINDATA connection' : 'under connections'}`,
      };
    }
    const own = topics.find((topic) => topic.startsWith(`${kafka.prefix}.`));
    if (own)
      yield {
        path: ['jobs', index, 'topics'],
        rule: `must not name ${own}: the prefix is for Tributary's own topics`,
      };
  }
}

/** What does not fit the job's type. With no schedule, a DATAFORM job may be only for `send`, which needs no Google. */
function* misfitsOf(
  { dataform, topics, token, schedule }: Definition,
  google: GoogleConnection[],
): Generator<ConfigProblem> {
  if (!dataform && schedule) yield { path: ['schedule'], rule: 'is only for a DATAFORM job' };
  if (!dataform) return;
  if (topics.length > 0) yield { path: ['topics'], rule: 'is only for an OPENLINEAGE job' };
  if (token) yield { path: ['token'], rule: 'is only for an OPENLINEAGE job' };
  if (schedule && !google.some(({ name }) => name === dataform.connectionName))
    yield {
      path: ['configuration', 'connectionName'],
      rule: `names ${dataform.connectionName}, which is not a GOOGLE_CLOUD connection`,
    };
}

function* repeats<Key extends string>(
  list: string,
  key: Key,
  items: Partial<Record<Key, string>>[],
): Generator<ConfigProblem> {
  for (const [index, item] of items.entries()) {
    const first = items.findIndex((other) => other[key] === item[key]);
    if (first < index && item[key] !== undefined)
      yield { path: [list, index, key], rule: `is the same as that of ${list}[${first}]` };
  }
}
