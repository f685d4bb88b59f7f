import { randomBytes } from 'node:crypto';
import { Redis } from 'ioredis';
import { expect, onTestFinished, vi } from 'vitest';
import { loadConfig } from '../../src/app/config/load.js';
import { kafkajs } from '../../src/clients/kafka/kafkajs.js';
import { Pipeline } from '../../src/engine/pipeline.js';
import { reportsNewestFirst } from '../../src/engine/runs/reports.js';
import { sendBatch } from '../../src/sources/openlineage/endpoint/inbox.js';
import { task } from './catalog.js';
import { scratchFolder, start } from './cli.js';
import { bytesOf } from './events.js';
import { sandboxTenant } from './tenant.js';

export function service(name) {
  const address = process.env[`TRIBUTARY_${name}`];
  if (!address)
    throw new Error(`TRIBUTARY_${name} is not set. Run the tests with npm test, which starts the services.`);
  return address;
}

export const eventually = (check) => vi.waitFor(check, { timeout: 60_000, interval: 150 });

export const uniqueName = () => `test-${randomBytes(4).toString('hex')}`;

/** A plain kafkajs client, to play producers and administrators. */
export async function plainKafka(role, options = {}) {
  const kafka = new kafkajs.Kafka({
    brokers: service('KAFKA_BROKERS').split(','),
    logLevel: kafkajs.logLevel.NOTHING,
    retry: { retries: 10, initialRetryTime: 100, maxRetryTime: 1000 },
  });
  const client = kafka[role]({ createPartitioner: kafkajs.Partitioners.DefaultPartitioner, ...options });
  await client.connect();
  onTestFinished(() => client.disconnect());
  return client;
}

/**
 * One deployment for one test: real `tributary` processes on the real Kafka and Redis, under a prefix of
 * their own, writing to a sandbox. `jobs` maps each definition's name to its rules, and all share one topic.
 * `crawls` has the DATAFORM jobs by name, and `google` their connection. `beforeOpening` runs before any topic exists.
 */
export async function deploy(initial: Record<string, unknown> = {}) {
  const prefix = uniqueName();
  const topic = `${prefix}-events`;
  const tenant = await sandboxTenant();
  const folder = scratchFolder();

  let options = initial;
  const configure = (changes) => {
    options = { ...options, ...changes };
    const {
      rules = {},
      jobs = { etl: rules },
      job = {},
      kafka = {},
      connection = {},
      google,
      crawls = {},
      settings = {},
    } = options;
    const live = { dryRun: false, targetConnectionName: 'sandbox' };
    return folder.save('tributary.yaml', {
      kafka: { brokers: service('KAFKA_BROKERS'), prefix, partitions: 2, ...kafka },
      redis: { url: service('REDIS_URL') },
      connections: [{ name: 'sandbox', ...tenant.connection, ...connection }, ...(google ? [google] : [])],
      jobs: Object.entries(jobs)
        .map(([name, own]) => ({
          name,
          type: 'OPENLINEAGE',
          topics: [topic],
          runWindowSeconds: 1,
          configuration: { allowedJobNamespaces: [name], outputOptions: live, ...own },
          ...(typeof job === 'function' ? job(name) : job),
        }))
        .concat(Object.entries(crawls).map(([name, own]) => ({ name, type: 'DATAFORM', ...own }))),
      ...settings,
    });
  };
  const file = configure({});
  await initial.beforeOpening?.({ ...tenant, prefix, topic, folder });
  const config = () => loadConfig(file, {}, task.log);
  const pipeline = await Pipeline.open(await config(), task.log);
  onTestFinished(async () => {
    await pipeline.close();
    await emptyRedis(prefix);
  });

  const launch = (...args) => start(args, { cwd: folder.path });
  const json = async (...args) => {
    const { status, stdout, stderr } = await launch(...args, '--json').finished;
    expect(status, stderr).toBe(0);
    return JSON.parse(stdout);
  };
  const reports = async () => {
    const found = [];
    for await (const report of reportsNewestFirst(pipeline.topics.reports)) found.unshift(report);
    return found;
  };
  const reportOf = (id) =>
    eventually(async () => {
      const report = (await reports()).find((one) => one.id === id);
      expect(report, `the report of ${id}`).toBeDefined();
      return report;
    });
  const submit = async (events, name?) => {
    const definition = (await config()).definitions.find((one) => (name ?? one.name) === one.name);
    return sendBatch(
      pipeline.topics.inbox,
      definition,
      events.map((event, index) => ({ bytes: bytesOf(event), origin: `event ${index + 1}` })),
    );
  };

  return {
    ...tenant,
    prefix,
    topic,
    folder,
    pipeline,
    configure,
    json,
    reports,
    reportOf,
    submit,
    cli: (...args) => launch(...args).finished,
    serve: (...args) => launch('serve', ...args),
    emptyRedis: () => emptyRedis(prefix),
    /** As `tributary send --wait` does. */
    send: async (events, name?) => reportOf(await submit(events, name)),
    /** As an OpenLineage transport does. */
    produce: (events, { partition = 0, headersOf = () => ({}) } = {}) =>
      pipeline.kafka.producer.send(
        topic,
        events.map((event, index) => ({
          partition,
          key: null,
          value: bytesOf(event),
          headers: headersOf(index),
        })),
      ),
    async drain(...args) {
      const { status, stderr } = await launch('serve', '--drain', ...args).finished;
      expect(status, stderr).toBe(0);
      return stderr;
    },
    /** Waits until the reports account for this many events, and gives them. */
    accountedFor: (count) =>
      eventually(async () => {
        const all = await reports();
        expect(total(all, 'read')).toBe(count);
        return all;
      }),
  };
}

export const total = (reports, outcome) => reports.reduce((sum, { events }) => sum + events[outcome], 0);

/** Only this deployment's keys, since other tests share the server. Gives how many there were, but for those by which a process shows that it is alive, which expire. */
async function emptyRedis(prefix) {
  const redis = new Redis(service('REDIS_URL'));
  const keys = await redis.keys(`${prefix}:*`);
  if (keys.length > 0) await redis.del(keys);
  redis.disconnect();
  return keys.filter((key) => !/^[^:]+:(heartbeats|writes:)/.test(key)).length;
}
