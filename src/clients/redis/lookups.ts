import { counter } from '../../runtime/metrics.js';

const lookups = counter('tributary_cache_lookups_total', 'Keys looked up in Redis.', ['cache', 'result']);

export function countLookups(cache: 'catalog' | 'receipts', values: readonly unknown[]): void {
  const hits = values.reduce((count: number, value) => (value ? count + 1 : count), 0);
  lookups.inc({ cache, result: 'hit' }, hits);
  lookups.inc({ cache, result: 'miss' }, values.length - hits);
}
