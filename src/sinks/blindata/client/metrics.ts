import { Counter, Histogram } from 'prom-client';
import type { Answer } from '../../../clients/http/http.js';
import { registry } from '../../../runtime/metrics.js';

const labelNames = ['connection', 'route', 'method'] as const;

const calls = new Counter({
  name: 'tributary_blindata_calls_total',
  help: 'Calls to Blindata, by the class of their status, or "none" if no answer came.',
  labelNames: [...labelNames, 'status'],
  registers: [registry],
});
const latency = new Histogram({
  name: 'tributary_blindata_call_seconds',
  help: 'How long calls to Blindata took, without the wait for their turn.',
  labelNames,
  buckets: [0.025, 0.1, 0.25, 0.5, 1, 2.5, 10, 30],
  registers: [registry],
});

export async function measured(
  labels: Record<(typeof labelNames)[number], string>,
  call: () => Promise<Answer>,
): Promise<Answer> {
  const end = latency.startTimer(labels);
  let status = 'none';
  try {
    const answer = await call();
    status = `${Math.floor(answer.status / 100)}xx`;
    return answer;
  } finally {
    end();
    calls.inc({ ...labels, status });
  }
}
