import { setMaxListeners } from 'node:events';
import type { Consumer } from 'kafkajs';
import type { Task } from '../../runtime/waiting.js';
import type { ConsumerHealth } from './consumer-health.js';

export interface Position {
  topic: string;
  partition: number;
  /** The first offset that has yet to have its effect. */
  next: number;
}

/** What a member holds between two rebalances, for work that spans its batches. */
export interface Assignment {
  partitions: Omit<Position, 'next'>[];
  /** Aborted once the member has rejoined, crashed or been told to stop. */
  signal: AbortSignal;
  commit: (positions: readonly Position[]) => Promise<void>;
  /** Runs work outside the handler under a watchdog, so that the member's health shows it. */
  attend: (work: (task: Task) => Promise<void>) => Promise<void>;
}

export function assignmentOf(
  consumer: Consumer,
  held: Record<string, number[]>,
  vitals: ConsumerHealth,
  { signal, log }: Task,
): Assignment {
  setMaxListeners(0, signal);
  return {
    partitions: Object.entries(held).flatMap(([topic, some]) =>
      some.map((partition) => ({ topic, partition })),
    ),
    signal,
    commit: (positions) =>
      consumer.commitOffsets(
        positions.map(({ next, ...partition }) => ({ ...partition, offset: String(next) })),
      ),
    async attend(work) {
      signal.throwIfAborted();
      await vitals.watch(() => work({ signal, log }));
    },
  };
}
