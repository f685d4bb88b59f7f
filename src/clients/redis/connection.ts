import { once } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import type { Redis as Client } from 'ioredis';
import { chunks } from '../../model/collections.js';
import { Outage } from '../../runtime/errors.js';
import { clientFor, type RedisSettings, TIMEOUT_MS } from './client.js';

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
