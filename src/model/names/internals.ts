/** What an engine makes for itself, and reports as if it were a dataset. */
import type { DatasetName } from './dataset-name.js';

/** Matched against a path with a slash at each end. */
const INTERNAL_PATHS = [
  // The logs and manifests of Delta, Hudi and Spark's file sink.
  /\/(?:_delta_log|_symlink_format_manifest|\.hoodie|_spark_metadata)\//,
  // Iceberg's metadata files, and its metadata tables by path. A folder named `metadata` alone may be anybody's.
  /\/metadata\/(?:[^/]*\.metadata\.json(?:\.gz)?|snap-\d[^/]*\.avro|[^/]*-m\d+\.avro|[^/]*\.(?:stats|puffin)|version-hint\.text)\/$/,
  /\.db\/[^/]+\/metadata\//,
  /#(?:all_)?(?:snapshots|history|manifests|partitions|refs|entries|(?:data_|delete_)?files)\/$/,
  // What committers and Parquet leave beside the data.
  /\/(?:_(?:committed|started)_\d+|_(?:common_)?metadata|\.[^/]+\.crc)\/$/,
  // Checkpoints of Spark's streams, of its RDDs, and of Flink. A folder named `checkpoints` alone may hold models.
  /\/[_.]checkpoints?\//,
  /\/[^/]{0,64}checkpoint[^/]{0,64}\/(?:[^/]+\/){0,2}(?:(?:offsets|commits|sources|state)\/\d+\/|(?:offsets|commits)\/$)/i,
  /\/checkpoints?\/(?:[^/]+\/){1,2}(?:sources|state)\/$/i,
  /\/[0-9a-f-]{36}\/rdd-\d+\//,
  /\/[0-9a-f]{32}\/chk-\d+\//,
  // The staging folders of Spark's BigQuery connector, YARN, Hive, Impala and Trino.
  /\/(?:\.spark-bigquery-|\.(?:sparkS|s)taging\/|\.hive-staging|-ext-1000\d\/|_impala_insert_staging\/|\.trino-staging)/,
  /^\/tmp\/(?:hive(?:-[^/]+)?|presto-[^/]+)\/(?:[^/]+\/)?[0-9a-f-]{36}\//,
  // The list of files that Spark's Redshift connector leaves in its temporary folder.
  /[/_-]te?mp(?:dir)?\/[0-9a-f-]{36}\/manifest\.json\/$/,
];

/** Matched against the whole name, by the store's scheme. */
const INTERNAL_TABLES: Record<string, RegExp[] | undefined> = {
  bigquery: [
    // The hidden datasets of query results, scripts and sessions.
    /(?:^|\.)(?:_(?:script)?[0-9a-f]{32,}|_SESSION)\.[^.]+$/,
    // Query results, and what the connectors for Spark and Beam materialize.
    /(?:^|\.)(?:anon(?:ev_?)?[0-9a-f_]{32,}|_[sb][bq]c_[0-9a-f_]{32,}|beam_bq_job_\w+)$/,
    /\.(?:beam_)?temp_dataset_\w{32,}\.[^.]+$/,
  ],
  snowflake: [/(?:^|\.)snowpark_temp_\w+$/],
  mssql: [/(?:^|\.)#[^.#]+$/],
  postgres: [/(?:^|\.)pg_temp(?:_\d+)?\.[^.]+$/],
};

/** Whether the dataset is an engine's own: a log, a staging folder or a temporary result. */
export function isInternal({ ref: { name }, store }: DatasetName): boolean {
  if (store.family === 'files') {
    const path = `/${name.replace(/^\//, '')}/`;
    return INTERNAL_PATHS.some((pattern) => pattern.test(path));
  }
  return INTERNAL_TABLES[store.scheme]?.some((pattern) => pattern.test(name)) ?? false;
}

const WORKING_FOLDER = /(?<=[^/])\/(?:_temporary|\.spark-staging-[^/]*|__magic[^/]*)(?:\/.*)?$/s;
const DATA_FOLDER =
  /(?<=[^/])\/(?:_change_data(?:\/.*)?|data(?:\/[^/=]+=[^/]*)*\/\d{5}-\d+-[0-9a-f-]{36}[^/]*)$/s;

/** The folder that a committer is filling, if the path is one in which it collects the files first. */
export function withoutWorkingFolder(path: string): string {
  return path.replace(WORKING_FOLDER, '');
}

/** The table's folder, if the path is Delta's change feed or one of Iceberg's data files. */
export function withoutDataFolder(path: string): string {
  return path.replace(DATA_FOLDER, '');
}

/** When Spark drops `g.t`, it adds `g.db/t` to the database's folder, which already ends in `g.db`. */
export function withoutDoubledDatabase(path: string): string {
  return path.replace(/(?<=^|\/)([^/]+\.db)\/\1(?=\/[^/]+\/?$)/, '$1');
}
