import { sleep } from '../../src/runtime/waiting.js';
import { duringWrite, STEADY_WRITES } from './strike.js';
import { SESSION_TIMEOUT_MS } from './trial.js';
import { waitFor } from './waiting.js';

/** From one write on, no call is answered until the session timeout is well past. */
export function slow(scene) {
  const { gate, random } = scene;
  return duringWrite(scene, () => {
    const over = sleep(SESSION_TIMEOUT_MS + random.between(500, 1500));
    gate.intercept((call) => over.then(call.perform));
    return over.then(gate.open);
  });
}

const SPOILED_PER_ROUTE = 3;

/** Spoils a few calls to every route, in each way by turns. It lasts for the round, so removals get their share. */
async function spoil({ gate, random }, ways, applies = () => true) {
  const [turns, spoiled] = [random.shuffle(ways), []];
  gate.intercept((call) => {
    const isSpent = spoiled.filter((label) => label === call.label).length === SPOILED_PER_ROUTE;
    if (isSpent || !applies(call) || random.chance(0.3)) return call.perform();
    return turns[spoiled.push(call.label) % turns.length](call);
  });
  await waitFor('each kind of write to be spoiled', () =>
    STEADY_WRITES.every((label) => spoiled.includes(label)),
  );
  return `at least ${spoiled.length} calls to ${new Set(spoiled).size} routes were spoiled`;
}

export const errors = (scene) =>
  spoil(scene, [
    () => ({ status: 429, headers: { 'retry-after': scene.random.pick(['0', '0', '1']) } }),
    () => ({ status: 500 }),
    () => ({ status: 503 }),
    (call) => call.perform().then(() => ({ status: 504 })),
  ]);

export const droppedReplies = (scene) =>
  spoil(scene, [(call) => call.perform().then(() => undefined)], ({ label }) => !label.startsWith('GET'));
