import type { Cache } from '../../../clients/redis/cache.js';
import { type Receipt, RECEIPT_SECONDS } from './receipts.js';

const RECEIPTS_PER_WRITE = 100;

/** The receipts that one batch concerns. They are read at once and written by the hundred. */
export class BatchReceipts {
  private readonly unwritten = new Map<string, Receipt>();

  private constructor(
    private readonly cache: Cache,
    private readonly receipts: Map<string, Receipt | undefined>,
  ) {}

  static async read(cache: Cache, keys: readonly string[]): Promise<BatchReceipts> {
    const cached = await cache.get<Receipt>(keys);
    return new BatchReceipts(cache, new Map(keys.map((key, index) => [key, cached[index]])));
  }

  get(key: string): Receipt | undefined {
    return this.receipts.get(key);
  }

  /** Resolves once the cache has none of them. */
  async revoke(keys: readonly string[]): Promise<void> {
    for (const key of keys) this.unwritten.delete(key);
    if (keys.some((key) => this.receipts.get(key))) await this.cache.delete(keys);
  }

  async give(keys: readonly string[], receipt: Receipt): Promise<void> {
    for (const key of keys) for (const map of [this.receipts, this.unwritten]) map.set(key, receipt);
    if (this.unwritten.size >= RECEIPTS_PER_WRITE) await this.flush();
  }

  async flush(): Promise<void> {
    const entries = [...this.unwritten];
    this.unwritten.clear();
    await this.cache.set(entries, RECEIPT_SECONDS);
  }
}
