/** Ways to land a fault on work in flight, and to see that it did. */
import { waitFor } from './waiting.js';

async function arrival(what, listen) {
  let outcome;
  listen((act) => (outcome = { done: act() }).done.catch(() => undefined));
  return (await waitFor(what, () => outcome, 20)).done;
}

/** The stream brings each of these again and again. */
export const STEADY_WRITES = [
  'POST physicalentities',
  'PUT physicalentities',
  'POST upload/dataflows',
  'DELETE dataflows',
  'POST upload/quality-results',
];
/** Only the round's snapshot brings this, so it must be awaited from the round's start. */
const REMOVAL = 'DELETE physicalentities';

/** Holds a write to Blindata while `act` runs. Unless `act` performs it, it is performed afterwards. */
export function duringWrite({ site, gate, random }, act, label = random.pick(STEADY_WRITES)) {
  let toPass = random.between(0, label === REMOVAL ? 1 : 2);
  return arrival(label, (strike) =>
    gate.intercept(async (call) => {
      const instance = site.running().find(({ name }) => name === call.caller);
      if (call.label !== label || !instance || toPass-- > 0) return call.perform();
      gate.open();
      let reply;
      const perform = () => (reply ??= call.perform());
      await strike(async () => {
        await act(instance, perform);
        return `${instance.name} was in ${call.label}`;
      });
      return perform();
    }),
  );
}

/** Starts `act` as merge turns to its cache: before it folds a batch, or between its two writes. */
export function duringMerge({ site, cache, random }, act) {
  let toPass = random.between(0, 12);
  return arrival('a batch in merge', (strike) =>
    cache.on('merging', (name) => {
      const instance = site.running().find((one) => one.name === name);
      if (!instance || toPass-- > 0) return;
      cache.removeAllListeners();
      strike(async () => {
        await act(instance, async () => {});
        return `${name} was merging`;
      });
    }),
  );
}

export const inMidBatch = (scene, act) => (scene.random.chance(0.25) ? duringMerge : duringWrite)(scene, act);

/** Only for a fault that does nothing else first. */
export const inMidBatchOrRemoval = (scene, act) =>
  scene.random.chance(0.25) ? duringWrite(scene, act, REMOVAL) : inMidBatch(scene, act);

/** Gives a function that waits for a consumer to log these words from now on, within a batch. */
export function watchLogs({ instances }) {
  const from = new Map(instances.map((instance) => [instance, instance.log().length]));
  const lines = () =>
    instances.flatMap((one) =>
      one
        .log()
        .slice(from.get(one) ?? 0)
        .split('\n'),
    );
  return (words) =>
    waitFor(`a batch to log "${words}"`, () =>
      lines().some((line) => line.includes(words) && line.includes('"partition":')),
    );
}
