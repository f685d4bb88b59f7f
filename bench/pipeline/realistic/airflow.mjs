/** The events of an Airflow DAG whose tasks run SQL in a database. */
import { Facets } from './facets.mjs';

const facets = new Facets('https://github.com/apache/airflow/tree/providers-openlineage/2.8.0');
const OPERATOR = 'airflow.providers.common.sql.operators.sql.SQLExecuteQueryOperator';

export const airflow = {
  producer: facets.producer,
  store: 'postgres://reporting.internal:5432',
  /**
   * `create` names its output only on completing, and `transfer` names nothing then. `mapped` runs twice under one
   * parent, and only the second run reads the lookup table.
   */
  styles: { insert: 0.5, create: 0.4, transfer: 0.05, mapped: 0.05 },
  nameOf: (pipeline, { output }) => `${pipeline.name}.${taskOf(output)}`,

  ofParent: (run) => ({
    jobFacets: jobFacetsOf('DAG'),
    runFacets: { airflowDagRun: facets.facet('Run', dagRunOf(run)), ...environment(run) },
  }),

  *runsOf(job, run) {
    if (job.style === 'mapped') yield eventsOf(job, job.inputs, { ...run, fails: false });
    yield eventsOf(job, [...job.inputs, job.lookup], run);
  },
};

function eventsOf(job, read, run) {
  const inputs = read.map(({ table }) => datasetOf(table));
  const output = datasetOf(job.output);
  output.facets.columnLineage = facets.columnLineage(job);
  output.facets.documentation = facets.documentation(job.output);
  const runFacets = { airflow: taskFacet(job, run), parent: facets.parent(run), ...environment(run) };
  const event = { jobFacets: { ...jobFacetsOf('TASK'), sql: facets.sql(job) }, runFacets, inputs };
  const start = { ...event, eventType: 'START', outputs: job.style === 'create' ? [] : [output] };
  if (run.fails)
    return [
      start,
      { ...start, eventType: 'FAIL', runFacets: { ...runFacets, errorMessage: facets.error() } },
    ];
  const named = job.style === 'transfer' ? { inputs: [] } : { outputs: [output] };
  return [start, { ...event, eventType: 'COMPLETE', ...named }];
}

function taskOf(output) {
  return `build_${output.name.split('.').at(-1)}`;
}

function datasetOf({ namespace, name, fields }) {
  return {
    namespace,
    name,
    facets: { schema: facets.schema(fields.map((one) => ({ ...one, fields: [] }))) },
  };
}

function jobFacetsOf(type) {
  return {
    jobType: facets.jobType('AIRFLOW', type),
    ownership: facets.facet('OwnershipJob', { owners: [{ name: 'data-platform' }] }),
  };
}

function environment({ startedAt }) {
  return {
    nominalTime: facets.facet('NominalTimeRun', { nominalStartTime: startedAt, nominalEndTime: startedAt }),
    processing_engine: facets.engine('Airflow', '3.1.0'),
    tags: facets.facet('TagsRun', { tags: [{ key: 'client_version', value: '1.40.0', source: 'CLIENT' }] }),
  };
}

function dagRunOf({ pipeline: { name }, startedAt }) {
  const dates = ['data_interval_start', 'data_interval_end', 'logical_date', 'run_after', 'start_date'];
  return {
    dag: { dag_id: name, fileloc: `/opt/airflow/dags/${name}.py`, owner: 'data-platform', timetable: {} },
    dagRun: {
      dag_id: name,
      conf: {},
      run_id: `scheduled__${startedAt}`,
      run_type: 'scheduled',
      ...Object.fromEntries(dates.map((key) => [key, startedAt])),
    },
  };
}

function taskFacet(job, run) {
  const { jobs, name } = run.pipeline;
  const neighbour = (step) => {
    const other = jobs[jobs.indexOf(job) + step];
    return other ? `['${taskOf(other.output)}']` : '[]';
  };
  const flags = ['depends_on_past', 'multiple_outputs', 'wait_for_downstream', 'retry_exponential_backoff'];
  const task = {
    task_id: taskOf(job.output),
    upstream_task_ids: neighbour(-1),
    downstream_task_ids: neighbour(1),
    operator_class: OPERATOR.split('.').at(-1),
    operator_class_path: OPERATOR,
    ...Object.fromEntries(flags.map((key) => [key, false])),
    mapped: job.style === 'mapped',
    executor_config: {},
    inlets: '[]',
    outlets: '[]',
    priority_weight: 1,
    queue: 'default',
    retries: 2,
    trigger_rule: 'all_success',
  };
  const url = `https://airflow.internal/dags/${name}/runs/${run.startedAt}/tasks/${task.task_id}`;
  const taskInstance = { log_url: url, try_number: 1, map_index: -1 };
  return facets.facet('Run', { ...dagRunOf(run), task, taskInstance, taskUuid: run.random.uuid(0) });
}
