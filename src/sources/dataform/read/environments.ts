import { GoogleError, outcomeOf } from '../../../clients/google/errors.js';
import { distinctBy } from '../../../model/collections.js';
import { labelOf } from '../../../model/environment.js';
import type { CompilationResult, ReleaseConfig } from '../client/replies.js';
import { repositoryLabel, unreachable, type Walk } from './findings.js';
import { type History, isPrivate, whole } from './history.js';

export const FALLBACK_ENVIRONMENT = 'default';

/** The compilation that stands for an environment, or why none does. */
export type Choice = { result: CompilationResult; isDoubtful?: boolean } | { whyNone: string };

export interface Selected {
  /** Absent for the fallback. */
  releaseConfig?: string;
  choose: () => Promise<Choice>;
}

/** The environments of a repository that the configuration asks for. */
export async function selectEnvironments(history: History, walk: Walk): Promise<Selected[]> {
  const { dataform, configuration, findings } = walk;
  const { releaseConfigs: named, fallback } = configuration.environments;
  const repository = repositoryLabel(history.name);
  const listing = await outcomeOf(dataform.releaseConfigs(history.name));
  if (listing instanceof GoogleError) {
    findings.blindSpot('REPOSITORY_UNREADABLE', repository, listing);
    return [];
  }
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
