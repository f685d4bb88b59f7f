import { Counter } from 'prom-client';
import { groupBy } from '../../model/collections.js';
import { type Gap, GAPS } from '../../model/gaps.js';
import { registry } from '../../runtime/metrics.js';

const written = new Counter({
  name: 'tributary_dead_letters_total',
  help: 'Dead letters written.',
  labelNames: ['code'] as const,
  registers: [registry],
});
// Prometheus sees no increase in a series that begins with its first count.
for (const code of Object.keys(GAPS)) written.inc({ code }, 0);

export function countDeadLetters(reasons: readonly Gap[]): void {
  for (const [code, alike] of groupBy(reasons, (reason) => reason.code)) written.inc({ code }, alike.length);
}
