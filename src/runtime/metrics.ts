import { Counter, Gauge, Registry } from 'prom-client';

/**
 * The process's metrics, each declared beside what it counts. They are counted per batch or per call, never
 * per record, and a label's values come from the code or the configuration, never from an event.
 */
export const registry = new Registry();

export function counter<Label extends string>(
  name: string,
  help: string,
  labelNames: Label[],
): Counter<Label> {
  return new Counter({ name, help, labelNames, registers: [registry] });
}

export function gauge(name: string, help: string, labelNames: string[] = []): Gauge {
  return new Gauge({ name, help, labelNames, registers: [registry] });
}
