import { GoogleError, outcomeOf, unlessNotFound } from '../../../clients/google/errors.js';
import { distinctBy } from '../../../model/collections.js';
import { type Environment, labelOf } from '../../../model/environment.js';
import { DAY } from '../../../model/time.js';
import type { Compilation, ImportMark, LastRun } from '../analysis/reading.js';
import type { RepositoryName } from '../client/dataform.js';
import { actionOf } from './action.js';
import { EnvironmentRuns, History, whole } from './history.js';
import { type Choice, FALLBACK_ENVIRONMENT, selectEnvironments } from './environments.js';
import { readResults } from './results.js';
import type { Walk } from './findings.js';

/** Reads each environment of a repository, one call at a time. */
export async function readRepository(
  name: RepositoryName,
  marks: ReadonlyMap<string, ImportMark>,
  walk: Walk,
): Promise<void> {
  const { findings, startedAt } = walk;
  const { capabilities, quality } = walk.configuration;
  const history = new History(name, walk);
  const firstMark = { since: Math.max(0, startedAt - quality.firstImportLookbackDays * DAY), done: [] };
  const environments = (await selectEnvironments(history, walk)).map((selected) => {
    const environment: Environment = { ...name, name: selected.releaseConfig ?? FALLBACK_ENVIRONMENT };
    return { ...selected, environment, mark: marks.get(labelOf(environment)) ?? firstMark };
  });
  const listedSince = Math.min(...environments.map(({ mark }) => mark.since));

  for (const { environment, releaseConfig, choose, mark } of environments) {
    const compilation = await outcomeOf(
      choose().then((choice) => readCompilation(environment, choice, walk)),
    );
    if (compilation instanceof GoogleError) {
      findings.blindSpot('REPOSITORY_UNREADABLE', labelOf(environment), compilation);
      continue;
    }
    const runs = new EnvironmentRuns(compilation, history, releaseConfig);
    findings.compilations.push({
      ...compilation,
      ...(capabilities.qualityChecks && (await readResults(runs, mark, listedSince, walk))),
      ...(capabilities.runMetadata && { lastRuns: await readLastRuns(runs, walk) }),
    });
  }
}

const STATES_OF_HAVING_RUN = ['SUCCEEDED', 'FAILED', 'CANCELLED'];

/** Looks at neither the mark nor the clock, so that only a new run can change the answer. */
async function readLastRuns(environment: EnvironmentRuns, walk: Walk): Promise<Map<string, LastRun>> {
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

async function readCompilation(environment: Environment, choice: Choice, walk: Walk): Promise<Compilation> {
  const { dataform, findings } = walk;
  const label = labelOf(environment);
  const missing = (why: string): Compilation => {
    findings.gap('NO_COMPILATION_RESULT', label, why);
    return { environment, defaultProject: environment.project, actions: [], isBroken: true };
  };
  if ('whyNone' in choice) return missing(choice.whyNone);

  const { name: id, codeCompilationConfig, compilationErrors } = choice.result;
  const listed = await unlessNotFound(dataform.compilationActions(environment, id));
  if (!listed) return missing(`The compilation ${id} no longer exists`);
  const defaultProject = codeCompilationConfig?.defaultDatabase || environment.project;
  const actions = listed.flatMap((action) => (action ? [actionOf(action, defaultProject)] : []));

  const [error] = compilationErrors;
  if (error) {
    const more = compilationErrors.length > 1 ? `${compilationErrors.length} errors, the first: ` : '';
    const place = error.path ? `${error.path}: ` : '';
    findings.gap('COMPILATION_ERRORS', label, `${more}${place}${error.message ?? 'no message'}`);
  }
  const malformed = listed.length - actions.length;
  if (malformed > 0)
    findings.gap(
      'COMPILATION_ERRORS',
      label,
      `Malformed actions are left out: ${malformed} of ${listed.length}`,
    );
  return {
    environment,
    defaultProject,
    actions: distinctBy(actions, ({ target }) => target),
    isBroken: error !== undefined || malformed > 0 || choice.isDoubtful === true,
  };
}
