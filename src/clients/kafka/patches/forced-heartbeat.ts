/** kafkajs skips a heartbeat that closely follows another. To confirm its ownership, a member must be able to force one. */
import { groupHooks } from '../protocol/group-hooks.js';
import { prototypeOf } from '../protocol/internals.js';

interface ConsumerGroup {
  groupId: string;
  heartbeat: (this: ConsumerGroup, options: { interval: number }) => Promise<void>;
}

const consumerGroup = prototypeOf<ConsumerGroup>('consumer/consumerGroup');
const { heartbeat } = consumerGroup;

consumerGroup.heartbeat = function ({ interval }) {
  return heartbeat.call(this, { interval: groupHooks.get(this.groupId)?.heartbeatGapMs() ?? interval });
};
