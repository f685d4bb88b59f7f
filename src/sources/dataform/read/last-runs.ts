import { GoogleError } from '../../../clients/google/errors.js';
import type { LastRun } from '../analysis/reading.js';
import { labelOf } from '../../../model/environment.js';
import type { EnvironmentRuns } from './environment-runs.js';
import { whole } from './history.js';
import type { Walk } from './walk.js';

const STATES_OF_HAVING_RUN = ['SUCCEEDED', 'FAILED', 'CANCELLED'];

/** Looks at neither the mark nor the clock, so that only a new run can change the answer. */
export async function readLastRuns(environment: EnvironmentRuns, walk: Walk): Promise<Map<string, LastRun>> {
  const { compilation, history } = environment;
  const lastRuns = new Map<string, LastRun>();
  const runnable = compilation.actions.filter(({ kind, disabled }) => kind !== 'DECLARATION' && !disabled);
  const sought = new Set(runnable.map(({ target }) => target));
  let share = walk.configuration.limits.maxInvocationsQueriedPerEnvironment;
  try {
    for (const run of sought.size > 0 ? whole(await history.runs()).items : []) {
      if (!run.isFinished || !(await environment.has(run))) continue;
      for (const { target, state, at } of await environment.outcomesOf(run))
        if (STATES_OF_HAVING_RUN.includes(state) && sought.delete(target))
          lastRuns.set(target, { at, state });
      if (sought.size === 0 || --share === 0) break;
    }
  } catch (error) {
    // Going on could pass an older run off as the last.
    if (!(error instanceof GoogleError)) throw error;
    walk.findings.gap('RUNS_UNREADABLE', labelOf(compilation.environment), error);
  }
  return lastRuns;
}
