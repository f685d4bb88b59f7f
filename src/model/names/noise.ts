/** The parts of names that change from run to run, and would make a new entity each time. */

const DATE_SHARD = /_(?:(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])|\d{2,7}\*)$/;
const DBT_TEMPORARY = /(?<=[^.])__dbt_(?:tmp|backup)[\d_]*$/i;

const RUN_IDS = [
  // A UUID, but only with separators: 32 bare hexadecimal digits could be a hash that tells two jobs apart.
  String.raw`[0-9a-f]{8}([-_])[0-9a-f]{4}\1[0-9a-f]{4}\1[0-9a-f]{4}\1[0-9a-f]{12}`,
  // Airflow, with or without the kind of its run.
  String.raw`(?:(?:scheduled|manual|backfill|dataset_triggered|asset_triggered)__)?\d{4}[-_]?\d\d[-_]?\d\dT\d\d[:_-]?\d\d[:_-]?\d\d(?:\.\d{1,9})?(?:Z|[+_-][01]\d[:_]?(?:00|30|45))?`,
  // YARN, standalone Spark, Databricks and Glue.
  String.raw`application_\d{13}_\d{4,}`,
  String.raw`app[-_]\d{14}[-_]\d{4,}`,
  String.raw`run[-_]\d{6,}`,
  String.raw`jr_[0-9a-f]{64}`,
];
const RUN_ID = new RegExp(`[-_.:/ ]{0,2}(?<![a-z0-9])(?:${RUN_IDS.join('|')})(?![a-z0-9])`, 'gi');

export function withoutDateShard(table: string): string {
  return table.replace(DATE_SHARD, '_*');
}

export function withoutDbtSuffix(table: string): string {
  return table.replace(DBT_TEMPORARY, '');
}

/** A name that is nothing but a run id is kept. */
export function withoutRunIds(job: string): string {
  const cut = job.replace(RUN_ID, '');
  return cut === job ? job : cut.replace(/^[-_.:/ ]+/, '') || job;
}

/** The name with its dates and long ids blanked, if it has any. Many names of one shape are a sign of noise. */
export function shapeOf(name: string): string | undefined {
  const shape = name.replace(
    /\d{4}[-_]\d\d[-_]\d\d|(?<![a-z])(?=[a-f]{0,32}\d)[0-9a-f]{8,}(?:-[0-9a-f]{4,})*(?![a-z])|\d{6,}/gi,
    '*',
  );
  return shape === name ? undefined : shape;
}
