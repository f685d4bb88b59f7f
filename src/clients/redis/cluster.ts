/**
 * Redis Cluster. A script may only use keys of one hash slot. Each partition's cache is a single key, so those
 * spread over the nodes. All other keys share one slot: they then vanish or go back in time together, as on a
 * single server, and one missing key still shows that the others cannot be trusted.
 */
import { checkServerIdentity, type ConnectionOptions } from 'node:tls';
import type { Cluster, Redis, RedisOptions } from 'ioredis';

export type Client = Redis | Cluster;

export interface Address {
  host: string;
  port: number;
}

/** Shorter than a command's timeout, so that no command still waits for its node after it has failed. */
const NODE_TIMEOUT_MS = 5000;

/** Only a cluster refuses a script with keys of two slots. Unlike INFO, this test needs no further right. */
export async function hasSlots(server: Client): Promise<boolean> {
  try {
    await server.eval('return 1', 2, '{a}', '{b}');
    return false;
  } catch (error) {
    if (/^(?:CROSSSLOT|CLUSTERDOWN)/.test((error as Error).message)) return true;
    throw error;
  }
}

/** A node that is alone announces no address, and a proxy before a cluster hides the nodes. Both serve every slot. */
export async function announcesNodes(server: Client): Promise<boolean> {
  try {
    return (await server.cluster('SLOTS')).some(([, , master]) => master?.[0]);
  } catch (error) {
    if (/^ERR/.test((error as Error).message)) return false;
    throw error;
  }
}

/** A client that follows MOVED and ASK. It never sends a command again that a node may have run. */
export async function clusterClient(nodes: Address[], options: RedisOptions): Promise<Cluster> {
  const { Cluster } = await import('ioredis');
  const { keyPrefix, username, password, db, tls, commandTimeout } = options;
  if (db) throw new Error(`it is a cluster, which has no database ${db}`);
  return new Cluster(nodes, {
    keyPrefix,
    lazyConnect: true,
    // The next command connects again, so that no command stays queued between attempts.
    clusterRetryStrategy: null,
    retryDelayOnFailover: 0,
    retryDelayOnClusterDown: 0,
    // If the cluster is down, the command's own error says so.
    enableReadyCheck: false,
    slotsRefreshTimeout: NODE_TIMEOUT_MS,
    // ioredis would replace a host name by its address, for which the certificate is not valid.
    dnsLookup: (host, done) => done(null, host),
    redisOptions: {
      username,
      password,
      tls: tls && acceptingNamesOf(nodes, tls as ConnectionOptions),
      commandTimeout,
      connectTimeout: NODE_TIMEOUT_MS,
      enableReadyCheck: false,
    },
  });
}

/** Nodes announce IP addresses by default, while their certificate often has only the name that clients are given. */
function acceptingNamesOf(nodes: Address[], tls: ConnectionOptions): ConnectionOptions {
  return {
    ...tls,
    checkServerIdentity: (announced, certificate) =>
      nodes.some(({ host }) => !checkServerIdentity(host, certificate))
        ? undefined
        : checkServerIdentity(announced, certificate),
  };
}
