/** Version 8 of the Metadata request, which kafkajs lacks. Its reply lists the client's rights on each topic, so the doctor need not try them. */
import type { Operation } from './acl.js';
import { internal } from './kafkajs.js';
import { Encoder } from './protocol/internals.js';

export interface PartitionView {
  partition: number;
  hasLeader: boolean;
  replicas: number;
  inSync: number;
}

export interface TopicView {
  name: string;
  /** Kafka does not tell whether a topic that may not be described exists. */
  presence: 'present' | 'missing' | 'hidden';
  partitions: PartitionView[];
  /** Absent if the broker does not say. */
  allowed?: Operation[];
}

export interface ClusterView {
  /** As they advertise themselves: `host:port`. */
  brokers: string[];
  controller?: string;
  topics: TopicView[];
}

interface Decoder {
  readInt16(): number;
  readInt32(): number;
  readBoolean(): boolean;
  readString(): string;
  readArray<T>(read: () => T): T[];
}
const Decoder = internal<new (bytes: Buffer) => Decoder>('protocol/decoder');

export const METADATA_KEY = 3;
const BITS: Record<Operation, number> = { Read: 3, Write: 4, Create: 5, Describe: 8, DescribeConfigs: 10 };
const PRESENCE_BY_ERROR: Partial<Record<number, TopicView['presence']>> = { 3: 'missing', 29: 'hidden' };

/** The request and its decoder, in the form that a kafkajs connection sends. It creates no topic. */
export function viewExchange(topics: readonly string[], newestVersion: number): object {
  const version = Math.min(newestVersion, 8);
  const body = new Encoder().writeArray(topics, 'string').writeBoolean(false);
  if (version >= 8) body.writeBoolean(false).writeBoolean(true);
  return {
    request: {
      apiKey: METADATA_KEY,
      apiVersion: version,
      apiName: 'Metadata',
      encode: () => Promise.resolve(body),
    },
    response: {
      decode: (bytes: Buffer) => readCluster(new Decoder(bytes), version),
      parse: (view: ClusterView) => view,
    },
  };
}

function readCluster(bytes: Decoder, version: number): ClusterView {
  bytes.readInt32(); // throttle time
  const brokers = new Map(
    bytes.readArray(() => {
      const broker = [bytes.readInt32(), `${bytes.readString()}:${bytes.readInt32()}`] as const;
      bytes.readString(); // rack
      return broker;
    }),
  );
  bytes.readString(); // cluster id
  const controller = brokers.get(bytes.readInt32());
  return {
    brokers: [...brokers.values()],
    controller,
    topics: bytes.readArray(() => readTopic(bytes, version)),
  };
}

function readTopic(bytes: Decoder, version: number): TopicView {
  const presence = PRESENCE_BY_ERROR[bytes.readInt16()] ?? 'present';
  const name = bytes.readString();
  bytes.readBoolean(); // is internal
  const partitions = bytes.readArray(() => readPartition(bytes, version));
  const bits = version >= 8 ? bytes.readInt32() : 0;
  const allowed = (Object.keys(BITS) as Operation[]).filter((operation) => bits & (1 << BITS[operation]));
  // A client that is shown a topic may always describe it. If that bit is unset, the broker left the field empty.
  return { name, presence, partitions, allowed: allowed.includes('Describe') ? allowed : undefined };
}

function readPartition(bytes: Decoder, version: number): PartitionView {
  const countNodes = (): number => bytes.readArray(() => bytes.readInt32()).length;
  bytes.readInt16(); // error
  const partition = bytes.readInt32();
  const hasLeader = bytes.readInt32() >= 0;
  if (version >= 7) bytes.readInt32(); // leader epoch
  const replicas = countNodes();
  const inSync = countNodes();
  if (version >= 5) countNodes(); // offline replicas
  return { partition, hasLeader, replicas, inSync };
}
