import { once } from 'node:events';
import type { Definition } from '../../engine/definition.js';
import type { Area, DoctorOptions } from '../../engine/plugin.js';
import { redact } from '../../model/redact.js';
import { messageOf } from '../../runtime/errors.js';
import { failed, type Finding, ok, warning } from '../../runtime/finding.js';
import { sleep, type Task } from '../../runtime/waiting.js';
import { isLoopback } from '../config/console.js';
import type { Config } from '../config/load.js';
import { SINKS } from '../plugins.js';
import { checkKafka, checkRegistry } from './kafka.js';
import { checkPipeline } from './pipeline.js';
import { checkRedis } from './redis.js';

export interface AreaFinding extends Finding {
  area: string;
}

const LIMIT_SECONDS = 45;

/** Always resolves, and in bounded time, whatever the checks do. */
export async function examine(areas: readonly Area[], task: Task): Promise<AreaFinding[]> {
  return (await Promise.all(areas.map((area) => examineOne(area, task)))).flat();
}

async function examineOne(area: Area, { signal: stop, log }: Task): Promise<AreaFinding[]> {
  const { name, limitSeconds = LIMIT_SECONDS, tidySeconds = 0 } = area;
  const cutOff = new AbortController();
  const timer = setTimeout(() => cutOff.abort(), limitSeconds * 1000);
  const signal = AbortSignal.any([stop, cutOff.signal]);
  const done = new AbortController();
  const findings: Finding[] = [];

  const gather = async (): Promise<void> => {
    signal.throwIfAborted();
    for await (const finding of await area.check({ signal, log })) findings.push(finding);
  };
  const giveUp = async (): Promise<void> => {
    await once(signal, 'abort', { signal: done.signal });
    await sleep(tidySeconds * 1000, done.signal);
    signal.throwIfAborted();
  };
  try {
    await Promise.race([gather(), giveUp()]);
  } catch (error) {
    const check = 'remaining checks';
    if (stop.aborted) findings.push(failed(check, 'They were interrupted', 'Run the doctor again.'));
    else if (signal.aborted)
      findings.push(
        failed(
          check,
          `They took more than ${limitSeconds} seconds`,
          'Check the network, and the load of the server.',
        ),
      );
    else findings.push(failed(check, messageOf(error), 'Mend that, and run the doctor again.'));
  } finally {
    clearTimeout(timer);
    done.abort();
  }
  return findings.map((finding) => ({ area: name, ...finding, message: redact(finding.message) }));
}

/** All that `tributary doctor` checks once the configuration has loaded, in the order in which it is shown. */
export async function areasOf(config: Config, options: DoctorOptions): Promise<Area[]> {
  const { schemaRegistry, sources, sinks } = config;
  const absent = SINKS.filter(({ section }) => config[section].length === 0);
  const ofPlugins = await Promise.all([
    ...sources.map(async (source) => source.areas(options)),
    ...absent.map(async (plugin) => plugin.areasIfAbsent?.(config, options) ?? []),
    ...sinks.map(async (sink) => sink.areas(options)),
  ]);
  return [
    { name: 'Kafka', check: (task) => checkKafka(config, task) },
    { name: 'Redis', check: () => checkRedis(config) },
    ...(schemaRegistry ? [{ name: 'Schema registry', check: () => checkRegistry(schemaRegistry) }] : []),
    ...ofPlugins.flat(),
    { name: 'Pipeline', check: (task) => checkPipeline(config, task) },
  ];
}

/** What loads, and yet may not be what was meant. `ignored` holds the loader's warnings. */
export function checkConfiguration(config: Config, file: string, ignored: readonly string[]): Finding[] {
  return [
    ok('file', `${file} is valid`),
    ...ignored.map((message) => warning('unknown key', message, 'Correct the key, or delete it.')),
    ...config.definitions.map((definition) => ok(`job ${definition.name}`, summaryOf(definition))),
    ...secretsInTheClear(config),
  ];
}

function summaryOf({ source, schedule, topics, token, connection, destinations }: Definition): string {
  const crawled = source.crawls ? 'Dataform' : 'BigQuery';
  const takesFiles = source.crawls ?? !('crawler' in source);
  const sources =
    'crawler' in source
      ? [schedule ? `${crawled} at "${schedule}"` : '`tributary crawl`']
      : [...topics, ...(token ? ['the HTTP endpoint'] : [])];
  const targets = [...(connection ? [connection] : []), ...destinations.map(({ name }) => name)];
  const output =
    targets.length > 0 ? `writes to ${new Intl.ListFormat('en-GB').format(targets)}` : 'is a dry run';
  return `It ${output}, and is fed by ${[...sources, ...(takesFiles ? ['`tributary send`'] : [])].join(', ')}`;
}

function* secretsInTheClear({ kafka, redis, schemaRegistry, sinks }: Config): Generator<Finding> {
  if (kafka.sasl && !kafka.tls && !kafka.sasl.mechanism.startsWith('SCRAM'))
    yield warning('encryption', `${kafka.sasl.mechanism} sends its secret unencrypted`, 'Set kafka.tls.');
  const server = redis.url === undefined ? undefined : new URL(redis.url);
  const isProtected = redis.tls || (server && (server.protocol === 'rediss:' || isLocal(server)));
  if (!isProtected && (redis.password ?? server?.password))
    yield warning('encryption', "Redis's password travels unencrypted", 'Set redis.tls.');
  const urls = [
    ...sinks.flatMap(({ credentialUrls = [] }) => credentialUrls),
    kafka.sasl?.oauth2?.tokenUrl,
    schemaRegistry?.password && schemaRegistry.url,
  ];
  for (const url of urls.flatMap((text) => (text ? new URL(text) : []))) {
    if (url.protocol === 'http:' && !isLocal(url))
      yield warning('encryption', `Credentials go to ${url.origin} unencrypted`, 'Use an https URL.');
  }
}

function isLocal({ hostname }: URL): boolean {
  return isLoopback(hostname.replace(/^\[|\]$/g, ''));
}
