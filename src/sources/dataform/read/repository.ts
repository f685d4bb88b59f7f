import { GoogleError, outcomeOf, unlessNotFound } from '../../../clients/google/errors.js';
import { distinctBy } from '../../../model/collections.js';
import { type Environment, labelOf } from '../../../model/environment.js';
import { DAY } from '../../../model/time.js';
import {
  type Compilation,
  FALLBACK_ENVIRONMENT,
  type ImportMark,
  type LastRun,
} from '../analysis/reading.js';
import type { RepositoryName } from '../client/dataform.js';
import type { CompilationResult, ReleaseConfig } from '../client/replies.js';
import { actionOf } from './action.js';
import { repositoryLabel, unreachable, type Walk } from './findings.js';
import { EnvironmentRuns, History, isPrivate, whole } from './history.js';
import { readResults } from './results.js';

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

/** The compilation that stands for an environment, or why none does. */
export type Choice = { result: CompilationResult; isDoubtful?: boolean } | { whyNone: string };

export interface Selected {
  /** Absent for the fallback. */
  releaseConfig?: string;
  choose: () => Promise<Choice>;
}

/** The environments of a repository that the configuration asks for. */
async function selectEnvironments(history: History, walk: Walk): Promise<Selected[]> {
  const { dataform, configuration, findings } = walk;
  const { releaseConfigs: named, fallback } = configuration.environments;
  const repository = repositoryLabel(history.name);
  const listing = await outcomeOf(dataform.releaseConfigs(history.name));
  if (listing instanceof GoogleError) {
    findings.blindSpot('REPOSITORY_UNREADABLE', repository, listing);
    return [];
  }
  findings.listed(repository, listing);
  const selected = distinctBy(listing.items, ({ name }) => name)
    .filter(({ name, disabled }) => (named.length > 0 ? named.includes(name) : !disabled))
    .map((config) => ({ releaseConfig: config.name, choose: () => released(config, history) }));

  if (listing.unreachable.length > 0)
    findings.blindSpot('REPOSITORY_UNREADABLE', repository, unreachable(listing.unreachable));
  else if (listing.items.length === 0 && fallback === 'COMPILATION')
    return [{ choose: () => lastCompiled(history) }];
  else if (listing.items.length === 0 && fallback === 'INVOCATION_THEN_COMPILATION')
    return [{ choose: () => lastInvokedOrCompiled(history, walk) }];
  else if (selected.length === 0) findings.skipped.push({ reason: 'NO_SELECTED_ENVIRONMENT', repository });
  return selected;
}

/** The live compilation, which after a rollback is not the newest. */
async function released(config: ReleaseConfig, history: History): Promise<Choice> {
  const id = config.releaseCompilationResult;
  if (!id) {
    const failure = config.recentScheduledReleaseRecords?.[0]?.errorStatus?.message;
    const lastAttempt = failure ? `; its last attempt failed: ${failure}` : '';
    return { whyNone: `The release configuration has not produced a compilation yet${lastAttempt}` };
  }
  const result = await history.compilation(id);
  if (!result) return { whyNone: `The compilation ${id} no longer exists` };
  return isPrivate(result) ? { whyNone: `The compilation ${id} is of a workspace` } : { result };
}

async function lastInvokedOrCompiled(history: History, { findings }: Walk): Promise<Choice> {
  const runs = await outcomeOf(history.runs().then(whole));
  if (runs instanceof GoogleError) {
    findings.gap('RUNS_UNREADABLE', labelOf({ ...history.name, name: FALLBACK_ENVIRONMENT }), runs);
    // The newest compilation may be of another branch than the one that runs, and so proves nothing gone.
    return { ...(await lastCompiled(history)), isDoubtful: true };
  }
  for (const run of runs.items) {
    const result = isPrivate(run) ? undefined : await history.compilationOf(run);
    if (result && !isPrivate(result)) return { result };
  }
  return lastCompiled(history);
}

async function lastCompiled(history: History): Promise<Choice> {
  const { items, isCapped } = whole(await history.newestCompilations());
  const result = items.find((compilation) => !isPrivate(compilation));
  if (result) return { result };
  const among = isCapped ? ` among the newest ${items.length} (limits.maxCompilationResultsListed)` : '';
  return {
    whyNone: `The repository has no release configuration, and no compilation outside a workspace${among}`,
  };
}
