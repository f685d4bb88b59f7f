import { setImmediate } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { internal } from '../../../src/clients/kafka/kafkajs.js';

const Runner = internal('consumer/runner');
const nothing = () => {};
const logger = { namespace: () => logger, debug: nothing, info: nothing, warn: nothing, error: nothing };

test('a consumer that is stopped as the brokers change leaves its group, and does not spin', async () => {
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
  const runner = new Runner({ logger, consumerGroup, instrumentationEmitter: { emit: nothing }, onCrash });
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
