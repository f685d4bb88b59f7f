/**
 * The parts of two facets that state the order of jobs. The rest of them changes with each run, so the fingerprint and
 * `readDependencies` both see a facet only through these functions.
 */
import { isObject, type JsonObject, valueAt } from '../../../model/json.js';

/** Airflow's facet of a task's run, or of a DAG's job. */
export function airflowDependencies({ dag, task, tasks }: JsonObject): JsonObject {
  return {
    dag: valueAt(dag, 'dag_id'),
    task: valueAt(task, 'task_id'),
    upstream: taskIds(valueAt(task, 'upstream_task_ids')),
    downstream: taskIds(valueAt(task, 'downstream_task_ids')),
    tasks: isObject(tasks)
      ? Object.entries(tasks).map(([id, one]) => [id, taskIds(valueAt(one, 'downstream_task_ids')) ?? []])
      : undefined,
  };
}

/** Airflow sends a list, or a set as Python prints it: `['b', 'a']`, in an order that differs between processes. */
function taskIds(sent: unknown): string[] | undefined {
  if (Array.isArray(sent)) return sent.filter((id) => typeof id === 'string').sort();
  if (typeof sent !== 'string' || !/^(?:[[{]|set\()/.test(sent)) return undefined;
  return Array.from(sent.matchAll(/['"]([^'"]+)['"]/g), ([, id = '']) => id).sort();
}

/** The `jobDependencies` facet, without the ids of runs. */
export function jobDependencies({ upstream, downstream, trigger_rule }: JsonObject): JsonObject {
  const withoutRuns = (list: unknown): unknown =>
    Array.isArray(list)
      ? list.map((one) => ({ job: valueAt(one, 'job'), dependency_type: valueAt(one, 'dependency_type') }))
      : list;
  return { upstream: withoutRuns(upstream), downstream: withoutRuns(downstream), trigger_rule };
}
