/** What goes wrong. A fault strikes at one call of one instance, just before or just after that call has its effect. */
import { SESSION_TIMEOUT_MS } from './world/broker.js';
import { wait } from './world/clock.js';

/** Each resolves once it is over. `lose` makes the call fail, though its effect stays if it has had one. */
const FAULTS = {
  async crash({ site, host, random }) {
    host.kill();
    site.instances.find((one) => one.host === host)?.stop();
    await wait(random.between(0, 2 * SESSION_TIMEOUT_MS));
    site.start();
  },
  /** If the pause outlasts the session, the others take over, and the instance then writes late. */
  async pause({ host, random }) {
    host.pause();
    await wait(random.between(SESSION_TIMEOUT_MS / 2, 4 * SESSION_TIMEOUT_MS));
    host.world.trace('FAULT', `${host.name} resumes`);
    host.resume();
  },
  /** The instance dies, and the record that it was writing arrives once others have taken over. Nobody asks for a recheck. */
  async 'late record'({ site, host, call, effect, random }) {
    await FAULTS.crash({ site, host, random });
    await wait(random.between(SESSION_TIMEOUT_MS, 3 * SESSION_TIMEOUT_MS));
    site.world.trace('FAULT', `late from ${host.name}: ${call.name} ${call.detail}`, call.records);
    effect();
  },
  async restart({ site, host }) {
    site.start();
    await site.instances.find((one) => one.host === host)?.stop();
  },
  rebalance({ site }) {
    for (const group of site.world.broker.groups.values()) group.rebalance();
  },
  'lost call': ({ lose }) => lose(),
  async outage({ site, call, random }) {
    const { servicesDown } = site.world;
    servicesDown.add(call.service);
    await wait(random.between(100, 2500));
    servicesDown.delete(call.service);
  },
  'emptied cache': ({ site }) => site.world.redis.empty(),
  async 'cache failover'({ site, random }) {
    const failOver = site.world.redis.replicate();
    await wait(random.between(0, 2000));
    site.world.trace('FAULT', 'Redis fails over');
    failOver();
  },
  compaction: ({ site, random }) => site.world.broker.compact(random.chance(0.5)),
};

/**
 * A round has one kind of fault that ends a process's work, because a late write to Blindata whose instance ends
 * before it can ask for a recheck is known to stay until the next reconcile. It has at most two, because a
 * record on which three processes die is set aside.
 */
const OF_PROCESSES = [
  ['crash'],
  ['late record'],
  ['late record', 'late record'],
  ['crash', 'crash'],
  ['crash', 'restart'],
  ['pause'],
  ['pause'],
  ['pause', 'pause'],
];
const OTHERS = Object.keys(FAULTS).filter((name) => !OF_PROCESSES.flat().includes(name));

/** The topics that take a late record with no recheck. `catalog` is the one whose keys are made for it. */
const LATE_WRITES = ['catalog', 'catalog', 'catalog', 'facts', 'runs', 'checkpoints'].map(
  (topic) => `write t.${topic}`,
);

/** Counts the calls of each name in the world, until the function that it gives is called for the counts. */
export function countCalls(world) {
  const counts = new Map();
  const observe = ({ moment, call }) => {
    if (moment === 'after') return;
    const { count = 0 } = counts.get(call.name) ?? {};
    counts.set(call.name, { name: call.name, count: count + 1, isWrite: call.detail !== undefined });
  };
  world.observers.add(observe);
  return () => {
    world.observers.delete(observe);
    return [...counts.values()];
  };
}

/**
 * Plans the faults of one round. They aim at the `calls` that the undisturbed run made, with the same chance for each
 * name, so that a rare call is struck as often as a frequent one, and a new stage needs no change here.
 * Gives a function that calls off the faults that have not struck, and resolves with those that have, once they are over.
 */
export function planFaults(site, calls, random) {
  const { world } = site;
  const writes = calls.filter(({ isWrite }) => isWrite);
  const others = Array.from({ length: random.between(1, 5) }, () => random.pick(OTHERS));
  const struck = [];
  const observers = [...random.pick(OF_PROCESSES), ...others].map((fault) => {
    const late = fault === 'late record' && random.pick(LATE_WRITES);
    const { name, count } = late
      ? (writes.find((one) => one.name === late) ?? { name: late, count: 1 })
      : random.pick(random.chance(0.8) ? writes : calls);
    const planned = random.pick(['before', 'after']);
    let left = random.between(1, Math.ceil(count * 0.7));
    const observe = ({ moment, call, host, effect }) => {
      if (call.name !== name || moment !== planned || (left -= 1) > 0) return false;
      world.observers.delete(observe);
      world.trace('FAULT', `${fault} at ${host.name}, ${moment} ${name} ${call.detail ?? ''}`);
      let isLost = false;
      const over = FAULTS[fault]({ site, host, call, effect, random, lose: () => (isLost = true) });
      struck.push(Promise.resolve(over).then(() => fault));
      return isLost;
    };
    world.observers.add(observe);
    return observe;
  });
  return () => {
    for (const observe of observers) world.observers.delete(observe);
    return Promise.all(struck);
  };
}
