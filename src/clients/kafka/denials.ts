/** kafkajs says "Not authorized" without saying what for. These patches put the ACL into the message. */
import { denial, type Operation } from './acl.js';
import { errorTypeOf } from './failures.js';

const TOPIC_AUTHORIZATION_FAILED = 29;

/** What each request needs on its topics. */
const OPERATIONS: Partial<Record<string, Operation>> = {
  Produce: 'Write',
  Fetch: 'Read',
  OffsetCommit: 'Read',
  DescribeConfigs: 'DescribeConfigs',
  CreateTopics: 'Create',
};
const GROUP_CALLS = [
  'findGroupCoordinator',
  'joinGroup',
  'syncGroup',
  'heartbeat',
  'offsetCommit',
  'offsetFetch',
  'describeGroups',
] as const;

/** A topic in a response, under the names that the various decoders give. */
interface TopicReply {
  topic?: string;
  topicName?: string;
  resourceName?: string;
  errorCode?: number;
  topicErrorCode?: number;
  partitions?: { errorCode: number }[];
}
interface Exchange {
  request: { apiName: string };
  response?: { parse: (decoded: Record<string, TopicReply[]>) => Promise<unknown> };
}
interface Connection {
  send: (this: Connection, exchange: Exchange) => Promise<unknown>;
}
interface OfGroup {
  groupId?: string;
  groupIds?: string[];
}
type Broker = Record<(typeof GROUP_CALLS)[number], (this: unknown, call: OfGroup) => Promise<unknown>>;
interface Cluster {
  brokerPool: { findConnectedBroker: () => Promise<Broker> };
  findGroupCoordinatorMetadata: (this: Cluster, call: OfGroup) => Promise<unknown>;
}

export function nameDeniedTopics(connection: Connection): void {
  const { send } = connection;
  connection.send = function (exchange) {
    const { request, response } = exchange;
    if (!response) return send.call(this, exchange);
    const parse: typeof response.parse = async (decoded) => {
      try {
        return await response.parse(decoded);
      } catch (error) {
        for (const one of ((error as Partial<AggregateError>).errors ?? [error]) as Error[]) {
          if (errorTypeOf(one) === 'TOPIC_AUTHORIZATION_FAILED')
            one.message = denial(OPERATIONS[request.apiName] ?? 'Describe', 'topic', deniedTopics(decoded));
        }
        throw error;
      }
    };
    return send.call(this, { ...exchange, response: { ...response, parse } });
  };
}

function deniedTopics(decoded: Record<string, (TopicReply | null)[]>): string[] {
  return Object.values(decoded)
    .flat()
    .flatMap((reply) => {
      const { topic, topicName, resourceName, errorCode, topicErrorCode, partitions = [] } = reply ?? {};
      const codes = [errorCode, topicErrorCode, ...partitions.map((partition) => partition.errorCode)];
      return codes.includes(TOPIC_AUTHORIZATION_FAILED) ? (topic ?? topicName ?? resourceName ?? []) : [];
    });
}

/** Some calls need only Describe, but Read implies it, and is what a consumer needs next. */
export function nameDeniedGroups(broker: Broker, cluster: Cluster): void {
  for (const name of GROUP_CALLS) {
    const original = broker[name];
    broker[name] = function (call) {
      return original.call(this, call).catch((error: Error) => {
        if (errorTypeOf(error) === 'GROUP_AUTHORIZATION_FAILED')
          error.message = denial('Read', 'group', call.groupIds ?? [call.groupId ?? '']);
        throw error;
      });
    };
  }

  // The search for a coordinator swallows every error. Asking once more brings it out.
  const { findGroupCoordinatorMetadata } = cluster;
  cluster.findGroupCoordinatorMetadata = function (call) {
    return findGroupCoordinatorMetadata.call(this, call).catch(async (notFound: Error) => {
      if (notFound.name !== 'KafkaJSGroupCoordinatorNotFound') throw notFound;
      const anyBroker = await this.brokerPool.findConnectedBroker();
      return anyBroker.findGroupCoordinator(call).catch((error: unknown) => {
        throw errorTypeOf(error) === 'GROUP_AUTHORIZATION_FAILED' ? error : notFound;
      });
    });
  };
}
