import { once } from 'node:events';
import type { Area } from '../../engine/plugin.js';
import { redact } from '../../model/redact.js';
import { messageOf } from '../../runtime/errors.js';
import { failed, type Finding } from '../../runtime/finding.js';
import { sleep, type Task } from '../../runtime/waiting.js';

export interface AreaFinding extends Finding {
  area: string;
}

const LIMIT_SECONDS = 45;

/** Always resolves, and in bounded time, whatever the checks do. */
export async function examine(areas: readonly Area[], task: Task): Promise<AreaFinding[]> {
  return (await Promise.all(areas.map((area) => examineOne(area, task)))).flat();
}

async function examineOne(area: Area, { signal: stop, log }: Task): Promise<AreaFinding[]> {
  const { name, limitSeconds = LIMIT_SECONDS, tidySeconds = 0 } = area;
  const cutOff = new AbortController();
  const timer = setTimeout(() => cutOff.abort(), limitSeconds * 1000);
  const signal = AbortSignal.any([stop, cutOff.signal]);
  const done = new AbortController();
  const findings: Finding[] = [];

  const gather = async (): Promise<void> => {
    signal.throwIfAborted();
    for await (const finding of await area.check({ signal, log })) findings.push(finding);
  };
  const giveUp = async (): Promise<void> => {
    await once(signal, 'abort', { signal: done.signal });
    await sleep(tidySeconds * 1000, done.signal);
    signal.throwIfAborted();
  };
  try {
    await Promise.race([gather(), giveUp()]);
  } catch (error) {
    const check = 'remaining checks';
    if (stop.aborted) findings.push(failed(check, 'They were interrupted', 'Run the doctor again.'));
    else if (signal.aborted)
      findings.push(
        failed(
          check,
          `They took more than ${limitSeconds} seconds`,
          'Check the network, and the load of the server.',
        ),
      );
    else findings.push(failed(check, messageOf(error), 'Mend that, and run the doctor again.'));
  } finally {
    clearTimeout(timer);
    done.abort();
  }
  return findings.map((finding) => ({ area: name, ...finding, message: redact(finding.message) }));
}
