/** kafkajs fetches again at once, so each record of a trickle costs a round of requests. The member may delay a fetch. */
import type { Batch } from 'kafkajs';
import { groupHooks } from '../protocol/group-hooks.js';
import { prototypeOf } from '../protocol/internals.js';

interface ConsumerGroup {
  groupId: string;
  fetch: (this: ConsumerGroup, broker: number) => Promise<Batch[]>;
}

const consumerGroup = prototypeOf<ConsumerGroup>('consumer/consumerGroup');
const { fetch } = consumerGroup;

consumerGroup.fetch = function (broker) {
  const fetchNow = (): Promise<Batch[]> => fetch.call(this, broker);
  return groupHooks.get(this.groupId)?.fetch(broker, fetchNow) ?? fetchNow();
};
