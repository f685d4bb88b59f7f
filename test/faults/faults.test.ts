import { mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { collect } from '../../src/sinks/blindata/client/blindata.js';
import { runEvent, table } from '../support/events.js';
import { droppedReplies, errors, slow } from './blindata-faults.js';
import { poisonObject, wrongClock } from './data-faults.js';
import { joinAndLeave, kill, pause, registryDown } from './instance-faults.js';
import { randomFor } from './random.js';
import {
  brokerRestart,
  compaction,
  leaderMove,
  redisDown,
  redisEmptied,
  redisResharded,
} from './server-faults.js';
import { startServers } from './servers.js';
import { REJECTED_KEY } from './traffic.js';
import { openTrial } from './trial.js';

const { redisCluster, ...chosen } = JSON.parse(process.env.FAULT_SUITE ?? '{}');

/** Each resolves, once it is over, with the evidence that it struck work in flight. */
const FAULTS = {
  kill,
  pause,
  'join-and-leave': joinAndLeave,
  'redis-emptied': redisEmptied,
  'redis-down': redisDown,
  ...(redisCluster && { 'redis-resharded': redisResharded }),
  'broker-restart': brokerRestart,
  'leader-move': leaderMove,
  'registry-down': registryDown,
  'blindata-slow': slow,
  'blindata-errors': errors,
  'dropped-replies': droppedReplies,
  compaction,
  'poison-object': poisonObject,
  'wrong-clock': wrongClock,
};
const SHORT_FORM = {
  seeds: [0],
  faults: ['kill', 'pause', 'redis-emptied', 'leader-move'],
};
const PROBLEMS_SHOWN = 20;

const { seeds, faults } = { ...(chosen.seeds ? { faults: Object.keys(FAULTS) } : SHORT_FORM), ...chosen };
const unknown = faults.find((name) => !Object.hasOwn(FAULTS, name));
if (unknown !== undefined)
  throw new Error(`There is no fault "${unknown}"; there are ${Object.keys(FAULTS).join(', ')}`);

let servers;
beforeAll(async () => void (servers = await startServers({ redisCluster })));
afterAll(() => servers?.discard());

// Past vitest, which would hold it back or head each line.
const tell = (line) => process.stderr.write(`${line}\n`);
const secondsSince = (start) => `${((Date.now() - start) / 1000).toFixed(1)} s`;

function saveLogs({ calm, site }) {
  const folder = mkdtempSync(join(tmpdir(), 'tributary-faults-'));
  writeFileSync(join(folder, 'undisturbed.log'), calm.instances[0].log());
  for (const { name, log } of site.instances) writeFileSync(join(folder, `${name}.log`), log());
  return folder;
}

async function play(trial, seed, round, name) {
  const start = Date.now();
  try {
    const deaths = [trial.calm, trial.site].map(({ death }) => death.then((error) => Promise.reject(error)));
    const playing = trial.playRound(round, FAULTS[name] ?? (async () => 'no fault'));
    const { evidence, problems, objects, reports } = await Promise.race([playing, ...deaths]);
    tell(`seed ${seed}, ${name}: ${evidence}; ${objects} objects compared; ${secondsSince(start)}`);
    if (problems.length > 0)
      throw new Error([`${problems.length} differences`, ...problems.slice(0, PROBLEMS_SHOWN)].join('\n  '));
    const resulting = reports.filter(({ objects }) => objects.results.created > 0).map(({ kind }) => kind);
    expect(new Set(resulting), 'the runs with quality results').toEqual(new Set(['window', 'crawl']));
    const removing = reports.filter(({ removals }) => removals.length > 0).map(({ kind }) => kind);
    if (round > 0) expect(removing.sort(), 'the runs that removed something').toEqual(['batch', 'crawl']);
  } catch (cause) {
    const message = `Seed ${seed}, fault ${name} (logs in ${saveLogs(trial)}): ${cause.message}`;
    tell(message);
    throw new Error(message, { cause });
  }
}

/** Does to one side what a faulty pipeline would, and expects to be told of each. */
async function showThatComparingCanFail({ calm, site, compare }) {
  const { entities, flows } = site.blindata;
  const orders = (await collect(entities.list({ name: 'orders' }))).find(
    ({ schema }) => schema === 'shop.public',
  );
  await entities.replace({ ...orders, description: 'A stale write' }, []);
  await entities.create({ system: orders.system, schema: orders.schema, name: 'ORDERS' });
  await flows.remove((await collect(flows.list()))[0].uuid);
  await calm.stream([
    { partition: 0, key: null, event: runEvent({ job: 'lost', inputs: [table('orders')] }) },
  ]);
  await site.stream([
    { partition: 0, key: REJECTED_KEY, event: runEvent({ job: 'miscounted', inputs: [table('orders')] }) },
  ]);

  const { problems } = await compare();
  for (const pattern of [
    /^different: physicalentities .* orders\n/,
    /^duplicate: physicalentities .* orders$/,
    /^missing: dataflows (?!.*lost)/,
    /^missing: physicalentities .* lost$/,
    /^surplus: physicalentities .* miscounted$/,
    /^the events of all windows/,
    /^the dead letters/,
  ])
    expect(problems).toContainEqual(expect.stringMatching(pattern));
}

test.each(seeds)(
  'after each fault of seed %i, three instances leave what an undisturbed one does',
  async (seed) => {
    const start = Date.now();
    // A seed that failed may have left one down.
    await servers.ensureRunning();
    const trial = await openTrial(seed, servers);
    const rounds = ['first load', ...randomFor(seed, 'order').shuffle(faults)];
    for (const [round, name] of rounds.entries()) await play(trial, seed, round, name);
    if (seed === seeds[0]) await showThatComparingCanFail(trial);
    tell(`seed ${seed} passed in ${secondsSince(start)}`);
  },
);
