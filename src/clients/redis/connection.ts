import { once } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import type { Redis as Client, RedisOptions } from 'ioredis';
import { chunks } from '../../model/collections.js';
import { Outage } from '../../runtime/errors.js';
import { tlsOptions } from '../../runtime/tls.js';
import type { RedisSettings } from './settings.js';

const TIMEOUT_MS = 10_000;
const SENTINEL_TIMEOUT_MS = 3000;

const retryStrategy = (attempt: number): number => Math.min(attempt * 100, 2000);

/** A client that, once connected, reconnects after any loss. */
async function clientFor(settings: RedisSettings, keyPrefix: string): Promise<Client> {
  // Loaded here, so that a command which needs no Redis starts faster.
  const { Redis } = await import('ioredis');
  const { url, sentinel, username, password, database, tls } = settings;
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

function hostAndPort(address: string): { host: string; port: number } {
  const colon = address.lastIndexOf(':');
  return { host: address.slice(0, colon).replace(/^\[|\]$/g, ''), port: Number(address.slice(colon + 1)) };
}

const KEYS_PER_COMMAND = 1000;

/** Sends a command at once or fails. A queued command could run after a retry, and overwrite newer values. */
export class Connection {
  private lastError?: Error;
  private connecting?: Promise<void>;
  private isClosed = false;

  private constructor(private readonly client: Client) {
    client.on('error', (error: Error) => (this.lastError = explained(error)));
    client.on('ready', () => (this.lastError = undefined));
  }

  static async open(settings: RedisSettings, keyPrefix: string): Promise<Connection> {
    return new Connection(await clientFor(settings, keyPrefix));
  }

  async use<T>(command: (client: Client) => Promise<T>): Promise<T> {
    try {
      if (this.client.status !== 'ready')
        await (this.connecting ??= this.nextAttempt().finally(() => (this.connecting = undefined)));
      return await command(this.client);
    } catch (error) {
      throw new Outage('Redis cannot be used', { cause: this.lastError ?? error });
    }
  }

  /** Splits a long list over several commands, so that none blocks the server for long. */
  async inChunks<Item, T>(
    items: readonly Item[],
    command: (client: Client, some: Item[]) => Promise<T>,
  ): Promise<T[]> {
    if (items.length === 0) return [];
    return this.use((client) =>
      Promise.all(Array.from(chunks(items, KEYS_PER_COMMAND), (some) => command(client, some))),
    );
  }

  close(): void {
    this.isClosed = true;
    this.client.disconnect();
  }

  /** ioredis reconnects by itself. This waits for its next attempt, and fails if that does. */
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
