import { GoogleError, outcomeOf } from '../../../clients/google/errors.js';
import { DAY } from '../../../model/time.js';
import type { ImportMark } from '../analysis/reading.js';
import { type Environment, labelOf } from '../../../model/environment.js';
import type { RepositoryName } from '../client/dataform.js';
import { readCompilation } from './compilation.js';
import { EnvironmentRuns } from './environment-runs.js';
import { FALLBACK_ENVIRONMENT, selectEnvironments } from './environments.js';
import { History } from './history.js';
import { readLastRuns } from './last-runs.js';
import { readResults } from './results.js';
import type { Walk } from './walk.js';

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
