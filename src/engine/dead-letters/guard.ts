/** Keeps one record from holding up its partition, whether it makes our code throw or kills the process. */
import { GoogleError } from '../../clients/google/errors.js';
import type { Batch, Subscription } from '../../clients/kafka/consumer.js';
import { type KafkaRecord, positionOf } from '../../clients/kafka/record.js';
import type { Cache } from '../../clients/redis/cache.js';
import { CacheLost } from '../../clients/redis/partition-cache.js';
import { type Gap, gap } from '../../model/gaps.js';
import { FatalError, messageOf, Outage, UsageError } from '../../runtime/errors.js';
import { retry, type Task } from '../../runtime/waiting.js';
import { CrashGuard } from './crash-guard.js';

export interface Failure {
  /** As the consumer got it. The value of a large record is still in its chunks. */
  record: KafkaRecord;
  reason: Gap;
  /** The record has killed the process, so it must not be parsed. */
  hasCrashed?: true;
}

interface StageSubscription extends Subscription {
  /** Splits a record that holds many things, so that a fault costs only those that cause it. */
  partsOf?: (record: KafkaRecord) => Promise<KafkaRecord[]>;
  /** Makes the record a dead letter, and reports it. */
  setAside: (failure: Failure, batch: Batch) => Promise<void>;
}

const CRASH_MESSAGE =
  'The process died on this record again and again, most likely for lack of memory. It is not tried again by itself';

export function guarded(cache: Cache, subscription: StageSubscription): Subscription {
  const crashGuard = new CrashGuard(cache, subscription.group);
  const killers = new WeakSet<KafkaRecord>();
  const { onOvertaken } = subscription;
  return {
    ...subscription,
    // Reading the batch once more must neither kill the process nor fail for ever.
    onOvertaken:
      onOvertaken &&
      (async (batch) => {
        const records = batch.records.filter((record) => !killers.has(record));
        await onOvertaken({ ...batch, records }).catch((error: unknown) => {
          if (!isFault(error)) throw error;
          faultGap('the recheck of an uncommitted batch', error, batch);
        });
      }),
    onAssigned: (partitions) => {
      crashGuard.onAssigned();
      subscription.onAssigned?.(partitions);
    },
    handle: async (batch) => {
      const work = new GuardedBatch(subscription, batch);
      await crashGuard.handle(batch, {
        work: (records) => work.handle(records),
        onKiller: async (record) => {
          killers.add(record);
          const reason = gap('PROCESSING_FAILED', positionOf(record), CRASH_MESSAGE);
          await work.setAside({ record, reason, hasCrashed: true });
        },
      });
      return { rejected: Math.min(work.rejected, batch.records.length) };
    },
  };
}

/** Logs where the fault is, for the bug report, and gives the gap that reports it. */
export function faultGap(subject: string, fault: unknown, { log }: Pick<Task, 'log'>): Gap {
  const stack = fault instanceof Error ? fault.stack?.replace(fault.message, '') : undefined;
  const reason = gap('PROCESSING_FAILED', subject, messageOf(fault));
  log.error({ subject: reason.subject, error: reason.message, stack }, 'A fault in Tributary');
  return reason;
}

class GuardedBatch {
  rejected = 0;

  constructor(
    private readonly subscription: StageSubscription,
    private readonly batch: Batch,
  ) {}

  handle(records: KafkaRecord[]): Promise<void> {
    const onFault = (record: KafkaRecord, fault: unknown): Promise<void> => this.salvage(record, fault);
    return isolateFaults(records, (some) => this.work(some), onFault, this.batch);
  }

  async setAside(failure: Failure): Promise<void> {
    const { subscription, batch } = this;
    await retry(() => subscription.setAside(failure, batch), batch);
    batch.log.warn({ record: positionOf(failure.record), error: failure.reason.message }, 'Set aside');
    this.rejected += 1;
  }

  private async work(records: KafkaRecord[]): Promise<void> {
    const { rejected = 0 } = (await this.subscription.handle({ ...this.batch, records })) ?? {};
    this.rejected += rejected;
  }

  /** Handles the parts of the record that can be handled. The dead letter still holds the whole record. */
  private async salvage(record: KafkaRecord, fault: unknown): Promise<void> {
    const { subscription, batch } = this;
    const split = await attempt(async () => (await subscription.partsOf?.(record)) ?? [], batch);
    const parts = 'result' in split ? split.result : [];
    if (parts.length > 1) {
      let hasFailed = false;
      const onFault = (): void => {
        hasFailed = true;
      };
      await isolateFaults(parts, (some) => this.work(some), onFault, batch);
      if (!hasFailed) return;
    }
    await this.setAside({ record, reason: faultGap(positionOf(record), fault, batch) });
  }
}

// Tells a fault in Tributary's own code, which waiting does not mend, from the failure of an outside system.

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
