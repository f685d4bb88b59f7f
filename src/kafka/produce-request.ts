import { groupBy } from '../model/collections.js';
import { type Message, pack } from './packed.js';

interface Produce {
  acks: number;
  timeout: number;
  producerId?: unknown;
  compression?: number;
  topicData: { topic: string; partitions: { partition: number; messages: Message[] }[] }[];
}

interface Encoder {
  writeString(text: string | null): Encoder;
  writeInt16(number: number): Encoder;
  writeInt32(number: number): Encoder;
  writeBytes(bytes: Buffer): Encoder;
}

type RequestOf = (produce: Produce) => { encode: () => Promise<Encoder> };

/** Replaces kafkajs's encoding of a request to produce, where `pack` can make its batches. */
export function produceRequest(original: RequestOf, Encoder: new () => Encoder): RequestOf {
  const encode = ({ acks, timeout, topicData }: Produce): Encoder => {
    const encoder = new Encoder().writeString(null).writeInt16(acks).writeInt32(timeout);
    encoder.writeInt32(topicData.length);
    for (const { topic, partitions } of topicData) {
      encoder.writeString(topic).writeInt32(partitions.length);
      for (const { partition, messages } of partitions)
        encoder.writeInt32(partition).writeBytes(pack(messages, Date.now()));
    }
    return encoder;
  };
  return (produce) => ({
    ...original(produce),
    ...(isPackable(produce) && { encode: () => Promise.resolve(encode(produce)) }),
  });
}

function isPackable({ compression, producerId = -1, topicData }: Produce): boolean {
  const batches = topicData.flatMap(({ partitions }) => partitions);
  const isDated = batches.some(({ messages }) => messages.some(({ timestamp }) => timestamp !== undefined));
  return !compression && producerId === -1 && !isDated;
}

interface Partitioning {
  topic: string;
  partitionMetadata: unknown[];
  messages: (Message & { partition?: number })[];
  partitioner: (question: { topic: string; partitionMetadata: unknown[]; message: Message }) => number;
}

/** The original copies a partition's list for each message that it adds. */
export function byPartition({ topic, partitionMetadata, messages, partitioner }: Partitioning): object {
  return Object.fromEntries(
    groupBy(messages, (message) => message.partition ?? partitioner({ topic, partitionMetadata, message })),
  );
}
