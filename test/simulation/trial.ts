/** One seed: the same traffic goes to one undisturbed instance, and then to several that suffer faults. */
import { inVirtualTime, wait } from './world/clock.js';
import { randomUUID } from 'node:crypto';
import { SourceReplay } from '../../src/engine/replay/replay.js';
import { InMemoryBlindata } from '../../src/sinks/blindata/client/in-memory.js';
import { differences } from '../faults/contents.js';
import { randomFor } from '../faults/random.js';
import { countCalls, planFaults } from './faults.js';
import { annotate, brokenPromises, contentsOf, lostWork } from './oracle.js';
import { Site } from './site.js';
import { STREAM, trafficOf } from './traffic.js';

const STEADY = { latencyMs: { Kafka: 0, Redis: 0, Blindata: 0 }, fetchDelayMs: 500, fetchRecords: 1000 };

const LINEAGE_WRITE = /^(create|replace|remove) (entities|routines|flows)$|^uploadFlows$/;

function paceOf(random) {
  return {
    latencyMs: {
      Kafka: random.pick([2, 20, 100]),
      Redis: random.pick([1, 10]),
      Blindata: random.pick([5, 50, 300]),
    },
    fetchDelayMs: random.pick([100, 400, 1000]),
    fetchRecords: random.pick([4, 20, 1000]),
  };
}

const play = (site, records) =>
  Promise.all(records.map((record) => wait(record.afterMs).then(() => site.send(record))));

async function reconcile({ operator }) {
  for (const { name } of operator.liveDefinitions)
    await operator.append(
      { definition: name, dryRun: false },
      { type: 'open', run: randomUUID(), kind: 'reconcile' },
    );
}

/** After the last round, some seeds do one of these. None may change the outcome. */
const ENDINGS = {
  'the same events again': {
    writesNothing: true,
    begin: (site, rounds) =>
      play(
        site,
        rounds.at(-1).filter(({ topic }) => topic === STREAM),
      ),
  },
  'a reconcile': { writesNothing: true, begin: reconcile },
  'a replay into an empty tenant': {
    begin(site) {
      site.world.tenant = new InMemoryBlindata();
      return reconcile(site);
    },
  },
  'a replay of the source': {
    async begin(site) {
      const { operator } = site;
      const task = { signal: new AbortController().signal, log: site.logOf('operator') };
      for (const definition of operator.liveDefinitions)
        await new SourceReplay(operator, definition, task, () => undefined).start();
    },
  },
};

class Failure extends Error {}

function demand(when, problems) {
  if (problems.length > 0) throw new Failure([`${when}:`, ...problems].join('\n  '));
}

/** Gives the site's contents. Until its ending, a site must have been right without a reconcile. */
async function inspect(site, when, mayReconcile = false) {
  const { problems, reports } = await brokenPromises(site);
  if (!mayReconcile && reports.some(({ kind }) => kind === 'reconcile')) problems.push('a reconcile has run');
  demand(when, problems);
  return contentsOf(site);
}

async function runUndisturbed(site, rounds) {
  site.start();
  const outcomes = [];
  for (const [index, records] of rounds.entries()) {
    const counted = countCalls(site.world);
    await play(site, records);
    await site.settle();
    outcomes.push({
      calls: counted(),
      contents: await inspect(site, `undisturbed, after round ${index + 1}`),
    });
  }
  return outcomes;
}

async function runDisturbed(site, rounds, expected, random, struck) {
  const { world } = site;
  const underFaults = async (calls, work) => {
    const endFaults = planFaults(site, calls, random);
    await work();
    await site.settle();
    struck.push(...(await endFaults()));
    await site.settle();
  };
  for (let count = random.pick([2, 2, 3]); count > 0; count -= 1) site.start();
  let annotated = [];
  for (const [index, records] of rounds.entries()) {
    const { calls, contents } = expected[index];
    const when = `after round ${index + 1}`;
    world.trace('TRIAL', `round ${index + 1}`);
    await underFaults(calls, () => play(site, records));
    demand(when, [...differences(contents, await inspect(site, when)), ...lostWork(world.tenant, annotated)]);
    if (index === 0) annotated = annotate(world.tenant, random);
  }

  if (random.chance(0.7)) return;
  const [name, { begin, writesNothing }] = random.pick(Object.entries(ENDINGS));
  const { calls, contents } = expected.at(-1);
  const when = `after ${name}`;
  world.trace('TRIAL', name);
  const written = [];
  world.observers.add(({ moment, call }) => {
    if (moment === 'after' && LINEAGE_WRITE.test(call.name))
      written.push(`needless write: ${call.name} ${call.detail}`);
  });
  await underFaults(calls, () => begin(site, rounds));
  demand(when, [
    ...differences(contents, await inspect(site, when, true)),
    ...(writesNothing ? written : []),
  ]);
}

/** Neighbouring seeds differ only in their faults and timing, and so can share one undisturbed run. */
const SEEDS_PER_TRAFFIC = 5;
let undisturbed;

/** Gives the `failure` if there is one, the `trace` of the last site that ran, and the faults that `struck`. */
export async function trial(seed) {
  const traffic = Math.ceil(seed / SEEDS_PER_TRAFFIC);
  const { setup, rounds } = trafficOf(traffic);
  const random = randomFor(seed, 'faults');
  const struck = [];
  let site;
  const onSite = (label, pace, run) =>
    inVirtualTime(label, async () => {
      site = await Site.open(setup, pace);
      return run().finally(() => site.close());
    });
  let failure;
  try {
    if (undisturbed?.traffic !== traffic)
      undisturbed = {
        traffic,
        expected: await onSite(`traffic ${traffic}`, STEADY, () => runUndisturbed(site, rounds)),
      };
    const { expected } = undisturbed;
    await onSite(`seed ${seed}`, paceOf(random), () => runDisturbed(site, rounds, expected, random, struck));
  } catch (error) {
    failure = error instanceof Failure ? error.message : error.stack;
  }
  return { failure, trace: site?.world.lines ?? [], struck };
}
