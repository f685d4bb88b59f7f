/**
 * After a rejoin that failed halfway, kafkajs goes on with its old partitions and commits to the old coordinator.
 * Marking the error as not retriable ends the consumer instead, and the member starts a new one.
 */
import { prototypeOf } from '../protocol/internals.js';

const consumerGroup = prototypeOf<{ joinAndSync: () => Promise<void> }>('consumer/consumerGroup');
const { joinAndSync } = consumerGroup;

consumerGroup.joinAndSync = function () {
  return joinAndSync.call(this).catch((error: Error) => {
    throw Object.assign(error, { retriable: false });
  });
};
