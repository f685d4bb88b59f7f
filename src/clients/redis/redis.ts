import { type Cache, parse } from './cache.js';
import type { RedisSettings } from './settings.js';
import { Connection } from './connection.js';
import { ExpiringMap } from './expiring-map.js';
import { History } from './history.js';
import { countLookups } from './lookups.js';
import { PartitionCache } from './partition-cache.js';

const SET = `
  for i, key in ipairs(KEYS) do redis.call('SET', key, history .. ' ' .. ARGV[i + 1], 'EX', ARGV[1]) end`;

const GET = `
  local stamp = history .. ' '
  local values = redis.call('MGET', unpack(KEYS))
  for i, value in ipairs(values) do
    values[i] = value and value:sub(1, #stamp) == stamp and value:sub(#stamp + 1)
  end
  return values`;

/** Returns before the write is counted if no key existed, as there is then no write to lose. */
const DELETE = `
  if redis.call('DEL', unpack(KEYS)) == 0 then return 0 end`;

/** The cache in Redis. A value from before a loss of writes counts as missing: see `History`. */
export class Redis implements Cache {
  private readonly history: History;

  private constructor(private readonly connection: Connection) {
    this.history = new History(connection);
  }

  /** Reads the TLS files, and leaves connecting to the first command. */
  static async open(settings: RedisSettings, prefix: string): Promise<Redis> {
    return new Redis(await Connection.open(settings, `${prefix}:`));
  }

  async get<T>(keys: readonly string[]): Promise<(T | undefined)[]> {
    const replies = await this.connection.inChunks(keys, (client, some) =>
      this.history.read(client, GET, some),
    );
    const values = (replies as (string | null)[][]).flat();
    countLookups('receipts', values);
    return values.map((json) => parse<T>(json));
  }

  async set(entries: readonly (readonly [string, unknown])[], ttlSeconds: number): Promise<void> {
    await this.connection.inChunks(entries, (client, some) => {
      const values = some.map(([, value]) => JSON.stringify(value));
      return this.history.write(
        client,
        SET,
        some.map(([key]) => key),
        [ttlSeconds, ...values],
      );
    });
  }

  async delete(keys: readonly string[]): Promise<void> {
    await this.connection.inChunks(keys, (client, some) => this.history.write(client, DELETE, some));
  }

  partition(key: string): PartitionCache {
    return new PartitionCache(key, this.connection);
  }

  expiringMap<T>(key: string): ExpiringMap<T> {
    return new ExpiringMap(key, this.connection);
  }

  close(): void {
    // Closing still sends what was written before it. If that fails, the count expires by itself.
    this.history.forget().catch(() => undefined);
    this.connection.close();
  }
}
