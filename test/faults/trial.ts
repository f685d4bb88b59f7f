/** One seed: the same traffic goes to three instances that suffer faults, and to one that suffers none. */
import { EventEmitter } from 'node:events';
import { sleep } from '../../src/runtime/waiting.js';
import { PROJECT } from '../support/dataform.js';
import { service } from '../support/deployment.js';
import { googleSandbox } from '../support/google.js';
import { relayTo } from '../support/relay.js';
import { accountsOf, findingsIn, misstatements } from './accounts.js';
import { contentsOf, differences } from './contents.js';
import { gateBefore } from './gate.js';
import { randomFor } from './random.js';
import { relayToRedis } from './redis.js';
import { openSite } from './site.js';
import { beatOf, releaseProject, snapshotOf } from './traffic.js';
import { endWaitsWithTest, insist, waitFor } from './waiting.js';

export const SESSION_TIMEOUT_MS = 5000;
const INSTANCES = 3;
const BEAT_MS = 400;
/** Enough for a job to go from A to B and back. */
const FEWEST_BEATS = 5;

export async function openTrial(seed, servers) {
  endWaitsWithTest();
  const google = await googleSandbox();
  const repository = google.addRepository({ id: 'sales', project: PROJECT });
  const registry = await relayTo(service('SCHEMA_REGISTRY_URL'));
  /** Emits `merging`, with an instance's name, whenever merge there turns to its cache within a batch. */
  const cache = new EventEmitter();

  const [calm, site] = await Promise.all([
    openSite({ google: google.connection }),
    openSite({
      google: google.connection,
      kafka: {
        brokers: servers.bootstrap,
        sessionTimeoutSeconds: SESSION_TIMEOUT_MS / 1000,
        // With one replica a broker's restart is an outage, and with two a failover.
        replicationFactor: 1 + (seed % 2),
      },
      async adapt(config, name) {
        const onRequest = (bytes) => bytes.includes(':catalog:') && cache.emit('merging', name);
        const url = await relayToRedis(servers.redisNodes, onRequest);
        Object.assign(config.connections[0], { url: gate.url, user: name });
        return { ...config, redis: { url }, schemaRegistry: { url: registry.url } };
      },
    }),
  ]);
  const gate = await gateBefore(site.sandbox.url);
  const sides = [calm, site].map((one) => ({
    ...one,
    accounts: accountsOf(one),
    snapshots: new Map(),
    judged: new Set(),
  }));
  const onBoth = (act) => Promise.all(sides.map(act));
  await calm.start();
  for (let count = 0; count < INSTANCES; count += 1) await site.start();

  /** Waits until both are at rest, and then looks once. */
  async function compare(ownGaps = []) {
    const [expected, actual] = await onBoth(async (side) => {
      await side.settle();
      await waitFor('the last call to Blindata', gate.isIdle);
      const accounts = await side.accounts();
      const fresh = accounts.reports.filter(({ id }) => !side.judged.has(id));
      for (const { id } of fresh) side.judged.add(id);
      const state = [...(await contentsOf(side.sandbox)), ...findingsIn(fresh, ownGaps)];
      return { state, fresh, wrong: misstatements(accounts, side.snapshots) };
    });
    const problems = [
      ...expected.wrong.map((line) => `undisturbed: ${line}`),
      ...actual.wrong,
      ...differences(expected.state, actual.state),
    ];
    return { problems, objects: expected.state.length, reports: expected.fresh };
  }

  /** Gives the id that the batch has for the three instances. */
  async function submitToBoth(events, definition) {
    const ids = await onBoth(async (side) => {
      const id = await side.submit(events, definition);
      side.snapshots.set(id, events.length);
      return id;
    });
    return ids[1];
  }

  /** Sends a snapshot and orders a crawl, and keeps up the stream until the fault has come and gone. */
  async function playRound(round, fault) {
    const random = randomFor(seed, round, 'fault');
    releaseProject(google, repository, seed, round);
    const snapshot = snapshotOf(seed, round);
    gate.open();
    // The snapshot for the three comes last, so that a fault can still wait for its removals.
    for (const side of sides) {
      await insist('the order to be written', side.orderCrawl);
      side.snapshots.set(await side.submit(snapshot, 'nightly'), snapshot.length);
    }

    let isOver = false;
    const keepSending = async () => {
      const beats = [];
      while (!isOver || beats.length < FEWEST_BEATS) {
        beats.push(beatOf(seed, round, beats.length));
        // The longer a fault lasts, the slower, or a busy machine would fall further and further behind.
        await Promise.all([site.stream(beats.at(-1)), sleep(Math.max(BEAT_MS, beats.length * 40))]);
      }
      // In one piece, which costs far less, and must make no difference either.
      await calm.stream(beats.flat());
    };
    const scene = { site, servers, gate, cache, registry, random, seed, round, submitToBoth };
    const struck = fault(scene).finally(() => (isOver = true));
    const [evidence] = await Promise.all([struck, keepSending()]);
    return { evidence, ...(await compare(fault.ownGaps)) };
  }

  return { calm, site, playRound, compare };
}
