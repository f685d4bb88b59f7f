/** kafkajs says "Not authorized" without naming the topic. This puts the missing ACL into the message. */
import { denial, errorTypeOf, type Operation } from '../protocol/errors.js';
import { prototypeOf } from '../protocol/internals.js';

const TOPIC_AUTHORIZATION_FAILED = 29;

/** What each request needs on its topics. */
const OPERATIONS: Partial<Record<string, Operation>> = {
  Produce: 'Write',
  Fetch: 'Read',
  OffsetCommit: 'Read',
  DescribeConfigs: 'DescribeConfigs',
  CreateTopics: 'Create',
};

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

const connection = prototypeOf<Connection>('network/connection');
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

function deniedTopics(decoded: Record<string, (TopicReply | null)[]>): string[] {
  return Object.values(decoded)
    .flat()
    .flatMap((reply) => {
      const { topic, topicName, resourceName, errorCode, topicErrorCode, partitions = [] } = reply ?? {};
      const codes = [errorCode, topicErrorCode, ...partitions.map((partition) => partition.errorCode)];
      return codes.includes(TOPIC_AUTHORIZATION_FAILED) ? (topic ?? topicName ?? resourceName ?? []) : [];
    });
}
