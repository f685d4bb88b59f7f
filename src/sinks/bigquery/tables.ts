/** The tables in BigQuery. A column may be added here, but never renamed or narrowed. */
import type { Columns, Table } from './schema.js';

export const KEYS = {
  _id: ['text', 'The key of the row.'],
  _origin: [
    'text',
    'The id of the dataset, job, last run or write, result or report whose rows are replaced together.',
  ],
} as const;

/** A table of the catalog, whose rows are merged by `KEYS`. */
function table<const C extends Columns>(declared: Table<C>): Table<C> {
  return { ...declared, columns: { ...declared.columns, ...KEYS } };
}

const ENTITY = {
  namespace: ['text', 'The canonical OpenLineage namespace.'],
  name: ['text', 'The canonical OpenLineage name, in lower case where the store ignores case.'],
  description: ['text', 'As its producer gave it.'],
  owners: ['json', 'A list of names.'],
  tags: ['json', 'A list of `{key, value}`.'],
  properties: ['json', 'What a crawl found: a list of `{name, value}`.'],
  definitions: ['json', 'The names of the job definitions that claim it.'],
  changed_at: ['instant', 'When Tributary last learnt something new of it.'],
} as const;

const DEFINITION = { definition: ['text', 'The job definition that it came through.'] } as const;

const STATED = {
  job_namespace: ['text', 'Of the job that states the edge. Null if a DatasetEvent does.'],
  job_name: ['text', 'Of that job.'],
  ...DEFINITION,
} as const;

const RUN = {
  run_id: ['text', 'The id of the report.'],
  ...DEFINITION,
  finished_at: ['instant', 'When the run ended.'],
} as const;

export const DATASETS = table({
  name: 'datasets',
  description: 'One row for each table, view, topic or path.',
  clusterBy: ['namespace', 'name'],
  columns: {
    ...ENTITY,
    display_name: ['text', 'The name as it was sent.'],
    type: ['text', 'Such as TABLE or VIEW.'],
    sub_type: ['text', 'Such as MATERIALIZED.'],
    location: ['text', 'Where its data is stored.'],
    aliases: ['json', 'A list of its other names.'],
  },
});

export const COLUMNS = table({
  name: 'columns',
  description: 'One row for each column of a dataset.',
  clusterBy: ['dataset_namespace', 'dataset_name'],
  columns: {
    dataset_namespace: ['text', 'Joins datasets.namespace.'],
    dataset_name: ['text', 'Joins datasets.name.'],
    name: ['text', 'A nested field is dotted, and its parent has a row too.'],
    position: ['integer', 'From 1. Null if only lineage names the column.'],
    type: ['text', 'In the words of its store.'],
    description: ENTITY.description,
    tags: ENTITY.tags,
    properties: ENTITY.properties,
    inherited_tags: [
      'json',
      'The sensitive tags from upstream: a list of `{tag, origins, hasMoreOrigins, isIndirect}`.',
    ],
  },
});

export const JOBS = table({
  name: 'jobs',
  description: 'One row for each OpenLineage job or Dataform action.',
  clusterBy: ['namespace', 'name'],
  columns: {
    ...ENTITY,
    integration: ['text', 'Such as SPARK or DBT.'],
    type: ['text', 'Such as MODEL or TASK.'],
    processing_type: ['text', 'BATCH or STREAMING.'],
    parent_namespace: ['text', 'Of the job that runs it.'],
    parent_name: ['text', 'Of that job.'],
    dependencies: [
      'json',
      'The jobs that it runs after and before, and the order of its tasks: `{upstream, downstream, taskOrder}`.',
    ],
    failing_since: ['instant', 'Its first failure since it last completed. Null if it is not failing.'],
    sql: ['text', 'Its SQL. A plain Dataform query needs column lineage on.'],
    source_code: ['text', 'Its code.'],
    source_language: ['text', 'The language of that code.'],
  },
});

/** This table and the next change with every job run. They are apart, so that a run rewrites no other rows. */
export const LAST_RUNS = table({
  name: 'last_runs',
  description: 'One row for each job that has run: its latest run.',
  clusterBy: ['job_namespace', 'job_name'],
  columns: {
    job_namespace: ['text', 'Joins jobs.namespace.'],
    job_name: ['text', 'Joins jobs.name.'],
    state: ['text', 'RUNNING, COMPLETE, FAIL or ABORT.'],
    started_at: ['instant', 'Null if the run sent no START.'],
    last_event_at: ['instant', 'When the run ended, or while it is running, when it was last heard of.'],
    duration_seconds: ['float', 'Null while it is running, or if its start is not known.'],
    error: ['text', 'Why it failed, with secrets masked.'],
  },
});

export const LAST_WRITES = table({
  name: 'last_writes',
  description: 'One row for each dataset that a job run has written: the latest write.',
  clusterBy: ['dataset_namespace', 'dataset_name'],
  columns: {
    dataset_namespace: ['text', 'Joins datasets.namespace.'],
    dataset_name: ['text', 'Joins datasets.name.'],
    written_at: ['instant', 'The time of the event.'],
    row_count: ['integer', 'The rows that the run wrote. Null if its producer does not say.'],
  },
});

export const TABLE_LINEAGE = table({
  name: 'table_lineage',
  description: 'One row for each edge: dataset to job to dataset, and also straight from dataset to dataset.',
  clusterBy: ['from_namespace', 'from_name'],
  columns: {
    from_type: ['text', '`dataset` or `job`.'],
    from_namespace: ['text', 'Of the upstream end.'],
    from_name: ['text', 'Of the upstream end.'],
    to_type: ['text', '`dataset` or `job`.'],
    to_namespace: ['text', 'Of the downstream end.'],
    to_name: ['text', 'Of the downstream end.'],
    ...STATED,
  },
});

export const COLUMN_LINEAGE = table({
  name: 'column_lineage',
  description: 'One row for each edge from a column to a column.',
  clusterBy: ['from_namespace', 'from_name'],
  columns: {
    from_namespace: ['text', 'Of the upstream dataset.'],
    from_name: ['text', 'Of the upstream dataset.'],
    from_column: ['text', 'As lineage spelled it, which may differ in case from columns.name.'],
    to_namespace: ['text', 'Of the downstream dataset.'],
    to_name: ['text', 'Of the downstream dataset.'],
    to_column: ['text', 'As lineage spelled it.'],
    is_indirect: ['boolean', 'The column filters, joins, groups or sorts, and its values do not flow.'],
    transformations: ['json', 'A list of what is done to it.'],
    ...STATED,
  },
});

export const QUALITY_RESULTS = table({
  name: 'quality_results',
  description: 'One row for each check in each run.',
  partitionBy: 'measured_at',
  clusterBy: ['dataset_namespace', 'dataset_name'],
  columns: {
    check_id: ['text', 'The same in all results of a check.'],
    check_name: ['text', 'Unique within its dataset.'],
    description: ['text', 'What is checked.'],
    dataset_namespace: ['text', 'Of the dataset that is tested, or of the first of several.'],
    dataset_name: ['text', 'Of that dataset.'],
    column_name: ['text', 'Null if the whole dataset is tested.'],
    datasets: ['json', 'All that are tested: a list of `{namespace, name}`.'],
    severity: ['text', 'Such as `error` or `warn`, if the producer says.'],
    passed: ['boolean', 'Null for a metric, which measures and does not judge.'],
    metric: ['float', 'The measure. Null for an assertion.'],
    failing_rows: ['integer', 'Of a failed assertion, if more than one row is known to fail.'],
    measured_at: ['instant', 'The time of the event.'],
    job_run_id: ['text', 'The OpenLineage run or Dataform invocation.'],
    ...DEFINITION,
  },
});

export const RUN_REPORTS = table({
  name: 'run_reports',
  description: "One row for each of Tributary's own runs.",
  partitionBy: 'finished_at',
  columns: {
    ...RUN,
    started_at: ['instant', 'When it began.'],
    kind: ['text', 'Such as `batch`, `window` or `crawl`.'],
    status: ['text', 'SUCCESS, WARNING or ERROR.'],
    events_read: ['integer', 'Accepted and rejected.'],
    events_accepted: ['integer', 'Those that had their effect.'],
    events_rejected: ['integer', 'Those that had none.'],
    events_skipped: ['integer', 'Of the rejected, those of other teams.'],
    objects: ['json', 'For each kind of object, how many were created, updated, unchanged and removed.'],
    removals: ['json', 'A list of what it removed.'],
    held_removals: ['json', 'A list of what it would have removed, but for the cap.'],
    crawl: ['json', 'What a crawl read and skipped.'],
  },
});

export const RUN_GAPS = table({
  name: 'run_gaps',
  description: 'One row for each thing that a run had to leave out.',
  partitionBy: 'finished_at',
  columns: {
    ...RUN,
    code: ['text', 'Such as INVALID_FACET.'],
    subject: ['text', 'What it concerns.'],
    message: ['text', 'What happened.'],
    remedy: ['text', 'What to do.'],
    occurrences: ['integer', 'How often it happened in the run.'],
  },
});

export const VERSIONS = {
  name: '_versions',
  description: 'The version of each origin, removed ones too, so that a late write undoes nothing.',
  columns: {
    _origin: KEYS._origin,
    version: ['text', 'Its position in Kafka.'],
    changed_at: ['instant', 'When that was written.'],
    deployment: ['text', 'The cluster and prefix that the position is in.'],
  },
} as const satisfies Table;

export const LAST_EXPORT = {
  name: 'last_export',
  description: 'When the tables were last written. Each merge updates it first, so no two run at once.',
  columns: { merged_at: ['instant', 'When the last merge began.'] },
} as const satisfies Table;

export const TABLES: readonly Table[] = [
  DATASETS,
  COLUMNS,
  JOBS,
  LAST_RUNS,
  LAST_WRITES,
  TABLE_LINEAGE,
  COLUMN_LINEAGE,
  QUALITY_RESULTS,
  RUN_REPORTS,
  RUN_GAPS,
  LAST_EXPORT,
  VERSIONS,
];
