import { performance } from 'node:perf_hooks';
import { afterEach, expect, test, vi } from 'vitest';
import { BUSY_FLUSH_INTERVAL_MS, FLUSH_INTERVAL_MS, paced } from '../../../src/clients/kafka/pace.js';

const clock = vi.hoisted(() => ({ now: 0 }));
vi.mock('../../../src/runtime/waiting.js', () => ({ sleep: async (ms) => void (clock.now += ms) }));
afterEach(() => vi.restoreAllMocks());

const batch = (records, lag) => ({ isEmpty: () => records === 0, offsetLag: () => String(lag) });

test.each([
  ['has caught up', [batch(5, 0), batch(0, 0)], 0.1, FLUSH_INTERVAL_MS],
  ['has caught up in a busy process', [batch(5, 0)], 1, BUSY_FLUSH_INTERVAL_MS],
  ['lags on one partition', [batch(5, 0), batch(5, 1)], 1, 0],
  ['was idle', [batch(0, 0)], 1, 0],
])('a member that %s waits for its next fetch as long as it should', async (_, batches, utilization, ms) => {
  vi.spyOn(performance, 'now').mockImplementation(() => clock.now);
  vi.spyOn(performance, 'eventLoopUtilization').mockReturnValue({ idle: 0, active: 0, utilization });
  const [fetch, startedAt] = [paced(), clock.now];
  await fetch(1, async () => batches);
  await fetch(2, async () => []);
  expect(clock.now).toBe(startedAt);
  await fetch(1, async () => []);
  expect(clock.now - startedAt).toBe(ms);
});

test('a stage can choose a longer interval for a busy process', async () => {
  vi.spyOn(performance, 'now').mockImplementation(() => clock.now);
  vi.spyOn(performance, 'eventLoopUtilization').mockReturnValue({ idle: 0, active: 0, utilization: 1 });
  const [fetch, startedAt] = [paced(() => 4000), clock.now];
  await fetch(1, async () => [batch(5, 0)]);
  await fetch(1, async () => []);
  expect(clock.now - startedAt).toBe(4000);
});
