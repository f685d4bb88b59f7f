import type { Broker as ClientBroker, DescribeConfigResponse, Logger } from 'kafkajs';
import { getOrAdd } from '../../model/collections.js';
import { tlsOptions } from '../../runtime/tls.js';
import { creationOf, settingsIn, type TopicSpec } from './admin.js';
import { type ClusterView, METADATA_KEY, viewExchange } from './cluster-view.js';
import { errorTypeOf, hidesSettings, isDenial, unusable } from './failures.js';
import { internal, kafkajs } from './kafkajs.js';
import { saslOptions } from './sasl.js';
import type { KafkaSettings } from './settings.js';
import { Sockets } from './sockets.js';

interface Pool {
  send(exchange: object): Promise<unknown>;
}
interface Pools {
  build(address: { host: string; port: number }): Promise<Pool>;
}
interface Broker extends Pick<ClientBroker, 'connect' | 'disconnect'> {
  connectionPool: Pool;
  versions: Partial<Record<number, { maxVersion: number }>>;
  describeConfigs(request: object): Promise<DescribeConfigResponse>;
  createTopics(request: object): Promise<unknown>;
  heartbeat(request: object): Promise<unknown>;
}
const createPools = internal<(options: object) => Pools>('cluster/connectionPoolBuilder');
const Broker = internal<new (options: { connectionPool: Pool; logger: Logger }) => Broker>('broker');

const TIMEOUT_MS = 8000;
const SILENT = new kafkajs.Kafka({ brokers: [], logLevel: kafkajs.logLevel.NOTHING }).logger();

/** Sends read-only requests to single brokers, with no retry, for the doctor. */
export class Inspector {
  private readonly brokers = new Map<string, Promise<Broker>>();

  private constructor(
    private readonly pools: Pools,
    private readonly sockets: Sockets,
  ) {}

  /** Throws a `UsageError` if a TLS file cannot be used, or the login is incomplete. */
  static async open(settings: KafkaSettings): Promise<Inspector> {
    const { clientId, tls } = settings;
    const sockets = new Sockets();
    const pools = createPools({
      clientId,
      ssl: tls && (await tlsOptions(tls, 'kafka.tls')),
      sasl: saslOptions(settings),
      socketFactory: sockets.open,
      connectionTimeout: TIMEOUT_MS,
      requestTimeout: TIMEOUT_MS,
      enforceRequestTimeout: true,
      logger: SILENT,
    });
    return new Inspector(pools, sockets);
  }

  /** Logs in at a broker, and asks it about the cluster and these topics. An error names its cause. */
  async view(address: string, topics: readonly string[]): Promise<ClusterView> {
    try {
      const { connectionPool, versions } = await this.broker(address);
      const exchange = viewExchange(topics, versions[METADATA_KEY]?.maxVersion ?? 0);
      return (await connectionPool.send(exchange)) as ClusterView;
    } catch (cause) {
      throw unusable([address], cause);
    }
  }

  /** Undefined if the ACLs do not allow describing the topic's settings, and empty if the broker shows them to nobody. */
  async settingsOf(address: string, topic: string): Promise<Record<string, string> | undefined> {
    const resources = [{ type: kafkajs.ConfigResourceTypes.TOPIC, name: topic }];
    try {
      const reply = await (await this.broker(address)).describeConfigs({ resources, includeSynonyms: false });
      return settingsIn(reply);
    } catch (error) {
      if (hidesSettings(error)) return {};
      if (isDenial(error)) return undefined;
      throw error;
    }
  }

  /** Throws what creating the topic would, and creates nothing. */
  async rehearseCreation(address: string, spec: TopicSpec): Promise<void> {
    const topics = [creationOf(spec)];
    await (await this.broker(address)).createTopics({ topics, validateOnly: true, timeout: TIMEOUT_MS });
  }

  /**
   * Sends a heartbeat from an unknown member: any broker checks the ACL before it rejects the member.
   * Looking up the group's coordinator instead would make a new cluster create its offsets topic.
   */
  async mayReadGroup(address: string, groupId: string): Promise<boolean> {
    try {
      await (await this.broker(address)).heartbeat({ groupId, groupGenerationId: -1, memberId: 'nobody' });
    } catch (error) {
      if (errorTypeOf(error) === undefined) throw error;
      return !isDenial(error);
    }
    return true;
  }

  /** Closing the sockets also ends a connection attempt to a broker that never answered. */
  close(): void {
    for (const broker of this.brokers.values()) broker.then((one) => one.disconnect()).catch(() => undefined);
    this.sockets.close();
  }

  private broker(address: string): Promise<Broker> {
    return getOrAdd(this.brokers, address, async () => {
      const colon = address.lastIndexOf(':');
      const connectionPool = await this.pools.build({
        host: address.slice(0, colon),
        port: Number(address.slice(colon + 1)),
      });
      const broker = new Broker({ connectionPool, logger: SILENT });
      try {
        await broker.connect();
        return broker;
      } catch (error) {
        broker.disconnect().catch(() => undefined);
        throw error;
      }
    });
  }
}
