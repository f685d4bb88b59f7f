import { expect, test, vi } from 'vitest';
import { GroupMember } from '../../../src/clients/kafka/consumer.js';
import { internal } from '../../../src/clients/kafka/kafkajs.js';
import { Outage } from '../../../src/runtime/errors.js';
import { task } from '../../support/catalog.js';

/** A client whose consumer is handed one batch, and cannot commit it. `onEnd` hears that the handler has ended. */
function clientThatLosesItsCommit(onEnd) {
  const payload = {
    batch: { topic: 'changes', partition: 0, messages: [], lastOffset: () => '0' },
    heartbeat: async () => {},
    resolveOffset: () => {},
    uncommittedOffsets: () => ({}),
    commitOffsetsIfNecessary: () => Promise.reject(new Error('The coordinator is not aware of this member')),
  };
  const succeed = async () => {};
  const consumer = { events: {}, on: () => {}, connect: succeed, subscribe: succeed, disconnect: succeed };
  return { consumer: () => ({ ...consumer, run: ({ eachBatch }) => eachBatch(payload).catch(onEnd) }) };
}

test('the recheck of an overtaken batch outlasts an outage of Kafka', async () => {
  const stop = new AbortController();
  const attempts = [];
  const subscription = {
    group: 'sink',
    topics: ['changes'],
    handle: async () => {},
    async onOvertaken() {
      attempts.push(attempts.length < 2 ? 'failed' : 'asked');
      if (attempts.at(-1) === 'failed') throw new Outage('Cannot write to the topic facts');
    },
  };
  const client = clientThatLosesItsCommit(() => stop.abort());
  await new GroupMember(client, {}, { sessionTimeout: 1000 }, subscription, task.log).run(stop.signal);
  expect(attempts).toEqual(['failed', 'failed', 'asked']);
});

test('a failed commit of a new pass goes to kafkajs, which alone can find the new coordinator', async () => {
  const stop = new AbortController();
  const handle = vi.fn((batch) => batch.pass());
  const admin = { metadataOf: async () => undefined };
  const client = clientThatLosesItsCommit(() => stop.abort());
  const subscription = { group: 'normalize', topics: ['events'], handle };
  await new GroupMember(client, admin, { sessionTimeout: 1000 }, subscription, task.log).run(stop.signal);
  expect(handle).toHaveBeenCalledOnce();
});

test('a member whose rejoin fails halfway ends, and fetches nothing for its old partitions', async () => {
  const failure = (type) => Object.assign(new Error(type), { type, retriable: true });
  const consumerGroup = Object.assign(Object.create(internal('consumer/consumerGroup').prototype), {
    retrier: () => Promise.reject(failure('GROUP_LOAD_IN_PROGRESS')),
  });
  const logger = { namespace: () => logger, debug() {}, info() {}, warn() {} };
  const start = vi.fn(() => Promise.reject(failure('NOT_COORDINATOR_FOR_GROUP')));
  await new Promise((onCrash) => {
    const options = { logger, consumerGroup, instrumentationEmitter: { emit() {} }, onCrash };
    const runner = new (internal('consumer/runner'))({
      ...options,
      retry: { retries: 3, initialRetryTime: 1 },
    });
    Object.assign(runner, { running: true, fetchManager: { start } }).scheduleFetchManager();
  });
  expect(start).toHaveBeenCalledOnce();
});
