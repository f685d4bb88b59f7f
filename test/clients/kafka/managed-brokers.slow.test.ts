import { expect, onTestFinished, test } from 'vitest';
import { loadConfig } from '../../../src/app/config/load.js';
import { checkKafka } from '../../../src/app/doctor/kafka.js';
import { kafkajs } from '../../../src/clients/kafka/kafkajs.js';
import { Pipeline } from '../../../src/engine/pipeline.js';
import { messageOf } from '../../../src/runtime/errors.js';
import { collect } from '../../../src/sinks/blindata/client/blindata.js';
import { task } from '../../support/catalog.js';
import { scratchFolder } from '../../support/cli.js';
import { deploy, plainKafka, service, uniqueName } from '../../support/deployment.js';
import { problemsIn } from '../../support/doctor.js';
import { datasetEvent, documented, table } from '../../support/events.js';
import { managedBroker, refusingDescribeConfigs, topicPolicy } from '../../support/managed-broker.js';

const DAY_MS = 86_400_000;
const [INVALID_REQUEST, UNSUPPORTED_VERSION] = [42, 35];

/** The newest version of each API, by key, that Event Hubs announced while it had no DescribeConfigs (32). */
const EVENT_HUBS_VERSIONS = {
  0: 5,
  1: 6,
  2: 2,
  3: 5,
  8: 3,
  9: 3,
  10: 1,
  11: 2,
  12: 1,
  13: 1,
  14: 1,
  15: 1,
  16: 1,
  18: 2,
  19: 2,
};

const likeEventHubs = () =>
  managedBroker({
    newestVersions: EVENT_HUBS_VERSIONS,
    answer: topicPolicy(({ replicationFactor, settings: { 'retention.ms': retention = 1, ...others } }) => {
      if (replicationFactor < 1) return 'The replication factor must be positive';
      if (retention < 0 || retention > 7 * DAY_MS) return 'The retention is too long';
      return Object.keys(others).find((key) => key !== 'cleanup.policy');
    }),
  });

const likeConfluentCloud = () =>
  managedBroker({
    answer: topicPolicy(({ replicationFactor, settings }) => {
      if (![-1, 3].includes(replicationFactor)) return 'Topic replication factor must be 3';
      if (settings['segment.ms'] < DAY_MS / 6) return 'segment.ms is too low';
      return settings['max.message.bytes'] > 8 * 2 ** 20 && 'max.message.bytes is too high';
    }),
  });

async function site(brokers, kafka = {}) {
  const prefix = kafka.prefix ?? uniqueName();
  const file = scratchFolder().save('tributary.yaml', {
    kafka: { brokers, prefix, partitions: 1, ...kafka },
    redis: { url: service('REDIS_URL') },
    jobs: [{ name: 'etl', type: 'OPENLINEAGE', configuration: { allowedJobNamespaces: ['etl'] } }],
  });
  const config = await loadConfig(file, {}, task.log);
  return {
    prefix,
    doctor: async () => problemsIn(await collect(checkKafka(config, task))),
    /** Gives the reason if Tributary does not start. */
    refusal: () =>
      Pipeline.open(config, task.log).then((pipeline) => onTestFinished(() => pipeline.close()), messageOf),
  };
}

async function settingsOf(name) {
  const resources = [{ type: kafkajs.ConfigResourceTypes.TOPIC, name }];
  const described = await (await plainKafka('admin')).describeConfigs({ resources });
  return Object.fromEntries(
    described.resources[0].configEntries.map((one) => [one.configName, one.configValue]),
  );
}

async function create(topic, settings) {
  const configEntries = Object.entries(settings).map(([name, value]) => ({ name, value }));
  await (
    await plainKafka('admin')
  ).createTopics({ topics: [{ topic, numPartitions: 1, configEntries }], waitForLeaders: false });
}

test.each([
  ['Event Hubs', likeEventHubs, { 'cleanup.policy': 'compact' }, { 'cleanup.policy': 'compact' }],
  [
    'Confluent Cloud',
    likeConfluentCloud,
    { 'cleanup.policy': 'compact', 'segment.ms': '14400000', 'min.compaction.lag.ms': '3600000' },
    { 'cleanup.policy': 'delete', 'retention.ms': '-1' },
  ],
])(
  'the pipeline runs with default settings on a broker like %s',
  async (_, broker, ofCatalog, ofDeadLetters) => {
    const brokers = await broker();
    expect(await (await site(brokers)).doctor()).toEqual([]);

    const { prefix, pipeline, serve, send, produce, accountedFor, stored, json, cli, drain } = await deploy({
      kafka: { brokers },
    });
    expect(await settingsOf(`${prefix}.catalog`)).toMatchObject(ofCatalog);
    expect(await settingsOf(`${prefix}.dead-letters`)).toMatchObject(ofDeadLetters);
    await drain();
    const serving = serve();
    await produce([datasetEvent(table('streamed'), 0), 'not an event', 'nor is this']);
    await accountedFor(3);
    const large = {
      ...datasetEvent(table('large', documented('Sent')), 0),
      padding: 'x'.repeat(3 * 2 ** 20),
    };
    expect((await send([large])).events).toMatchObject({ read: 1, accepted: 1 });
    expect([await stored('streamed'), await stored('large')]).toMatchObject([{}, { description: 'Sent' }]);
    expect((await json('dead-letters', 'list')).deadLetters).toHaveLength(2);
    expect((await cli('doctor')).status).toBe(0);
    expect((await serving.stop()).status).toBe(0);

    // Readers get the keys that were written. Where Kafka compacts, it must not see them, or it would keep one record.
    const topic = pipeline.topics['dead-letters'];
    await topic.write(['same', 'same', null].map((key) => ({ partition: 0, key, value: Buffer.from('{}') })));
    const keysIn = async (batches) => (await collect(batches)).flat().map(({ key }) => key && String(key));
    expect(await keysIn(topic.read(0, 2, 5))).toEqual(['same', 'same', null]);
    const inKafka = new Set(await keysIn(pipeline.kafka.reader.read(topic.name, 0, 2, 5)));
    expect(inKafka.size).toBe(ofDeadLetters['cleanup.policy'] === 'compact' ? 3 : 2);
  },
  240_000,
);

test.each([
  ['catalog', { 'cleanup.policy': 'delete' }, INVALID_REQUEST, 'seems not to be compacted'],
  ['facts', { 'cleanup.policy': 'compact' }, UNSUPPORTED_VERSION, 'so it is compacted'],
])('with hidden settings, %s with %j is refused at every start', async (name, settings, errorCode, words) => {
  const brokers = await managedBroker({ answer: refusingDescribeConfigs(errorCode) });
  const { prefix, refusal, doctor } = await site(brokers);
  await create(`${prefix}.${name}`, settings);
  for (let start = 0; start < 2; start += 1)
    expect(await refusal()).toMatch(new RegExp(`${prefix}.${name}.*${words}`));
  expect(await doctor()).toEqual([expect.stringMatching(/^warning topic settings: The brokers do not show/)]);
});

test('with hidden settings, a catalog that has lost its oldest records is refused, unless it is trusted', async () => {
  const brokers = await likeEventHubs();
  const { prefix, refusal } = await site(brokers);
  const topic = `${prefix}.catalog`;
  await create(topic, { 'cleanup.policy': 'compact,delete' });
  await (await plainKafka('producer')).send({ topic, messages: [{ key: 'a', value: null }] });
  const admin = await plainKafka('admin');
  await admin.fetchTopicOffsets(topic);
  await admin.deleteTopicRecords({ topic, partitions: [{ partition: 0, offset: '1' }] });
  expect(await refusal()).toContain('has lost its oldest records');
  expect(await (await site(brokers, { prefix, trustTopicSettings: true })).refusal()).toBeUndefined();
});

test('removals that would expire are refused', async () => {
  const { prefix, refusal } = await site(service('KAFKA_BROKERS'));
  await create(`${prefix}.removals`, { 'retention.ms': String(90 * DAY_MS) });
  expect(await refusal()).toContain('must never expire');
});

test("a refusal that leaves nothing safe is told in the broker's words", async () => {
  const answer = topicPolicy(
    ({ settings }) => settings['cleanup.policy'] === 'compact' && 'Not in this tier',
  );
  for (const [{ refusal, doctor }, words] of [
    [await site(await managedBroker({ answer })), /catalog.*Not in this tier/],
    [await site(await likeConfluentCloud(), { replicationFactor: 2 }), /replication factor must be 3/],
  ]) {
    expect(await doctor()).toContainEqual(expect.stringMatching(words));
    expect(await refusal()).toMatch(words);
  }
});
