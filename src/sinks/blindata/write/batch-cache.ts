import type { Cache } from '../../../clients/redis/cache.js';
import { type WriteCacheEntry, WRITE_CACHE_SECONDS } from './write-cache.js';

const RECEIPTS_PER_WRITE = 100;

/** The cache entries that one batch concerns. They are read at once and written by the hundred. */
export class BatchCache {
  private readonly unwritten = new Map<string, WriteCacheEntry>();

  private constructor(
    private readonly cache: Cache,
    private readonly cacheEntries: Map<string, WriteCacheEntry | undefined>,
  ) {}

  static async read(cache: Cache, keys: readonly string[]): Promise<BatchCache> {
    const cached = await cache.get<WriteCacheEntry>(keys);
    return new BatchCache(cache, new Map(keys.map((key, index) => [key, cached[index]])));
  }

  get(key: string): WriteCacheEntry | undefined {
    return this.cacheEntries.get(key);
  }

  /** Resolves once the cache has none of them. */
  async revoke(keys: readonly string[]): Promise<void> {
    for (const key of keys) this.unwritten.delete(key);
    if (keys.some((key) => this.cacheEntries.get(key))) await this.cache.delete(keys);
  }

  async give(keys: readonly string[], cacheEntry: WriteCacheEntry): Promise<void> {
    for (const key of keys) for (const map of [this.cacheEntries, this.unwritten]) map.set(key, cacheEntry);
    if (this.unwritten.size >= RECEIPTS_PER_WRITE) await this.flush();
  }

  async flush(): Promise<void> {
    const entries = [...this.unwritten];
    this.unwritten.clear();
    await this.cache.set(entries, WRITE_CACHE_SECONDS);
  }
}
