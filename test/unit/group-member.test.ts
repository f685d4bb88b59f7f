import { expect, test } from 'vitest';
import { GroupMember } from '../../src/kafka/consumer.js';
import { Outage } from '../../src/runtime/errors.js';
import { task } from '../support/catalog.js';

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
