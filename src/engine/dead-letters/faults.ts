/** Tells a fault in Tributary's own code, which waiting does not mend, from the failure of an outside system. */
import { GoogleError } from '../../clients/google/errors.js';
import { CacheLost } from '../../clients/redis/partition-cache.js';
import { FatalError, Outage, UsageError } from '../../runtime/errors.js';
import { retry, type Task } from '../../runtime/waiting.js';

const NO_FAULTS = [Outage, CacheLost, GoogleError, UsageError, FatalError];
/** A race with another writer looks like a fault too, but does not come twice in a row. */
const ATTEMPTS_PER_FAULT = 2;

export function isFault(error: unknown): boolean {
  if (!(error instanceof Error)) return true;
  const isFromOutside =
    NO_FAULTS.some((kind) => error instanceof kind) || error.name.startsWith('KafkaJS') || 'syscall' in error;
  return !isFromOutside && (error.cause === undefined || isFault(error.cause));
}

export type Attempt<T> = { result: T } | { fault: unknown };

/** Does the work through any outage. Gives up only when it has met a fault `attempts` times. */
export async function attempt<T>(
  work: () => Promise<T>,
  { signal, log }: Task,
  attempts = ATTEMPTS_PER_FAULT,
): Promise<Attempt<T>> {
  let faults = 0;
  const retryIf = (error: unknown): boolean =>
    isFault(error) ? (faults += 1) < attempts : !(error instanceof FatalError);
  try {
    return { result: await retry(work, { signal, log, retryIf }) };
  } catch (error) {
    if (signal.aborted || !isFault(error)) throw error;
    return { fault: error };
  }
}

/**
 * Does the work for all the items. After a fault it does each half in turn, and so on, until the items
 * that cause it stand alone and go to `onFault`. The order is kept, and the work must be safe to repeat.
 */
export async function isolateFaults<T>(
  items: readonly T[],
  work: (some: T[]) => Promise<void>,
  onFault: (item: T, fault: unknown) => Promise<void> | void,
  task: Task,
): Promise<void> {
  const isAlone = items.length <= 1;
  const outcome = await attempt(() => work([...items]), task, isAlone ? ATTEMPTS_PER_FAULT : 1);
  if ('result' in outcome) return;
  if (isAlone) {
    for (const item of items) await onFault(item, outcome.fault);
    return;
  }
  const middle = Math.ceil(items.length / 2);
  await isolateFaults(items.slice(0, middle), work, onFault, task);
  await isolateFaults(items.slice(middle), work, onFault, task);
}
