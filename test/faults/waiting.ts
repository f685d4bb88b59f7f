import { messageOf } from '../../src/runtime/errors.js';
import { sleep } from '../../src/runtime/waiting.js';
import { task } from '../support/catalog.js';

/** Only a hang takes this long. No check depends on speed. */
const PATIENCE_MS = 120_000;

/** Gives the condition's first truthy value. One that throws is asked again, as Kafka may be down. */
export async function waitFor(what, condition, intervalMs = 100) {
  const deadline = Date.now() + PATIENCE_MS;
  for (let failure = ''; ; await sleep(intervalMs)) {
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
