/** kafkajs says "Not authorized" without naming the group. This puts the missing ACL into the message. */
import { denial, errorTypeOf } from '../protocol/errors.js';
import { prototypeOf } from '../protocol/internals.js';

const GROUP_CALLS = [
  'findGroupCoordinator',
  'joinGroup',
  'syncGroup',
  'heartbeat',
  'offsetCommit',
  'offsetFetch',
  'describeGroups',
] as const;

interface OfGroup {
  groupId?: string;
  groupIds?: string[];
}
type Broker = Record<(typeof GROUP_CALLS)[number], (this: unknown, call: OfGroup) => Promise<unknown>>;
interface Cluster {
  brokerPool: { findConnectedBroker: () => Promise<Broker> };
  findGroupCoordinatorMetadata: (this: Cluster, call: OfGroup) => Promise<unknown>;
}

const broker = prototypeOf<Broker>('broker');
const cluster = prototypeOf<Cluster>('cluster');

// Some calls need only Describe. The message names Read, which implies Describe and which a consumer needs anyway.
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
