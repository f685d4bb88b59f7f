/** Replacements for the kafkajs functions that turn messages into a request, which copy far more than they need to. */
import { groupBy } from '../../model/collections.js';
import { type Message, pack } from './packed.js';

const SIZE_BYTES = 4;

interface Produce {
  acks: number;
  timeout: number;
  producerId?: unknown;
  compression?: number;
  topicData: { topic: string; partitions: { partition: number; messages: Message[] }[] }[];
}

interface Encoded {
  buffer: Buffer;
}

interface Encoder extends Encoded {
  writeString(text: string | null): Encoder;
  writeInt16(number: number): Encoder;
  writeInt32(number: number): Encoder;
}

interface Request {
  apiKey: number;
  apiVersion: number;
  encode: () => Promise<Encoded>;
}

type RequestOf = (produce: Produce) => Request;

/** Replaces kafkajs's encoding of a request to produce, where `pack` can make its batches. */
export function produceRequest(original: RequestOf, Encoder: new () => Encoder): RequestOf {
  const encode = ({ acks, timeout, topicData }: Produce): Encoded => {
    const head = new Encoder().writeString(null).writeInt16(acks).writeInt32(timeout);
    const parts = [head.writeInt32(topicData.length).buffer];
    for (const { topic, partitions } of topicData) {
      parts.push(new Encoder().writeString(topic).writeInt32(partitions.length).buffer);
      for (const { partition, messages } of partitions) {
        const batch = pack(messages, Date.now());
        parts.push(new Encoder().writeInt32(partition).writeInt32(batch.length).buffer, batch);
      }
    }
    return { buffer: Buffer.concat(parts) };
  };
  return (produce) => ({
    ...original(produce),
    ...(isPackable(produce) && { encode: () => Promise.resolve(encode(produce)) }),
  });
}

type Addressed = { correlationId: number; clientId: string; request: Request };

/** Puts the header on any request. The original copies the body twice, into buffers of up to twice its size. */
export function withHeader(Encoder: new () => Encoder): (addressed: Addressed) => Promise<Encoded> {
  return async ({ correlationId, clientId, request: { apiKey, apiVersion, encode } }) => {
    const { buffer: body } = await encode();
    const head = new Encoder().writeInt32(0).writeInt16(apiKey).writeInt16(apiVersion);
    const buffer = Buffer.concat([head.writeInt32(correlationId).writeString(clientId).buffer, body]);
    buffer.writeInt32BE(buffer.length - SIZE_BYTES);
    return { buffer };
  };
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
