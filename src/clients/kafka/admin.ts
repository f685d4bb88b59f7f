import type { Admin as ClientAdmin, DescribeConfigResponse, ITopicConfig } from 'kafkajs';
import pLimit from 'p-limit';
import { Outage } from '../../runtime/errors.js';
import { backoffMs, sleep } from '../../runtime/waiting.js';
import { errorTypeOf, hidesSettings, isDenial } from './failures.js';
import { kafkajs } from './kafkajs.js';
import { negotiate } from './topic-creation.js';

export interface TopicSpec {
  name: string;
  partitions: number;
  /** Absent: the broker's default. */
  replicationFactor?: number;
  settings: Record<string, string>;
}

export interface TopicFacts {
  partitions: number;
  /** Empty if the broker does not offer DescribeConfigs. */
  settings: Record<string, string>;
}

/** The offsets that a partition holds: from `start` up to but not including `end`. */
export interface Extent {
  partition: number;
  start: number;
  end: number;
}

/** How many offsets a group has yet to commit before it is at the end of these extents. */
export function lagBehind(extents: readonly Extent[], committed: ReadonlyMap<number, number>): number {
  return extents.reduce((lag, { partition, start, end }) => {
    return lag + Math.max(0, end - Math.max(start, committed.get(partition) ?? start));
  }, 0);
}

export function creationOf({ name, partitions, replicationFactor = -1, settings }: TopicSpec): ITopicConfig {
  const configEntries = Object.entries(settings).map(([key, value]) => ({ name: key, value }));
  return { topic: name, numPartitions: partitions, replicationFactor, configEntries };
}

export function settingsIn({ resources }: DescribeConfigResponse): Record<string, string> {
  const entries = resources.flatMap(({ configEntries }) => configEntries);
  const settings = Object.fromEntries(
    entries.map(({ configName, configValue }) => [configName, configValue]),
  );
  const policy = settings['cleanup.policy'];
  return policy ? { ...settings, 'cleanup.policy': policy.toLowerCase() } : settings;
}

/** A new topic takes a moment to be known to every broker. */
async function whileNew<T>(ask: () => Promise<T>): Promise<T> {
  for (let attempt = 1; ; attempt += 1) {
    try {
      return await ask();
    } catch (error) {
      if (attempt === 7 || isDenial(error)) throw error;
      await sleep(backoffMs(attempt));
    }
  }
}

export class Admin {
  private readonly inTurn = pLimit(1);

  /**
   * Fetching the metadata of some topics can make a kafkajs client forget all other topics. A concurrent call
   * about one of those then finds no partition. So `partitionCounts` has a client of its own.
   */
  constructor(
    private readonly admin: ClientAdmin,
    private readonly metadataAdmin: ClientAdmin,
  ) {}

  connect(): Promise<void> {
    return this.admin.connect();
  }

  async close(): Promise<void> {
    await Promise.all([this.admin.disconnect(), this.metadataAdmin.disconnect()]);
  }

  async clusterId(): Promise<string> {
    return (await this.admin.describeCluster()).clusterId;
  }

  async topicNames(): Promise<Set<string>> {
    return new Set(await this.admin.listTopics());
  }

  /** A listing leaves out what may not be described, so only asking by name tells hidden from missing. */
  async presenceOf(name: string): Promise<'present' | 'missing' | 'hidden'> {
    try {
      await this.admin.fetchTopicMetadata({ topics: [name] });
      return 'present';
    } catch (error) {
      if (isDenial(error)) return 'hidden';
      if (errorTypeOf(error) === 'UNKNOWN_TOPIC_OR_PARTITION') return 'missing';
      throw error;
    }
  }

  /** Gives the spec that the cluster accepted. Another instance creating the topic at the same moment is no error. */
  create(spec: TopicSpec): Promise<TopicSpec> {
    // KRaft may briefly report a new topic as unknown, on which kafkajs's own wait for leaders fails.
    return negotiate(spec, (offer) =>
      this.admin.createTopics({ waitForLeaders: false, topics: [creationOf(offer)] }),
    );
  }

  async describe(name: string): Promise<TopicFacts> {
    const { length: partitions } = await this.ready(name);
    const settings = await whileNew(() =>
      this.admin
        .describeConfigs({
          includeSynonyms: false,
          resources: [{ type: kafkajs.ConfigResourceTypes.TOPIC, name }],
        })
        .then(settingsIn, (error: unknown) => {
          if (hidesSettings(error)) return {};
          throw error;
        }),
    );
    return { partitions, settings };
  }

  async partitionCounts(names: string[]): Promise<Map<string, number>> {
    const { topics } = await this.inTurn(async () => {
      await this.metadataAdmin.connect();
      return this.metadataAdmin.fetchTopicMetadata({ topics: names });
    });
    return new Map(topics.map(({ name, partitions }) => [name, partitions.length]));
  }

  /** Waits for a new topic until each of its partitions has a leader. */
  ready(name: string): Promise<Extent[]> {
    return whileNew(() => this.extents(name));
  }

  async extents(topic: string): Promise<Extent[]> {
    const offsets = await this.admin.fetchTopicOffsets(topic);
    if (offsets.length === 0) throw new Outage(`Kafka named no partition of ${topic}`);
    return offsets
      .map(({ partition, low, high }) => ({ partition, start: Number(low), end: Number(high) }))
      .sort((a, b) => a.partition - b.partition);
  }

  async lag(group: string, topic: string, extents: readonly Extent[]): Promise<number> {
    return lagBehind(extents, await this.committed(group, topic));
  }

  async metadataOf(groupId: string, topic: string, partition: number): Promise<string | undefined> {
    const [ofTopic] = await this.admin.fetchOffsets({ groupId, topics: [topic] });
    const committed = ofTopic?.partitions.find((one) => one.partition === partition);
    // Treating a missing answer as no metadata would begin a new pass, and count its records twice.
    if (!committed) throw new Outage(`Kafka said nothing of ${topic}[${partition}] in the group ${groupId}`);
    return committed.metadata ?? undefined;
  }

  async memberCount(group: string): Promise<number> {
    const { groups } = await this.admin.describeGroups([group]);
    return groups[0]?.members.length ?? 0;
  }

  /** Makes a group that has never run start at the end of the topic. */
  async skipHistory(group: string, topic: string): Promise<void> {
    if (await this.hasRun(group, topic)) return;
    const extents = await this.extents(topic);
    await this.setOffsets(group, topic, new Map(extents.map(({ partition, end }) => [partition, end])));
  }

  /** Makes a group that has never run start where its predecessor stopped. */
  async inheritOffsets(group: string, formerGroup: string, topic: string): Promise<void> {
    if (await this.hasRun(group, topic)) return;
    const offsets = await this.committed(formerGroup, topic);
    if (offsets.size > 0) await this.setOffsets(group, topic, offsets);
  }

  /** By partition. */
  async committed(groupId: string, topic: string): Promise<Map<number, number>> {
    const [ofTopic] = await this.admin.fetchOffsets({ groupId, topics: [topic] });
    const offsets = ofTopic?.partitions.map(({ partition, offset }) => [partition, Number(offset)] as const);
    return new Map(offsets?.filter(([, offset]) => offset >= 0));
  }

  private async hasRun(group: string, topic: string): Promise<boolean> {
    return (await this.committed(group, topic)).size > 0 || (await this.memberCount(group)) > 0;
  }

  private setOffsets(groupId: string, topic: string, offsets: Map<number, number>): Promise<void> {
    const partitions = [...offsets].map(([partition, offset]) => ({ partition, offset: String(offset) }));
    return this.admin.setOffsets({ groupId, topic, partitions });
  }
}
