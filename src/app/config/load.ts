import { dirname, isAbsolute, join } from 'node:path';
import type { z } from 'zod';
import type { GoogleConnection } from '../../clients/google/settings.js';
import { type Definition, isLive, sharingBigQuery } from '../../engine/definition.js';
import type { PipelineConfig } from '../../engine/pipeline.js';
import type { ConfigProblem, Site } from '../../engine/plugin.js';
import { scheduler } from '../../engine/crawls/schedule.js';
import type { JobSettings } from '../../engine/settings.js';
import type { SinkPlugin } from '../../engine/sink.js';
import type { SourcePlugin } from '../../engine/source.js';
import { globsOverlap } from '../../model/glob.js';
import { isObject } from '../../model/json.js';
import { redact } from '../../model/redact.js';
import type { Log } from '../../runtime/log.js';
import { dryRunSink, SINKS, SOURCES } from '../plugins.js';
import {
  configurationError,
  keyOf,
  type Path,
  readDocument,
  substitute,
  unknownKeys,
  validate,
} from './validate.js';
import { type Entry, Settings } from './settings.js';

export interface Config extends Omit<Settings, 'connections' | 'jobs'>, PipelineConfig {
  /** The connections of sinks. */
  connections: Entry[];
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
  const googleConnections = connections.filter(isGoogle);
  for (const one of googleConnections)
    if (one.keyFile && !one.keyFile.startsWith('{')) one.keyFile = locate(one.keyFile);

  const definitions: Definition[] = [];
  for (const [index, { configuration, ...job }] of jobs.entries()) {
    const found =
      typeof configuration === 'string'
        ? await readJobFile(locate(configuration))
        : { document: configuration, file, at: ['jobs', index, 'configuration'] };
    const takers = settings.destinations.filter(({ jobs: names }) => names?.includes(job.name) ?? true);
    definitions.push(defineBy(job, found, takers, log));
  }
  const site: Site = { ...settings, googleConnections, definitions: sharingBigQuery(definitions), locate };
  const entries = sinkEntries({ connections, destinations: settings.destinations });
  const conflicts = [
    ...repeats('connections', 'name', connections),
    ...repeats('destinations', 'name', settings.destinations),
    ...entries.flatMap(({ plugin, settings: entry, path, alike }) =>
      under(path, plugin.problems?.(entry, site, alike.slice(0, alike.indexOf(entry)))),
    ),
    ...conflictsAmongJobs(site, connections),
  ];
  if (conflicts.length > 0) throw configurationError(file, conflicts);
  return {
    ...settings,
    connections: connections.filter((one) => !isGoogle(one)),
    googleConnections,
    definitions: site.definitions,
    sources: [
      ...SOURCES.map((plugin) =>
        plugin.create(
          site.definitions.filter(({ source }) => source === plugin),
          site,
        ),
      ),
      scheduler(site),
    ],
    sinks: entries.map(({ plugin, settings: entry, alike }) => plugin.create(entry, site, alike)),
    dryRunSink,
  };
}

function isGoogle(connection: Entry): connection is GoogleConnection {
  return connection.type === 'GOOGLE_CLOUD';
}

interface SinkEntry {
  plugin: SinkPlugin;
  settings: Entry;
  path: Path;
  /** All entries of the plugin's type. */
  alike: Entry[];
}

/** An entry with no `type` is of the first plugin of its section. */
function sinkEntries(sections: Record<SinkPlugin['section'], Entry[]>): SinkEntry[] {
  return Object.entries(sections).flatMap(([section, entries]) => {
    const pluginOf = ({ type }: Entry): SinkPlugin | undefined =>
      SINKS.find((plugin) => plugin.section === section && plugin.type === (type ?? plugin.type));
    return entries.flatMap((settings, index) => {
      const plugin = pluginOf(settings);
      const alike = entries.filter((other) => pluginOf(other) === plugin);
      return plugin ? { plugin, settings, path: [section, index], alike } : [];
    });
  });
}

function under(start: Path, problems: Iterable<ConfigProblem> = []): ConfigProblem[] {
  return Array.from(problems, ({ path, rule }) => ({ path: [...start, ...path], rule }));
}

/** A job configuration by itself does not say its type, but its required keys do. */
export async function loadJob(name: string, file: string, log: Log): Promise<Definition> {
  const found = await readJobFile(file);
  const keys = isObject(found.document) ? Object.keys(found.document) : [];
  const { type } =
    SOURCES.find(({ tellingKeys }) => tellingKeys.some((key) => keys.includes(key))) ?? sourceOf();
  return defineBy({ name, type }, found, [], log);
}

/** By default, the first. The schema has refused any unknown type. */
function sourceOf(type?: string): SourcePlugin {
  return SOURCES.find((source) => source.type === (type ?? source.type)) as SourcePlugin;
}

async function readJobFile(file: string): Promise<Found> {
  return { document: await readDocument(file), file, at: [] };
}

function defineBy(job: JobSettings, found: Found, takers: readonly Entry[], log: Log): Definition {
  const source = sourceOf(job.type);
  const definition = source.define(job, parseJobConfiguration(source.configuration, found, log));
  if (!isLive(definition)) return definition;
  if (definition.connection ?? takers[0])
    return { ...definition, destinations: takers.map(({ name, type = '' }) => ({ name, type })) };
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
  throw configurationError(file, under(at, problems));
}

function* conflictsAmongJobs(site: Site, connections: readonly Entry[]): Generator<ConfigProblem> {
  const { kafka, definitions } = site;
  yield* repeats('jobs', 'name', definitions);
  if (new Set(definitions.map(({ name }) => name)).size === definitions.length)
    yield* repeats('jobs', 'uuid', definitions);

  yield* repeats('jobs', 'token', definitions);

  for (const [index, definition] of definitions.entries()) {
    const { connection, topics, rules } = definition;
    yield* under(
      ['jobs', index],
      [...keysOfOtherSources(definition), ...(definition.source.problems?.(definition, site) ?? [])],
    );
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
    const named = connections.find(({ name }) => name === connection);
    if (connection !== undefined && (!named || isGoogle(named))) {
      const path = ['jobs', index, 'configuration', 'outputOptions', 'targetConnectionName'];
      yield {
        path,
        rule: `names ${connection}, which is not ${named ? 'a BLINDATA connection' : 'under connections'}`,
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

function* keysOfOtherSources(definition: Definition): Generator<ConfigProblem> {
  for (const key of ['schedule', 'topics', 'token'] as const) {
    if (!definition[key]?.length || definition.source.jobKeys.includes(key)) continue;
    const types = SOURCES.filter(({ jobKeys }) => jobKeys.includes(key))
      .map(({ type }) => type)
      .join(' or ');
    yield { path: [key], rule: `is only for ${/^[AEIOU]/.test(types) ? 'an' : 'a'} ${types} job` };
  }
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
