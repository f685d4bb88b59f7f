/** A test for each patch of kafkajs, named after its file. */
import { execFileSync } from 'node:child_process';
import { setImmediate } from 'node:timers/promises';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { internal } from '../../../src/clients/kafka/kafkajs.js';
import { groupHooks } from '../../../src/clients/kafka/protocol/group-hooks.js';
import { assertPatchedVersion } from '../../../src/clients/kafka/protocol/internals.js';
import { ROOT } from '../../support/cli.js';

const Decoder = internal('protocol/decoder');
const Batch = internal('consumer/batch');
const { RecordBatch } = internal('protocol/recordBatch/v0');
const Record = internal('protocol/recordBatch/record/v0');
const Encoder = internal('protocol/encoder');
const { createErrorFromCode } = internal('protocol/error');
const nothing = () => {};
const logger = { namespace: () => logger, debug: nothing, info: nothing, warn: nothing, error: nothing };

/** An instance of a kafkajs class with only the members that a test gives it. */
const partial = (path, members) => Object.assign(Object.create(internal(path).prototype), members);

function hook(hooks) {
  groupHooks.set('group', hooks);
  onTestFinished(() => groupHooks.delete('group'));
}

function offsetManager(offsetCommit) {
  const OffsetManager = internal('consumer/offsetManager');
  const manager = new OffsetManager({
    cluster: { committedOffsets: () => ({ topic: { 0: '3' } }), defaultOffset: () => -2 },
    coordinator: { isConnected: () => true, offsetCommit },
    memberAssignment: { topic: [0] },
    topicConfigurations: { topic: {} },
    instrumentationEmitter: { emit: nothing },
    groupId: 'group',
  });
  manager.resolveOffset({ topic: 'topic', partition: 0, offset: '6' });
  return manager;
}

function consumerGroup(options) {
  const ConsumerGroup = internal('consumer/consumerGroup');
  return new ConsumerGroup({
    groupId: 'group',
    logger,
    instrumentationEmitter: { emit: nothing },
    retry: { retries: 0 },
    ...options,
  });
}

async function fetched(...batches) {
  const encoded = await Promise.all(batches.map(async (batch) => (await RecordBatch(batch)).buffer));
  const size = Buffer.alloc(4);
  size.writeInt32BE(Buffer.concat(encoded).length);
  const messages = await internal('protocol/requests/fetch/v4/decodeMessages')(
    new Decoder(Buffer.concat([size, ...encoded])),
  );
  return new Batch('topic', '0', { partition: 0, highWatermark: '1000000', messages });
}

test('another version of kafkajs is refused', () => {
  expect(() => assertPatchedVersion('2.3.0')).toThrow('patches kafkajs 2.2.4, but 2.3.0 is installed');
});

describe('patches', () => {
  test('idle-timer: a connection with no pending request sets no timer', () => {
    const queue = new (internal('network/requestQueue'))({ logger });
    onTestFinished(() => queue.destroy());
    queue.checkPendingRequests();
    expect(queue.throttleCheckTimeoutId).toBeNull();
  });

  test('offset-reset: an offset is not reset until its loss has been reported', async () => {
    const offsetCommit = vi.fn();
    const beforeReset = vi.fn().mockRejectedValueOnce(new Error('Not reported'));
    hook({ beforeReset });
    const reset = () => offsetManager(offsetCommit).setDefaultOffset({ topic: 'topic', partition: 0 });
    await expect(reset()).rejects.toThrow('Not reported');
    expect(offsetCommit).not.toHaveBeenCalled();
    await reset();
    expect(beforeReset).toHaveBeenLastCalledWith({ topic: 'topic', partition: 0, offset: 7 });
    expect(offsetCommit).toHaveBeenCalledOnce();
  });

  test("commit-metadata: an automatic commit keeps the partition's metadata", async () => {
    const offsetCommit = vi.fn();
    hook({ metadataOf: (topic, partition) => `of ${topic} ${partition}` });
    await offsetManager(offsetCommit).commitOffsets();
    expect(offsetCommit.mock.calls[0][0].topics).toMatchObject([
      { partitions: [{ offset: '7', metadata: 'of topic 0' }] },
    ]);
  });

  test('forced-heartbeat: a member can send a heartbeat right after another', async () => {
    const coordinator = { heartbeat: vi.fn() };
    const group = Object.assign(consumerGroup(), { coordinator, memberId: 'me', lastRequest: Date.now() });
    hook({ heartbeatGapMs: () => 0 });
    await group.heartbeat({ interval: 3_600_000 });
    expect(coordinator.heartbeat).toHaveBeenCalledOnce();
  });

  test('failed-rejoin: the error ends the consumer', async () => {
    const group = consumerGroup();
    group.retrier = () => Promise.reject(Object.assign(new Error('Connection lost'), { retriable: true }));
    await expect(group.joinAndSync()).rejects.toMatchObject({ message: 'Connection lost', retriable: false });
  });

  test('denied-topics: the error names the ACL', async () => {
    const connection = new (internal('network/connection'))({ logger, host: 'broker.invalid', port: 9092 });
    connection.failIfNotConnected = nothing;
    connection.isAuthenticated = () => true;
    connection.requestQueue.push = ({ entry }) => entry.resolve({ entry });
    const request = { apiName: 'Produce', apiKey: 0, apiVersion: 7, encode: async () => new Encoder() };
    const response = {
      decode: () => ({ topics: [{ topicName: 'facts', partitions: [{ errorCode: 29 }] }] }),
      parse: () => Promise.reject(createErrorFromCode(29)),
    };
    await expect(connection.send({ request, response })).rejects.toThrow('not allow Write on topic facts');
  });

  test("topic-refusals: the error has the broker's reason", async () => {
    const topicErrors = [{ topic: 't', errorCode: 44, errorMessage: 'The factor must be 3' }];
    const { parse } = internal('protocol/requests/createTopics/v3/response');
    const { errors } = await parse({ topicErrors }).catch((error) => error);
    expect(errors).toMatchObject([
      { type: 'POLICY_VIOLATION', message: expect.stringContaining('must be 3') },
    ]);
  });

  test('denied-groups: the error names the ACL, also in the search for a coordinator', async () => {
    const lookupRequest = () => {
      throw createErrorFromCode(30);
    };
    const broker = partial('broker', { lookupRequest });
    const brokerPool = { withBroker: async () => null, findConnectedBroker: async () => broker };
    const call = { groupId: 'merge' };
    await expect(broker.heartbeat(call)).rejects.toThrow('not allow Read on group merge');
    await expect(partial('cluster', { brokerPool }).findGroupCoordinatorMetadata(call)).rejects.toThrow(
      'not allow Read on group merge',
    );
  });

  test('codecs: a batch in snappy is read', async () => {
    const { lookupCodec, Types } = internal('protocol/message/compression');
    expect(String(await lookupCodec(Types.Snappy).decompress(Buffer.from('\x02\x04ok')))).toBe('ok');
  });

  test('debug-variables: the environment cannot make kafkajs print its buffers', () => {
    const script = `const { internal } = await import('./dist/clients/kafka/kafkajs.js');
      console.log(JSON.stringify([internal('env')(), process.env.KAFKAJS_LOG_LEVEL]))`;
    const env = {
      KAFKAJS_LOG_LEVEL: 'debug',
      KAFKAJS_DEBUG_PROTOCOL_BUFFERS: '1',
      KAFKAJS_DEBUG_EXTENDED_PROTOCOL_BUFFERS: '1',
    };
    const printed = execFileSync(process.execPath, ['--input-type=module', '-e', script], { cwd: ROOT, env });
    expect(JSON.parse(String(printed))).toEqual([{}, null]);
  });

  test('stop-fetchers: a consumer that is stopped as the brokers change leaves its group, and does not spin', async () => {
    let [brokers, looks] = [[1, 2], 0];
    const answer = new Map();
    const consumerGroup = {
      connect: nothing,
      joinAndSync: nothing,
      heartbeat: nothing,
      leave: vi.fn(),
      fetch: (broker) => new Promise((resolve) => answer.set(broker, () => resolve([]))),
      getNodeIds() {
        // A loop that never yields would keep the test from failing, too.
        if ((looks += 1) > 100) throw Object.assign(new Error('It spins'), { retriable: false });
        return brokers;
      },
    };
    const onCrash = vi.fn();
    const runner = new (internal('consumer/runner'))({
      logger,
      consumerGroup,
      instrumentationEmitter: { emit: nothing },
      onCrash,
    });
    await runner.start();

    // The first fetcher notices the change, and the second is waited for when the stop comes.
    brokers = [1, 2, 3];
    answer.get(1)();
    await setImmediate();
    const stopped = runner.stop();
    answer.get(2)();
    await stopped;

    expect(onCrash).not.toHaveBeenCalled();
    expect(consumerGroup.leave).toHaveBeenCalledOnce();
  });

  test('decode-fetch: a batch of 150,000 records is decoded', async () => {
    const records = Array.from({ length: 150_000 }, (_, offsetDelta) => Record({ offsetDelta, value: 'x' }));
    expect((await fetched({ records, lastOffsetDelta: records.length - 1 })).messages).toHaveLength(150_000);
  });

  test('decode-fetch: a batch that compaction has emptied moves the position, and shows no record', async () => {
    const batch = await fetched({ records: [], lastOffsetDelta: 41 });
    expect([batch.messages, batch.isEmptyDueToFiltering(), batch.lastOffset()]).toEqual([[], true, '41']);
  });

  test('aborted-transactions: aborted records stay hidden where transactions overlap', () => {
    const record = (offset, producerId, marker?) => ({
      offset: String(offset),
      key: Buffer.from([0, 0, 0, marker ?? 0]),
      isControlRecord: marker !== undefined,
      batchContext: { producerId, inTransaction: true },
    });
    const messages = [
      record(0, 'a'),
      record(1, 'b'),
      record(2, 'b', 0),
      record(3, 'a'),
      record(4, 'a', 0),
      record(5, 'a'),
      record(6, 'a', 1),
    ];
    const abortedTransactions = [
      { producerId: 'b', firstOffset: '1' },
      { producerId: 'a', firstOffset: '0' },
    ];
    expect(
      new Batch('topic', '0', { messages, abortedTransactions }).messages.map(({ offset }) => offset),
    ).toEqual(['5']);
  });
});

describe('speed patches', () => {
  test('checksum: kafkajs uses the native function', () => {
    expect(String(internal('protocol/recordBatch/crc32C'))).toContain('[native code]');
  });

  test('group-by-partition: the partitioner is asked only about a message with no partition', () => {
    const partitioner = vi.fn(() => 1);
    const messages = [{ partition: 0 }, { value: 'any' }, { partition: 1 }];
    expect(
      internal('producer/groupMessagesPerPartition')({ partitionMetadata: [{}, {}], messages, partitioner }),
    ).toEqual({ 0: [messages[0]], 1: [messages[1], messages[2]] });
    expect(partitioner).toHaveBeenCalledOnce();
  });

  test("produce-request: records do not pass through kafkajs's encoder, and give the same bytes", async () => {
    const now = vi.spyOn(Date, 'now').mockReturnValue(1000);
    const writeVarInt = vi.spyOn(Encoder.prototype, 'writeVarInt');
    onTestFinished(() => [now, writeVarInt].forEach((spy) => spy.mockRestore()));
    const encode = async (message) => {
      const topicData = [{ topic: 'facts', partitions: [{ partition: 2, messages: [message] }] }];
      const request = internal('protocol/requests/produce/v7/request')({ acks: -1, timeout: 9, topicData });
      return (await request.encode()).buffer;
    };
    const packed = await encode({ key: 'k', value: 'v' });
    expect(writeVarInt).not.toHaveBeenCalled();
    // A message that has its own timestamp is left to kafkajs.
    expect(packed).toEqual(await encode({ key: 'k', value: 'v', timestamp: 1000 }));
  });

  test('request-header: the body is not copied into a buffer larger than the request', async () => {
    const body = new Encoder().writeBuffer(Buffer.alloc(100_000, 'x'));
    const request = { apiKey: 1, apiVersion: 2, encode: async () => body };
    const { buffer } = await internal('protocol/request')({ correlationId: 3, clientId: 'c', request });
    expect(buffer.toString('hex', 0, 16)).toBe('000186ab000100020000000300016378');
    expect(buffer.buffer.byteLength).toBe(100_015);
  });

  test('paced-fetch: a fetch goes through the member', async () => {
    hook({ fetch: async (broker) => [`from ${broker}`] });
    expect(await consumerGroup().fetch(1)).toEqual(['from 1']);
  });
});
