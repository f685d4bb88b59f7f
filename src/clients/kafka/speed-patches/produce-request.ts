/** kafkajs copies each record several times to encode a produce request. `pack` writes a batch into one buffer. */
import { Encoder, internal, replaceModule } from '../protocol/internals.js';
import { type Message, pack } from '../protocol/record-batch.js';

interface Produce {
  acks: number;
  timeout: number;
  producerId?: unknown;
  compression?: number;
  topicData: { topic: string; partitions: { partition: number; messages: Message[] }[] }[];
}

type RequestOf = (produce: Produce) => object;

const MODULE = 'protocol/requests/produce/v3/request';
const original = internal<RequestOf>(MODULE);

replaceModule<RequestOf>(MODULE, (produce) => ({
  ...original(produce),
  ...(isPackable(produce) && { encode: () => Promise.resolve({ buffer: encode(produce) }) }),
}));

function encode({ acks, timeout, topicData }: Produce): Buffer {
  const head = new Encoder().writeString(null).writeInt16(acks).writeInt32(timeout);
  const parts = [head.writeInt32(topicData.length).buffer];
  for (const { topic, partitions } of topicData) {
    parts.push(new Encoder().writeString(topic).writeInt32(partitions.length).buffer);
    for (const { partition, messages } of partitions) {
      const batch = pack(messages, Date.now());
      parts.push(new Encoder().writeInt32(partition).writeInt32(batch.length).buffer, batch);
    }
  }
  return Buffer.concat(parts);
}

function isPackable({ compression, producerId = -1, topicData }: Produce): boolean {
  const batches = topicData.flatMap(({ partitions }) => partitions);
  const isDated = batches.some(({ messages }) => messages.some(({ timestamp }) => timestamp !== undefined));
  return !compression && producerId === -1 && !isDated;
}
