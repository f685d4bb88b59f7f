import { parse } from './cache.js';
import type { Connection } from './connection.js';

/** JSON values that can be listed, and that each expire unless they are put again. */
export class ExpiringMap<T> {
  constructor(
    private readonly key: string,
    private readonly connection: Connection,
  ) {}

  async put(id: string, value: T, ttlSeconds: number): Promise<void> {
    await this.connection.use((client) =>
      Promise.all([
        client.set(this.keyOf(id), JSON.stringify(value), 'EX', ttlSeconds),
        client.sadd(this.indexKey, id),
        client.expire(this.indexKey, ttlSeconds),
      ]),
    );
  }

  async delete(id: string): Promise<void> {
    await this.connection.use((client) =>
      Promise.all([client.del(this.keyOf(id)), client.srem(this.indexKey, id)]),
    );
  }

  async values(): Promise<T[]> {
    const ids = await this.connection.use((client) => client.smembers(this.indexKey));
    const found = await this.connection.inChunks(ids, (client, some) =>
      client.mget(some.map((id) => this.keyOf(id))),
    );
    return found.flat().flatMap((json) => parse<T>(json) ?? []);
  }

  private get indexKey(): string {
    return this.connection.inSharedSlot(this.key);
  }

  private keyOf(id: string): string {
    return `${this.indexKey}:${id}`;
  }
}
