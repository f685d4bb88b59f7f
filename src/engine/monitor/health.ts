import type { Condition, ConsumerHealth } from '../../clients/kafka/consumer-health.js';
import { messageOf } from '../../runtime/errors.js';
import { failures } from '../../runtime/failures.js';
import type { Wait } from '../../runtime/watchdog.js';
import type { Heartbeat } from './heartbeats.js';

/** Well above the longest that a call to Kafka takes to fail, with all its retries. */
export const STUCK_AFTER_MS = 600_000;

export interface Consumer {
  stage: string;
  vitals: ConsumerHealth;
}

interface Waiting {
  waitingFor?: string;
  waitingSeconds?: number;
}

/** The body of `/livez` and `/readyz`. */
export interface HealthReport extends Waiting {
  live: boolean;
  ready: boolean;
  state: 'starting' | 'serving' | 'stopping';
  consumers: ({ stage: string } & Omit<Condition, 'wait'> & Waiting)[];
}

/**
 * A process is live unless a restart would help. It is ready once it has shown that it can take over from
 * the one that it replaces. No outage undoes either: all replicas would go at once, and the endpoint with them.
 */
export class Health {
  private served?: readonly Consumer[];

  /** The signal is that of the whole process. */
  constructor(
    private readonly signal: AbortSignal,
    private readonly stuckAfterMs = STUCK_AFTER_MS,
  ) {}

  serving(consumers: readonly Consumer[]): void {
    this.served = consumers;
  }

  consumers(): (Consumer & Condition)[] {
    return (this.served ?? []).map((one) => ({ ...one, ...one.vitals.condition(this.stuckAfterMs) }));
  }

  stuck(): Heartbeat['stuck'] {
    return (this.served ?? []).flatMap(({ stage, vitals }) =>
      vitals.stuck(this.stuckAfterMs).map(({ batch, silentMs }) => ({
        stage,
        work: batch ? `A batch of ${batch}` : `A consumer of ${stage}`,
        since: Math.round(Date.now() - silentMs),
      })),
    );
  }

  report(): HealthReport {
    const consumers = this.consumers();
    const state = this.signal.aborted ? 'stopping' : this.served ? 'serving' : 'starting';
    const live = consumers.every((one) => one.state !== 'stuck');
    return {
      live,
      ready: live && state === 'serving' && consumers.every(({ vitals }) => vitals.hasJoined),
      state,
      ...(state === 'starting' && startupFailure()),
      consumers: consumers.map(({ stage, state, partitions, wait }) => ({
        stage,
        state,
        partitions,
        ...shown(wait),
      })),
    };
  }
}

export function secondsOf({ since }: Wait): number {
  return Math.round((performance.now() - since) / 1000);
}

/** Before the consumers run, any work that is being retried holds up the start. */
function startupFailure(): Waiting | undefined {
  const [failure] = failures.current();
  if (!failure) return undefined;
  return {
    waitingFor: messageOf(failure.error),
    waitingSeconds: Math.round((Date.now() - failure.firstAt) / 1000),
  };
}

function shown(wait: Wait | undefined): Waiting | undefined {
  return wait && { waitingFor: wait.reason, waitingSeconds: secondsOf(wait) };
}
