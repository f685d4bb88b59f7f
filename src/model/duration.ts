import type { LastRun } from './activity.js';

/** How long a run took. It is not known while the run goes on, or if the run sent no START. */
export function durationSeconds({ state, at, startedAt }: LastRun): number | undefined {
  if (state === 'RUNNING' || startedAt === undefined || startedAt > at) return undefined;
  return (at - startedAt) / 1_000_000;
}
