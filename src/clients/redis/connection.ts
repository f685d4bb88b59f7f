import { once } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import type { Redis, RedisOptions } from 'ioredis';
import { chunks } from '../../model/collections.js';
import { Outage } from '../../runtime/errors.js';
import { tlsOptions } from '../../runtime/tls.js';
import { allFinished } from '../../runtime/waiting.js';
import { type Address, announcesNodes, type Client, clusterClient, hasSlots } from './cluster.js';
import type { RedisSettings } from './settings.js';

const TIMEOUT_MS = 10_000;
const SENTINEL_TIMEOUT_MS = 3000;

const retryStrategy = (attempt: number): number => Math.min(attempt * 100, 2000);

/** For a cluster, the client only holds the options: it never connects, and is copied for each listed node. */
async function clientFor(settings: RedisSettings, keyPrefix: string): Promise<Redis> {
  // Loaded here, so that a command which needs no Redis starts faster.
  const { Redis } = await import('ioredis');
  const { url, sentinel, cluster, username, password, database, tls } = settings;
  const options: RedisOptions = {
    keyPrefix,
    username,
    password,
    db: database,
    tls: tls ? await tlsOptions(tls, 'redis.tls') : undefined,
    lazyConnect: true,
    // Fail soon: the stages retry whole steps, and a command left queued could run out of turn.
    maxRetriesPerRequest: 0,
    enableOfflineQueue: false,
    commandTimeout: TIMEOUT_MS,
    retryStrategy,
    // READONLY means that the master has become a replica. Its host name may point to the new master by now.
    reconnectOnError: ({ message }) => message.includes('READONLY'),
  };
  if (cluster) return new Redis(options);
  if (!sentinel) return new Redis(url ?? '', options);

  const sentinelTls = sentinel.tls ?? tls;
  return new Redis({
    ...options,
    sentinels: sentinel.sentinels.map(hostAndPort),
    name: sentinel.masterName,
    sentinelUsername: sentinel.username,
    sentinelPassword: sentinel.password,
    sentinelTLS: sentinelTls ? await tlsOptions(sentinelTls, 'redis.sentinel.tls') : undefined,
    enableTLSForSentinelMode: Boolean(tls),
    sentinelRetryStrategy: retryStrategy,
    sentinelCommandTimeout: SENTINEL_TIMEOUT_MS,
    // Leaves a former master as soon as the sentinels announce its successor.
    failoverDetector: true,
  });
}

function hostAndPort(address: string): Address {
  const colon = address.lastIndexOf(':');
  return { host: address.slice(0, colon).replace(/^\[|\]$/g, ''), port: Number(address.slice(colon + 1)) };
}

const KEYS_PER_COMMAND = 1000;

/** Sends a command at once or fails. A queued command could run after a retry, and overwrite newer values. */
export class Connection {
  private lastError?: Error;
  private connecting?: Promise<void>;
  private isClosed = false;

  private constructor(
    private client: Client,
    /** A `url` may name a node of a cluster, which only the server can tell. */
    private layout: 'single' | 'cluster' | 'unknown',
    private readonly nodes?: Address[],
  ) {
    this.noteErrorsOf(client);
  }

  static async open(settings: RedisSettings, keyPrefix: string): Promise<Connection> {
    const layout = settings.sentinel ? 'single' : 'unknown';
    return new Connection(
      await clientFor(settings, keyPrefix),
      layout,
      settings.cluster?.nodes.map(hostAndPort),
    );
  }

  /** On a cluster, gives the key the hash tag of this deployment's shared slot. To be called within `use`. */
  inSharedSlot(key: string): string {
    return this.layout === 'single' ? key : `{${this.client.options.keyPrefix}}${key}`;
  }

  async use<T>(command: (client: Client) => Promise<T>): Promise<T> {
    try {
      if (this.client.status !== 'ready' || this.layout === 'unknown')
        await (this.connecting ??= this.connect().finally(() => (this.connecting = undefined)));
      const reply = await command(this.client);
      this.lastError = undefined;
      return reply;
    } catch (error) {
      this.recoverFrom(error as Error);
      throw new Outage('Redis cannot be used', { cause: this.causeOf(error as Error) });
    }
  }

  /** Splits a long list over several commands, so that none blocks the server for long. */
  async inChunks<Item, T>(
    items: readonly Item[],
    command: (client: Client, some: Item[]) => Promise<T>,
  ): Promise<T[]> {
    if (items.length === 0) return [];
    // On a cluster, a command that is still being redirected could otherwise run after the caller's retry.
    return this.use((client) =>
      allFinished(Array.from(chunks(items, KEYS_PER_COMMAND), (some) => command(client, some))),
    );
  }

  close(): void {
    this.isClosed = true;
    this.client.disconnect();
  }

  private noteErrorsOf(client: Client): void {
    const note = (error?: Error): void => {
      if (client === this.client) this.lastError = error;
    };
    client.on('ready', () => note(undefined));
    // A cluster's own error only says that every node has failed.
    client.on('error', (error: Error) => note((client.isCluster && this.lastError) || explained(error)));
    client.on('node error', (cause: Error, address: string) =>
      note(new Error(`the cluster's node ${address} failed`, { cause })),
    );
  }

  private switchTo(client: Client): Promise<void> {
    this.client.disconnect();
    this.client = client;
    this.noteErrorsOf(client);
    return this.nextAttempt();
  }

  private async connect(): Promise<void> {
    if (this.layout !== 'unknown') return this.nextAttempt();
    if (this.client.status !== 'ready') await this.reachAnyServer();
    const server = this.client;
    const isCluster = await hasSlots(server);
    const options = server.options as RedisOptions & Address;
    const nodes = this.nodes ?? [{ host: options.host, port: options.port }];
    const cluster = isCluster && (await announcesNodes(server)) && (await clusterClient(nodes, options));
    this.layout = isCluster ? 'cluster' : 'single';
    if (cluster) await this.switchTo(cluster);
  }

  /** A plain client goes first also to listed nodes, since a cluster's client hides why TLS has failed. */
  private async reachAnyServer(): Promise<void> {
    if (!this.nodes) return this.nextAttempt();
    for (const node of this.nodes) {
      try {
        return await this.switchTo((this.client as Redis).duplicate(node));
      } catch (error) {
        if (node === this.nodes.at(-1)) throw error;
      }
    }
  }

  /** A command that fails with its connection does not say why that failed. */
  private causeOf(error: Error): Error {
    // A command for a moving slot is sent to and fro, and any of these replies can be its last.
    if (/^Too many Cluster redirections.*(?:ASK|MOVED|TRYAGAIN)/.test(error.message))
      return new Error('a slot of the cluster is being moved');
    return error.name === 'ReplyError' ? error : (this.lastError ?? error);
  }

  /** Makes sure that the next command does not fail for the same outdated idea of the nodes. */
  private recoverFrom({ message }: Error): void {
    const { client } = this;
    // A master that has failed sends no MOVED, so the other nodes are asked who has its slots now.
    if ('refreshSlotsCache' in client) {
      if (client.status === 'ready') client.refreshSlotsCache();
    } else if (/^(?:MOVED|CROSSSLOT)/.test(message)) this.layout = 'unknown';
  }

  /** Waits for the client's next attempt to connect, and fails if that does. */
  private async nextAttempt(): Promise<void> {
    if (this.isClosed) throw new Error('the connection was closed');
    const { client } = this;
    const settled = new AbortController();
    const { signal } = settled;
    const fail = (message: string) => () => Promise.reject(new Error(message));
    if (client.status === 'wait' || client.status === 'end') client.connect().catch(() => undefined);
    await Promise.race([
      once(client, 'ready', { signal }),
      once(client, 'close', { signal }).then(fail('the connection was closed')),
      delay(TIMEOUT_MS, undefined, { signal, ref: false }).then(fail('no connection in time')),
    ]).finally(() => settled.abort());
  }
}

/** ioredis reports every failure of a sentinel as unreachable, even a wrong login or TLS setting. */
function explained(error: Error): Error {
  const words =
    'no sentinel names the master; check the addresses, login, masterName and tls of redis.sentinel.';
  return error.message.startsWith('All sentinels')
    ? new Error(error.message.replace(/^.*?ms\./, words))
    : error;
}
