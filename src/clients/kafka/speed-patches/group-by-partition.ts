/** kafkajs copies a partition's list for each message that it adds, which takes quadratic time. */
import { groupBy } from '../../../model/collections.js';
import { replaceModule } from '../protocol/internals.js';

interface Partitioning {
  topic: string;
  partitionMetadata: unknown[];
  messages: { partition?: number }[];
  partitioner: (question: object) => number;
}

replaceModule(
  'producer/groupMessagesPerPartition',
  ({ topic, partitionMetadata, messages, partitioner }: Partitioning) =>
    Object.fromEntries(
      groupBy(messages, (message) => message.partition ?? partitioner({ topic, partitionMetadata, message })),
    ),
);
