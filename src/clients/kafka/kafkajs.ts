/** Loads kafkajs 2.2.4, its last release, with the faults mended that no setting can avoid. */
import { createRequire } from 'node:module';
import type * as KafkaJs from 'kafkajs';
import { DECOMPRESSORS } from './codecs.js';
import { crc32c } from './crc32c.js';
import { nameDeniedGroups, nameDeniedTopics } from './denials.js';
import { decodeFetched, withoutAborted } from './fetched.js';
import { byPartition, produceRequest, withHeader } from './produce-request.js';

const require = createRequire(import.meta.url);

export function internal<T>(path: string): T {
  return require(`kafkajs/src/${path}`) as T;
}

/** Must come before kafkajs itself is loaded, as its modules keep what they first required. */
function replaceModule<T>(path: string, replace: (original: T) => T): void {
  const replacement = replace(internal<T>(path));
  const loaded = require.cache[require.resolve(`kafkajs/src/${path}`)];
  if (loaded) loaded.exports = replacement;
}

// These would override our log level, and print records and credentials.
delete process.env.KAFKAJS_LOG_LEVEL;
delete process.env.KAFKAJS_DEBUG_PROTOCOL_BUFFERS;
delete process.env.KAFKAJS_DEBUG_EXTENDED_PROTOCOL_BUFFERS;

replaceModule('protocol/recordBatch/crc32C', () => crc32c);
replaceModule<Parameters<typeof produceRequest>[0]>('protocol/requests/produce/v3/request', (original) =>
  produceRequest(original, internal('protocol/encoder')),
);
replaceModule('protocol/request', () => withHeader(internal('protocol/encoder')));
replaceModule('producer/groupMessagesPerPartition', () => byPartition);
replaceModule('consumer/filterAbortedMessages', () => withoutAborted);
replaceModule<Parameters<typeof decodeFetched>[0]['decodeLegacy']>(
  'protocol/requests/fetch/v4/decodeMessages',
  (decodeLegacy) =>
    decodeFetched({
      decodeLegacy,
      Decoder: internal('protocol/decoder'),
      decodeBatch: internal('protocol/recordBatch/v0/decoder'),
    }),
);

export const kafkajs = require('kafkajs') as typeof KafkaJs;

const { compress: gzip } = internal<{ compress: unknown }>('protocol/message/compression/gzip');
for (const [type, decompress] of Object.entries(DECOMPRESSORS)) {
  const codec = kafkajs.CompressionTypes[type as keyof typeof DECOMPRESSORS];
  kafkajs.CompressionCodecs[codec] = () => ({ decompress, compress: type === 'GZIP' ? gzip : undefined });
}

const prototypeOf = <T>(path: string): T => internal<{ prototype: T }>(path).prototype;

nameDeniedTopics(prototypeOf('network/connection'));
nameDeniedGroups(prototypeOf('broker'), prototypeOf('cluster'));

// With nothing pending, each connection re-arms a negative timer for ever (kafkajs #1556).
interface RequestQueue {
  pending: unknown[];
  scheduleCheckPendingRequests: (this: RequestQueue) => void;
}
const requestQueue = prototypeOf<RequestQueue>('network/requestQueue');
const { scheduleCheckPendingRequests } = requestQueue;
requestQueue.scheduleCheckPendingRequests = function () {
  if (this.pending.length > 0) scheduleCheckPendingRequests.call(this);
};

export interface OffsetReset {
  topic: string;
  partition: number;
  /** The offset that the group wanted next, and that the broker no longer has. */
  offset: number;
}

export interface GroupHooks {
  /** The reset goes ahead only once this has resolved. */
  beforeReset: (reset: OffsetReset) => Promise<void>;
  metadataOf: (topic: string, partition: number) => string | undefined;
  /** A heartbeat is skipped if the last one is younger than this. */
  heartbeatGapMs: () => number;
  /** Makes each fetch from a broker, and may hold it back. */
  fetch: (broker: number, fetch: () => Promise<KafkaJs.Batch[]>) => Promise<KafkaJs.Batch[]>;
}

/** By group id. */
export const groupHooks = new Map<string, GroupHooks>();

interface Commit {
  topics?: { topic: string; partitions: { partition: number; metadata?: string }[] }[];
}
interface OffsetManager {
  groupId: string;
  nextOffset: (topic: string, partition: number) => { toNumber: () => number };
  uncommittedOffsets: () => Commit;
  commitOffsets: (this: OffsetManager, commit?: Commit) => Promise<void>;
  setDefaultOffset: (this: OffsetManager, place: { topic: string; partition: number }) => Promise<void>;
}
const offsetManager = prototypeOf<OffsetManager>('consumer/offsetManager');
const { commitOffsets, setDefaultOffset } = offsetManager;

// An offset out of range is reset with only a line in the log, which would hide the loss.
offsetManager.setDefaultOffset = async function ({ topic, partition }) {
  const offset = this.nextOffset(topic, partition).toNumber();
  await groupHooks.get(this.groupId)?.beforeReset({ topic, partition, offset });
  return setDefaultOffset.call(this, { topic, partition });
};

// The commits that kafkajs makes by itself would erase a partition's metadata.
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

interface ConsumerGroup {
  groupId: string;
  fetch: (this: ConsumerGroup, broker: number) => Promise<KafkaJs.Batch[]>;
  heartbeat: (this: ConsumerGroup, options: { interval: number }) => Promise<void>;
  joinAndSync: (this: ConsumerGroup) => Promise<void>;
}
const consumerGroup = prototypeOf<ConsumerGroup>('consumer/consumerGroup');
const { fetch, heartbeat, joinAndSync } = consumerGroup;

// It fetches again at once, so a trickle of records would cost a whole round of requests each.
consumerGroup.fetch = function (broker) {
  const now = (): Promise<KafkaJs.Batch[]> => fetch.call(this, broker);
  return groupHooks.get(this.groupId)?.fetch(broker, now) ?? now();
};

// It offers a heartbeat for each partition of each fetch, and has no way to insist on one.
consumerGroup.heartbeat = function ({ interval }) {
  return heartbeat.call(this, { interval: groupHooks.get(this.groupId)?.heartbeatGapMs() ?? interval });
};

// After a rejoin that failed halfway it goes on with its old partitions, and commits to the old coordinator.
// An error that is not to be retried ends the consumer instead.
consumerGroup.joinAndSync = function () {
  return joinAndSync.call(this).catch((error: Error) => {
    throw Object.assign(error, { retriable: false });
  });
};

interface Runner {
  running: boolean;
  fetchManager: { stop: () => Promise<void> };
  fetch: (this: Runner, broker: number) => Promise<KafkaJs.Batch[]>;
}
const runner = prototypeOf<Runner>('consumer/runner');
const { fetch: fetchIfRunning } = runner;

// A stop misses the fetchers that a change of brokers is about to start. They would then loop without
// ever yielding, and the whole process would hang.
runner.fetch = function (broker) {
  if (!this.running) void this.fetchManager.stop();
  return fetchIfRunning.call(this, broker);
};
