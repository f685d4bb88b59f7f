import { onTestFinished } from 'vitest';
import { messageOf } from '../../src/runtime/errors.js';
import { sleep } from '../../src/runtime/waiting.js';
import { task } from '../support/catalog.js';

/** Only a hang takes this long. No check depends on speed. */
const PATIENCE_MS = 240_000;

let trial = { isOver: false };

/** So that what a failed seed has left waiting cannot act during the next. */
export function endWaitsWithTest() {
  const current = (trial = { isOver: false });
  onTestFinished(() => {
    current.isOver = true;
    trial = { isOver: false };
  });
}

/** Gives the condition's first truthy value. One that throws is asked again, as Kafka may be down. */
export async function waitFor(what, condition, intervalMs = 100) {
  const [deadline, own] = [Date.now() + PATIENCE_MS, trial];
  for (let failure = ''; ; await sleep(intervalMs)) {
    if (own.isOver) throw new Error(`The seed ended during the wait for ${what}`);
    try {
      const value = await condition();
      if (value) return value;
    } catch (error) {
      failure = ` (${messageOf(error)})`;
    }
    if (Date.now() > deadline) throw new Error(`Waited in vain for ${what}${failure}`);
  }
}

/** Repeats a call to Kafka until it succeeds. */
export const insist = async (what, call) => (await waitFor(what, async () => [await call()], 250))[0];

export const patientTask = () => ({ ...task, signal: AbortSignal.timeout(PATIENCE_MS) });
