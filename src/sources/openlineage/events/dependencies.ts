/** Reads which jobs a job runs after and before. */
import { z } from 'zod';
import { distinctBy } from '../../../model/collections.js';
import { type DependencyAttributes, distinctJobs, type JobName } from '../../../model/dependencies.js';
import { refLabel } from '../../../model/ref.js';
import { type Facets, optionalText, requiredText, shortList, text } from './facets.js';
import type { Naming } from './naming.js';

/** Of each list. A DAG that is generated can have many thousands of tasks. */
const MAX_DEPENDENCIES = 1000;

const Job = z.object({ namespace: requiredText, name: requiredText });
const List = z.array(z.unknown()).nullish();
const JobDependencies = z.object({ upstream: List, downstream: List, trigger_rule: optionalText });
const Dependency = z.object({ job: Job, dependency_type: optionalText });
/** Airflow's facets have no schema and have changed often, so a part that does not fit says nothing and is no gap. */
const Airflow = z
  .object({
    dag: text.optional(),
    task: text.optional(),
    upstream: z.array(text).optional(),
    downstream: z.array(text).optional(),
    tasks: z.array(z.tuple([text, z.array(text)])).optional(),
  })
  .catch({});
const Exported = z.object({
  dependencies: z
    .object({
      upstream: shortList(Job),
      downstream: shortList(Job),
      taskOrder: shortList(z.object({ from: text, to: text })),
    })
    .optional(),
});

type Stated = DependencyAttributes;

export function readDependencies(job: JobName, facets: Facets, runFacets: Facets, naming: Naming): Stated {
  const exported = facets.read('tributary', Exported)?.dependencies;
  if (exported) {
    const { upstream, downstream, taskOrder } = exported;
    return { upstreamJobs: upstream, downstreamJobs: downstream, taskOrder };
  }
  const stated = [ofAirflowTask(job, runFacets, naming), ofJobDependencies(runFacets)];
  const named = (key: 'upstreamJobs' | 'downstreamJobs' | 'triggeringJobs'): JobName[] | undefined => {
    if (stated.every((one) => !one[key])) return undefined;
    const others = stated
      .flatMap((one) => one[key] ?? [])
      .map((other) => naming.job(other))
      .filter((other) => refLabel(other) !== refLabel(job));
    return distinctJobs(others).slice(0, MAX_DEPENDENCIES);
  };
  return {
    upstreamJobs: named('upstreamJobs'),
    downstreamJobs: named('downstreamJobs'),
    triggeringJobs: named('triggeringJobs'),
    taskOrder: ofAirflowDag(facets),
  };
}

function ofAirflowTask(job: JobName, runFacets: Facets, naming: Naming): Stated {
  const { dag, task, upstream, downstream } = runFacets.read('airflow', Airflow) ?? {};
  if (!dag || !task) return {};
  const jobOf = (id: string): JobName => ({ namespace: job.namespace, name: `${dag}.${id}` });
  // A job that a task starts can carry the task's facet, but it does not have the task's place in the DAG.
  if (naming.job(jobOf(task)).name !== job.name) return {};
  return { upstreamJobs: upstream?.map(jobOf), downstreamJobs: downstream?.map(jobOf) };
}

function ofAirflowDag(facets: Facets): Stated['taskOrder'] {
  const pairs = facets
    .read('airflow', Airflow)
    ?.tasks?.flatMap(([from, following]) => following.map((to) => ({ from, to })));
  return pairs && distinctBy(pairs, ({ from, to }) => `${from} ${to}`).slice(0, MAX_DEPENDENCIES);
}

/** Where any one of several jobs can start this one, a run names only those that did. */
function ofJobDependencies(runFacets: Facets): Stated {
  const facet = runFacets.read('jobDependencies', JobDependencies);
  const [upstream = [], downstream = []] = (['upstream', 'downstream'] as const).map((side) =>
    runFacets.each(`jobDependencies.${side}`, facet?.[side] ?? [], Dependency),
  );
  const jobsOf = (list: typeof upstream): JobName[] => list.map(({ job }) => job);
  const isPartial =
    facet?.trigger_rule?.startsWith('ONE_') === true ||
    upstream.some(({ dependency_type }) => dependency_type === 'IMPLICIT_ASSET_DEPENDENCY');
  return {
    [isPartial ? 'triggeringJobs' : 'upstreamJobs']: facet?.upstream ? jobsOf(upstream) : undefined,
    downstreamJobs: facet?.downstream ? jobsOf(downstream) : undefined,
  };
}
