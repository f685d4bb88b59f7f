/** What the faults need of the suite's Redis, which is one server or a cluster of three masters. */
import { Redis } from 'ioredis';
import { relayTo } from '../support/relay.js';

/** Gives `act` the nodes, each with a `client`. */
export async function withClients(nodes, act) {
  const connected = nodes.map((node) => ({ ...node, client: new Redis(node.address) }));
  try {
    return await act(connected);
  } finally {
    for (const { client } of connected) client.disconnect();
  }
}

/** The nodes that hold a partition of merge's cache, with its key. */
export async function cachedPartitions(nodes, prefix) {
  const found = [];
  for (const node of nodes)
    for (const key of (await node.client.keys(`${prefix}:catalog:*`)).sort()) found.push({ node, key });
  return found;
}

/** Gives the URL of the first node's relay. A cluster tells its clients the nodes' ports, so the relays put theirs there. */
export async function relayToRedis(nodes, onRequest) {
  const relayPorts = new Map();
  const withRelayPorts = (bytes) => {
    const text = bytes
      .toString('latin1')
      .replace(/(?<=:)\d{5}(?=\r\n)/g, (port) => relayPorts.get(port) ?? port);
    return Buffer.from(text, 'latin1');
  };
  const rewriteReply = nodes.length > 1 ? withRelayPorts : undefined;
  const relays = await Promise.all(nodes.map(({ address }) => relayTo(address, { onRequest, rewriteReply })));
  for (const [index, { url }] of relays.entries())
    relayPorts.set(String(nodes[index].port), new URL(url).port);
  return relays[0].url;
}
