import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { HttpError } from '../http/messages.js';
import type { ApiAction } from './graph.js';

const Outcome = z.union([
  z.enum(['SUCCEEDED', 'BAD_DATA', 'BROKEN_QUERY', 'SKIPPED', 'DISABLED', 'CANCELLED', 'RUNNING', 'PENDING']),
  z.strictObject({ failureReason: z.string() }),
]);
type Outcome = z.infer<typeof Outcome>;

export const InvocationOptions = z
  .strictObject({
    /** Runs its live compilation, through a workflow config. By default, the newest compilation is run. */
    releaseConfig: z.string(),
    compilation: z.string(),
    /** By default now. */
    startedAt: z.coerce.date(),
    /** By default FAILED if an action failed, and else SUCCEEDED. */
    state: z.enum(['RUNNING', 'CANCELING', 'SUCCEEDED', 'FAILED', 'CANCELLED']),
    /** By an action's name, or its `project.dataset.name`. The others succeed, unless they are disabled. */
    outcomes: z.record(z.string(), Outcome),
    /** By default `<epoch seconds>-<uuid>`. An invocation with the same id is replaced. */
    id: z.string(),
  })
  .partial();
export type InvocationOptions = z.input<typeof InvocationOptions>;

export interface Invocation {
  id: string;
  startedAt: Date;
  state: string;
  timing: object;
  actions: object[];
}

const FAILURES: Partial<Record<string, string>> = {
  BAD_DATA: 'Query error: Assertion failed, expected zero rows. at [12:1]',
  BROKEN_QUERY: 'Query error: Unrecognized name: missing_column at [3:8]',
};

const failureOf = (outcome: Outcome): string | undefined =>
  typeof outcome === 'string' ? FAILURES[outcome] : outcome.failureReason;

export function runActions(
  actions: readonly ApiAction[],
  options: z.infer<typeof InvocationOptions>,
): Invocation {
  const { startedAt = new Date() } = options;
  const outcomes = new Map(Object.entries(options.outcomes ?? {}));
  const unused = new Set(outcomes.keys());
  // Google's times have a varying number of digits.
  const startTime = startedAt.toISOString().replace('Z', '000000Z');
  const endTime = new Date(startedAt.getTime() + 1000).toISOString();

  const ran = actions
    .filter((action) => !action.declaration)
    .map(({ target, canonicalTarget, ...kinds }) => {
      const names = [[target.database, target.schema, target.name].join('.'), target.name];
      const isDisabled = Object.values(kinds).some(
        (kind) => (kind as { disabled?: boolean } | undefined)?.disabled,
      );
      const outcome =
        names.map((name) => outcomes.get(name)).find(Boolean) ?? (isDisabled ? 'DISABLED' : 'SUCCEEDED');
      for (const name of names) unused.delete(name);
      const failureReason = failureOf(outcome);
      const state = failureReason === undefined ? (outcome as string) : 'FAILED';
      const hasEnded = ['SUCCEEDED', 'FAILED', 'CANCELLED'].includes(state);
      return {
        target,
        canonicalTarget,
        // The first value of an enum is a default too.
        state: state !== 'PENDING' && state,
        failureReason,
        invocationTiming: hasEnded ? { startTime, endTime } : state === 'RUNNING' && { startTime },
        bigqueryAction: { jobId: hasEnded && randomUUID() },
      };
    });
  if (unused.size > 0) throw new HttpError(400, `The compilation runs no action ${[...unused].join(', ')}`);

  const { state = ran.some((action) => action.state === 'FAILED') ? 'FAILED' : 'SUCCEEDED' } = options;
  return {
    id: options.id ?? `${Math.floor(startedAt.getTime() / 1000)}-${randomUUID()}`,
    startedAt,
    state,
    timing: { startTime, endTime: state !== 'RUNNING' && state !== 'CANCELING' && endTime },
    actions: ran,
  };
}
