/** Puts the broker in memory behind the interface of kafkajs, so that all of `src/clients/kafka` above it is the real code. */
import { kafkajs } from '../../../src/clients/kafka/kafkajs.js';
import { groupHooks } from '../../../src/clients/kafka/protocol/group-hooks.js';
import { getOrAdd, groupBy } from '../../../src/model/collections.js';
import { allFinished } from '../../../src/runtime/waiting.js';
import { Consumer } from './consumer.js';
import { hostNamed } from './host.js';

const nothing = async () => undefined;
const connection = { connect: nothing, disconnect: nothing };
const createCluster = Symbol('createCluster');

kafkajs.Kafka = class {
  private readonly host;
  private readonly broker;
  private readonly hooks = new Map();

  constructor({ clientId }) {
    this.host = hostNamed(clientId);
    this.broker = this.host.world.broker;
    this[createCluster] = () => this.cluster();
  }

  admin() {
    const { broker } = this;
    const answers = {
      describeCluster: () => ({ clusterId: 'simulated', brokers: [] }),
      listTopics: () => [...broker.topics.keys()],
      fetchTopicMetadata: ({ topics }) => ({
        topics: topics.map((name) => ({ name, partitions: broker.partitionsOf(name) })),
      }),
      describeConfigs: ({ resources }) => ({
        resources: resources.map(({ name }) => ({
          configEntries: Object.entries(broker.topics.get(name).settings).map(
            ([configName, configValue]) => ({
              configName,
              configValue,
            }),
          ),
        })),
      }),
      fetchTopicOffsets: (topic) =>
        broker.partitionsOf(topic).map(({ partition, end }) => ({ partition, low: '0', high: String(end) })),
      fetchOffsets: ({ groupId, topics }) =>
        topics.map((topic) => ({
          partitions: broker.partitionsOf(topic).map((log) => ({
            partition: log.partition,
            ...(broker.group(groupId).commits.get(log) ?? { offset: -1 }),
          })),
        })),
      describeGroups: (ids) => ({ groups: ids.map((id) => ({ members: [...broker.group(id).members] })) }),
    };
    const calls = Object.entries(answers).map(([name, answer]) => [
      name,
      (question) => this.host.call({ service: 'Kafka', name }, () => answer(question)),
    ]);
    return { ...connection, ...Object.fromEntries(calls) };
  }

  /** Each partition may have another leader, so a request can be written in part. */
  producer() {
    const send = ({ topic, messages }) =>
      allFinished(
        Array.from(
          groupBy(messages, ({ partition }) => partition),
          async ([partition, records]) => {
            const keys = records.map(({ key, value }) => (value ? key : `${key} (tombstone)`));
            const call = {
              service: 'Kafka',
              name: `write ${topic}`,
              connection: `${topic} ${partition}`,
              detail: `[${partition}] ${keys.join(', ')}`,
              records,
            };
            const baseOffset = await this.host.call(call, () =>
              this.broker.append(topic, partition, records),
            );
            return { partition, baseOffset };
          },
        ),
      );
    return { ...connection, send };
  }

  /** All instances share the table of hooks. A member has just put its own there when it makes its first consumer. */
  consumer({ groupId }) {
    const hooks = getOrAdd(this.hooks, groupId, () => groupHooks.get(groupId));
    return new Consumer(this.host, this.broker.group(groupId), hooks);
  }

  private cluster() {
    const { host, broker } = this;
    const fetch = ({ topics: [{ topic, partitions }] }) =>
      host.call({ service: 'Kafka', name: `read ${topic}` }, () => {
        const [{ partition, fetchOffset }] = partitions;
        const log = broker.partitionsOf(topic)[partition];
        const messages = log.read(Number(fetchOffset), 4 * host.world.fetchSize());
        return { responses: [{ partitions: [{ partition, highWatermark: String(log.end), messages }] }] };
      });
    return {
      ...connection,
      addTargetTopic: nothing,
      refreshMetadata: nothing,
      refreshMetadataIfNecessary: nothing,
      findLeaderForPartitions: () => ({ 0: [] }),
      findBroker: async () => ({ fetch }),
    };
  }
};
