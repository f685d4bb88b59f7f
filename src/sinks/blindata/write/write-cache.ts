import type { Cache } from '../../../clients/redis/cache.js';
import { digest } from '../../../model/digest.js';
import type { Gap } from '../../../model/gaps.js';
import type { Ref } from '../../../model/ref.js';
import type { EntityChange } from '../tenant/changes.js';
import type { Tenant } from '../tenant/tenant.js';

export const WRITE_CACHE_SECONDS = 30 * 86_400;

/** What became of a subject's latest change. An equal change is then not written again, and flows find their ends by it. */
export interface WriteCacheEntry {
  /** The hash of the change. Absent if the write failed, so that it is tried again. */
  hash?: string;
  /** That of the entity as the change left it. While both still fit, a reconcile has nothing to do for the entity. */
  checksum?: string;
  stored?: {
    uuid: string;
    system: string;
    schema: string;
    name: string;
    /** `name` is that of the column. A field that a person has renamed has a `storedName` too. */
    fields: { uuid: string; name: string; storedName?: string }[];
    removedFields: string[];
    /** Another deployment needs the entity too. */
    isShared?: true;
  };
  /** Blindata refused the write, so what the subject had before is to be left as it is. */
  isRefused?: true;
  /** Why it was refused, if it will be tried again. What depends on the entity must then be tried again too. */
  failure?: Gap;
  /** The subject is meant to have no entity, so flows to it are not missed. */
  isWithdrawn?: true;
  /** The table that the subject, a path, has turned out to be. */
  table?: Ref;
}

export function hashOf(change: EntityChange): string {
  const { place, entity, table, definitions, predecessors, mayCreate, mayReplaceDocumentation } = change;
  return digest([place, entity, table, definitions, predecessors, mayCreate, mayReplaceDocumentation]);
}

export function entityKey({ cacheKey }: Tenant, definition: string, subject: string): string {
  return `${cacheKey}:entity:${definition}:${subject}`;
}

export function checkKey({ cacheKey }: Tenant, code: string): string {
  return `${cacheKey}:check:${code}`;
}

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

  /** Resolves once no change passes for written by these entries. They still say where their entities are. */
  async forgetHashes(keys: readonly string[]): Promise<void> {
    const hashed = keys.filter((key) => this.get(key)?.hash);
    for (const key of hashed) await this.give([key], { ...this.get(key), hash: undefined });
    if (hashed.length > 0) await this.flush();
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
