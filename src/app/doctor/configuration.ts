import type { Definition } from '../../engine/definition.js';
import { type Finding, ok, warning } from '../../runtime/finding.js';
import type { Config } from '../config/load.js';
import { isLoopback } from '../config/console.js';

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
  const sources = source.crawls
    ? [schedule ? `Dataform at "${schedule}"` : '`tributary crawl`']
    : [...topics, ...(token ? ['the HTTP endpoint'] : [])];
  const targets = [...(connection ? [connection] : []), ...destinations.map(({ name }) => name)];
  const output =
    targets.length > 0 ? `writes to ${new Intl.ListFormat('en-GB').format(targets)}` : 'is a dry run';
  return `It ${output}, and is fed by ${[...sources, '`tributary send`'].join(', ')}`;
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
