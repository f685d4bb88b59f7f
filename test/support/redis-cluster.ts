/** Makes a Redis Cluster of running servers. Each node has a `port`, a `busPort` and a `client`. */
import { expect } from 'vitest';
import { LOOPBACK } from '../../scripts/services/addresses.mjs';
import { eventually } from './deployment.js';

const SLOTS = 16_384;

export const clusterSettings = (busPort, file) => [
  'cluster-enabled yes',
  `cluster-port ${busPort}`,
  `cluster-config-file ${file}`,
  'cluster-node-timeout 2000',
  // A replica takes over however far it lags.
  'cluster-replica-validity-factor 0',
];

export const idOf = (node) => node.client.cluster('MYID');

const meet = (node, other) => node.client.call('cluster', 'meet', LOOPBACK, other.port, other.busPort);

export async function untilWhole(nodes) {
  for (const { client } of nodes)
    await eventually(async () => expect(await client.cluster('INFO')).toContain('cluster_state:ok'));
}

export async function formCluster(masters) {
  const firstSlot = (index) => Math.floor((index * SLOTS) / masters.length);
  for (const [index, node] of masters.entries()) {
    await node.client.call('cluster', 'set-config-epoch', index + 1);
    await node.client.call('cluster', 'addslotsrange', firstSlot(index), firstSlot(index + 1) - 1);
  }
  for (const node of masters.slice(1)) await meet(node, masters[0]);
  await untilWhole(masters);
}

/** Resolves once the replica is in sync, and all masters know it, so that they would vote for it. */
export async function addReplica(replica, master, masters) {
  for (const node of masters) await meet(replica, node);
  const [id, masterId] = await Promise.all([replica, master].map(idOf));
  await eventually(() => replica.client.cluster('REPLICATE', masterId));
  await eventually(async () => expect(await replica.client.info()).toContain('master_link_status:up'));
  for (const { client } of masters)
    await eventually(async () => expect(String(await client.cluster('REPLICAS', masterId))).toContain(id));
}

/** The node that serves the key's slot. */
export async function ownerOf(key, nodes) {
  const slot = await nodes[0].client.cluster('KEYSLOT', key);
  const ranges = await nodes[0].client.cluster('SLOTS');
  const [, , [, port]] = ranges.find(([first, last]) => first <= slot && slot <= last);
  return nodes.find((node) => node.port === port);
}

/** Moves the keys of a slot to another master, and gives the function that completes the move. Until then, nodes answer ASK. */
export async function beginMove(key, masters, password) {
  const slot = await masters[0].client.cluster('KEYSLOT', key);
  const from = await ownerOf(key, masters);
  const to = masters.find((node) => node !== from);
  await to.client.cluster('SETSLOT', slot, 'IMPORTING', await idOf(from));
  await from.client.cluster('SETSLOT', slot, 'MIGRATING', await idOf(to));
  const login = password ? ['AUTH', password] : [];
  while ((await from.client.cluster('COUNTKEYSINSLOT', slot)) > 0) {
    const keys = await from.client.cluster('GETKEYSINSLOT', slot, 1000);
    await from.client.call('migrate', LOOPBACK, to.port, '', 0, 5000, ...login, 'KEYS', ...keys);
  }
  return async () => {
    for (const node of new Set([to, from, ...masters]))
      await node.client.cluster('SETSLOT', slot, 'NODE', await idOf(to));
  };
}
