/** The order in which jobs run. It is control flow, so it is an attribute of a job and never becomes lineage. */
import { z } from 'zod';
import { distinctBy } from './collections.js';
import { refLabel } from './ref.js';

export const JobName = z.object({ namespace: z.string(), name: z.string() });
export type JobName = z.infer<typeof JobName>;

export const TaskOrder = z.array(z.object({ from: z.string(), to: z.string() }));

export interface Dependencies {
  /** The jobs that this one runs after. They need not be in the catalog. */
  upstream: JobName[];
  /** The jobs that run after this one. */
  downstream: JobName[];
  /** Of an Airflow DAG: the ids of each task and of one that follows it. */
  taskOrder: z.infer<typeof TaskOrder>;
}

export const DependencyAttributes = z.object({
  upstreamJobs: z.array(JobName).optional(),
  downstreamJobs: z.array(JobName).optional(),
  triggeringJobs: z
    .array(JobName)
    .optional()
    .describe('Those of its upstream jobs that started one run. The lists of all runs add up.'),
  taskOrder: TaskOrder.optional(),
});
export type DependencyAttributes = z.infer<typeof DependencyAttributes>;

export function distinctJobs(jobs: readonly JobName[]): JobName[] {
  return distinctBy(jobs, refLabel);
}

/** Nothing if no event has spoken of the job's dependencies. */
export function dependenciesOf(attributes: DependencyAttributes): Dependencies | undefined {
  const { upstreamJobs, downstreamJobs, triggeringJobs, taskOrder } = attributes;
  if (!upstreamJobs && !downstreamJobs && !triggeringJobs && !taskOrder) return undefined;
  return {
    upstream: distinctJobs([...(upstreamJobs ?? []), ...(triggeringJobs ?? [])]),
    downstream: downstreamJobs ?? [],
    taskOrder: taskOrder ?? [],
  };
}
