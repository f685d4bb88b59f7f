import { describe, expect, onTestFinished, test } from 'vitest';
import { findRedisServer } from '../../scripts/services/install/redis-server.mjs';
import { findValkeyServer } from '../../scripts/services/install/valkey-server.mjs';
import { checkRedis } from '../../src/app/doctor/redis.js';
import { CacheLost } from '../../src/clients/redis/partition-cache.js';
import { Redis } from '../../src/clients/redis/redis.js';
import { messageOf } from '../../src/runtime/errors.js';
import { collect } from '../../src/sinks/blindata/client/blindata.js';
import { deploy, eventually } from '../support/deployment.js';
import { problemsIn } from '../support/doctor.js';
import { datasetEvent, documented, table } from '../support/events.js';
import { addReplica, beginMove, ownerOf, untilWhole } from '../support/redis-cluster.js';
import { PASSWORD, securedRedis } from '../support/redis-servers.js';

const SHARED_SLOT = '{test:}';

async function open(settings) {
  const redis = await Redis.open({ password: PASSWORD, ...settings }, 'test');
  onTestFinished(() => redis.close());
  return redis;
}

const problemsWith = async (redis) =>
  problemsIn(
    await collect(checkRedis({ kafka: { prefix: 'test' }, redis: { password: PASSWORD, ...redis } })),
  );

/** The replica gets what the master has now, and nothing after that. */
async function leaveBehind(replica, master) {
  const offsetOf = async ({ client }) => Number(/master_repl_offset:(\d+)/.exec(await client.info())[1]);
  const reached = await offsetOf(master);
  await eventually(async () => expect(await offsetOf(replica)).toBeGreaterThanOrEqual(reached));
  await replica.client.config('SET', 'masterauth', 'wrong');
  await master.client.client('KILL', 'TYPE', 'replica');
}

async function useEverything(redis) {
  const keys = Array.from({ length: 2500 }, (_, index) => `entity:{${index}}`);
  await redis.set(
    keys.map((key) => [key, key]),
    60,
  );
  await redis.delete(keys.slice(1000));
  expect(await redis.get(keys)).toEqual(keys.map((key, index) => (index < 1000 ? key : undefined)));

  const heartbeats = redis.expiringMap('heartbeats');
  for (const id of ['a', 'b', 'c']) await heartbeats.put(id, id, 60);
  await heartbeats.delete('b');
  expect((await heartbeats.values()).sort()).toEqual(['a', 'c']);

  // At once, as merge does: no command may fail because its node is still being connected.
  const partitions = Array.from({ length: 12 }, (_, index) => redis.partition(`catalog:${index}`));
  await Promise.all(
    partitions.map(async (partition) => {
      await partition.claim('owner', 0);
      await partition.write(['subject', 'state'], 1);
      expect(await partition.read(['subject', 'other'])).toEqual(['state', null]);
    }),
  );
}

describe.each([
  ['Redis', findRedisServer],
  ['Valkey', findValkeyServer],
])('%s', (_, find) => {
  test('a single server keeps the keys of earlier releases', async () => {
    const { server, tls } = await securedRedis({ find });
    const { address, client } = await server();
    await useEverything(await open({ url: `rediss://${address}`, tls }));
    expect(await client.exists('test:entity:{0}', 'test:heartbeats:a', 'test:catalog:0')).toBe(3);
    expect(await problemsWith({ url: `rediss://${address}`, tls })).toEqual([]);
  });

  test('the URL of one node is enough, with a limited user and a certificate for that name alone', async () => {
    const { cluster, tls } = await securedRedis({ find, certifiedAs: 'DNS:localhost' });
    const nodes = await cluster('user limited on >p@ss ~test:* +@all -@dangerous');
    const settings = { url: `rediss://limited:p%40ss@localhost:${nodes[1].port}`, password: undefined, tls };
    expect(await problemsWith(settings)).toEqual([]);
    await useEverything(await open(settings));
    for (const { client } of nodes) expect(await client.keys('test:catalog:*')).not.toEqual([]);
  });

  test('a slot that moves loses no write, and the shared slot waits for the end of its move', async () => {
    const { cluster, clusterNode, tls } = await securedRedis({ find });
    const nodes = await cluster();
    const gone = await clusterNode();
    await gone.kill();
    const redis = await open({ cluster: { nodes: [gone.address, nodes[0].address] }, tls });
    const partition = redis.partition('catalog:0');
    await partition.claim('owner', 0);
    await partition.write(['subject', 'A'], 10);

    const finish = await beginMove('test:catalog:0', nodes, PASSWORD);
    expect(await partition.read(['subject'])).toEqual(['A']);
    await expect(partition.write(['subject', 'B'], 20)).rejects.toThrow(CacheLost);
    expect(await partition.claim('owner', 20)).toBe(10);
    await partition.write(['subject', 'B'], 20);
    await finish();
    expect(await partition.read(['subject'])).toEqual(['B']);

    await redis.set([['receipt', 'A']], 60);
    const finishShared = await beginMove(SHARED_SLOT, nodes, PASSWORD);
    expect(await redis.set([['receipt', 'B']], 60).catch(messageOf)).toMatch(/cannot be used.*being moved/);
    await finishShared();
    await redis.set([['receipt', 'C']], 60);
    expect(await redis.get(['receipt'])).toEqual(['C']);
  });

  test.each(['SIGKILL', 'SIGSTOP'])(
    'after %s for a master, nothing old of its replica is believed',
    async (signal) => {
      const { cluster, clusterNode, tls } = await securedRedis({ find });
      const nodes = await cluster();
      const master = await ownerOf(SHARED_SLOT, nodes);
      const replica = await clusterNode();
      await addReplica(replica, master, nodes);
      const redis = await open({ url: `rediss://${master.address}`, tls });
      const partition = redis.partition(`${SHARED_SLOT}catalog`);
      await partition.claim('owner', 0);
      await partition.write(['subject', 'A'], 10);
      await redis.set([['receipt', 'A']], 60);
      await leaveBehind(replica, master);
      await partition.write(['subject', 'B'], 20);
      await redis.set([['receipt', 'B']], 60);

      master.signal(signal);
      expect(await eventually(() => redis.get(['receipt']))).toEqual([undefined]);
      await expect(partition.read(['subject'])).rejects.toThrow(CacheLost);
      expect(await partition.claim('owner', 20)).toBe(10);
    },
  );
});

test('the doctor says what keeps it from a cluster', async () => {
  const { cluster, clusterNode, tls } = await securedRedis();
  const nodes = await cluster(
    'cluster-require-full-coverage no',
    'cluster-node-timeout 60000',
    'user blind on >blind ~test:* +@all -cluster',
  );
  const url = `rediss://${nodes[0].address}`;
  const listed = { cluster: { nodes: [nodes[0].address] }, tls };
  for (const [settings, words] of [
    [{ url: `${url}/2`, tls }, /cluster.* → Remove the database/],
    [{ url, tls, username: 'blind', password: 'blind' }, /NOPERM.* → .*CLUSTER SLOTS/],
    [{ ...listed, password: 'hunter2' }, /WRONGPASS.* → Correct the user/],
    [{ ...listed, tls: true }, /self.signed certificate.* → .*redis.tls.ca/],
    [{ url: `rediss://${(await clusterNode()).address}`, tls }, / → Give every slot a master/],
  ]) {
    const problems = await problemsWith(settings);
    expect(problems).toEqual([expect.stringMatching(words)]);
    expect(problems.join()).not.toContain('hunter2');
  }

  const lost = nodes.findLast((node) => node !== nodes[0]);
  await lost.kill();
  expect(await problemsWith(listed)).toEqual([
    expect.stringMatching(`node ${lost.address} .* → .*announces`),
  ]);
});

test('a cluster of one node works', async () => {
  const { clusterNode, tls } = await securedRedis();
  const node = await clusterNode();
  await node.client.call('cluster', 'addslotsrange', 0, 16_383);
  await untilWhole([node]);
  await useEverything(await open({ url: `rediss://${node.address}`, tls }));
});

test('emptying each node in turn, and a failover to a replica that lags, change no result', async () => {
  const { cluster, clusterNode, tls } = await securedRedis();
  const nodes = await cluster();
  const { serve, produce, accountedFor, stored, json, prefix } = await deploy({
    kafka: { partitions: 4 },
    settings: { redis: { url: `rediss://${nodes[0].address}`, password: PASSWORD, tls } },
  });
  const names = ['a', 'b', 'c', 'd', 'e', 'f', 'g', 'h'];
  let sent = 0;
  /** Each table also gets an older description, which only a catalog that has lost the newer one would take. */
  async function describeAll(text, at) {
    for (const [description, time] of [
      ['outdated', at - 15],
      [text, at],
    ]) {
      await produce(names.map((name) => datasetEvent(table(name, documented(description)), time)));
      await accountedFor((sent += names.length));
      if (description === 'outdated' && at > 20) expect(await descriptions()).not.toContain('outdated');
    }
    expect(await descriptions()).toEqual(names.map(() => text));
  }
  const descriptions = () => Promise.all(names.map(async (name) => (await stored(name))?.description));

  const serving = serve();
  await describeAll('first', 20);
  for (const [index, { client }] of nodes.entries()) {
    await client.flushall();
    await describeAll(`after ${index}`, 30 + index * 10);
  }
  expect((await json('status')).problems).toEqual([]);

  const master = await ownerOf(`{${prefix}:}`, nodes);
  const replica = await clusterNode();
  await addReplica(replica, master, nodes);
  await leaveBehind(replica, master);
  await describeAll('unreplicated', 60);
  await master.kill();
  // The replica's write cache says that the tables have this description already.
  await describeAll('after 2', 70);

  expect((await json('dead-letters', 'list')).deadLetters).toEqual([]);
  const { status, stderr } = await serving.stop();
  expect(status).toBe(0);
  expect(stderr).not.toContain('throwaway');
}, 300_000);
