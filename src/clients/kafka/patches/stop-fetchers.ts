/**
 * Stopping a consumer misses the fetchers that a change of brokers is about to start. Those fetchers then loop
 * without yielding to the event loop, and the process hangs.
 */
import { prototypeOf } from '../protocol/internals.js';

interface Runner {
  running: boolean;
  fetchManager: { stop: () => Promise<void> };
  fetch: (this: Runner, broker: number) => Promise<unknown>;
}

const runner = prototypeOf<Runner>('consumer/runner');
const { fetch } = runner;

runner.fetch = function (broker) {
  if (!this.running) void this.fetchManager.stop();
  return fetch.call(this, broker);
};
