import { Counter } from 'prom-client';
import { registry } from '../../runtime/metrics.js';

const lookups = new Counter({
  name: 'tributary_cache_lookups_total',
  help: 'Keys looked up in Redis.',
  labelNames: ['cache', 'result'] as const,
  registers: [registry],
});

export function countLookups(cache: 'catalog' | 'receipts', values: readonly unknown[]): void {
  const hits = values.reduce((count: number, value) => (value ? count + 1 : count), 0);
  lookups.inc({ cache, result: 'hit' }, hits);
  lookups.inc({ cache, result: 'miss' }, values.length - hits);
}
