import { setTimeout as sleep } from 'node:timers/promises';

const POLL_MS = 200;

/** Whether `condition` came true in time. */
export async function waitUntil(condition, timeoutMs) {
  const deadline = performance.now() + timeoutMs;
  while (performance.now() < deadline) {
    await sleep(POLL_MS);
    if (await condition()) return true;
  }
  return false;
}
