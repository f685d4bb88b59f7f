/** kafkajs resets an offset that is out of range and only logs it. The member must report the lost records first. */
import { groupHooks } from '../protocol/group-hooks.js';
import { prototypeOf } from '../protocol/internals.js';

interface OffsetManager {
  groupId: string;
  nextOffset: (topic: string, partition: number) => { toNumber: () => number };
  setDefaultOffset: (this: OffsetManager, place: { topic: string; partition: number }) => Promise<void>;
}

const offsetManager = prototypeOf<OffsetManager>('consumer/offsetManager');
const { setDefaultOffset } = offsetManager;

offsetManager.setDefaultOffset = async function ({ topic, partition }) {
  const offset = this.nextOffset(topic, partition).toNumber();
  await groupHooks.get(this.groupId)?.beforeReset({ topic, partition, offset });
  return setDefaultOffset.call(this, { topic, partition });
};
