/** The commits that kafkajs makes by itself carry no metadata, and so erase what the member has stored there. */
import { groupHooks } from '../protocol/group-hooks.js';
import { prototypeOf } from '../protocol/internals.js';

interface Commit {
  topics?: { topic: string; partitions: { partition: number; metadata?: string }[] }[];
}
interface OffsetManager {
  groupId: string;
  uncommittedOffsets: () => Commit;
  commitOffsets: (this: OffsetManager, commit?: Commit) => Promise<void>;
}

const offsetManager = prototypeOf<OffsetManager>('consumer/offsetManager');
const { commitOffsets } = offsetManager;

offsetManager.commitOffsets = function (commit) {
  const topics = (commit?.topics ?? this.uncommittedOffsets().topics)?.map(({ topic, partitions }) => ({
    topic,
    partitions: partitions.map((one) => ({
      ...one,
      metadata: groupHooks.get(this.groupId)?.metadataOf(topic, one.partition) ?? one.metadata,
    })),
  }));
  return commitOffsets.call(this, { topics });
};
