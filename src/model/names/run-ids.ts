/** The parts of a job's name that change from run to run, and would make a new job each time. */

const AIRFLOW_RUN_KIND = '(?:scheduled|manual|backfill|dataset_triggered|asset_triggered)';

const RUN_IDS = [
  // A UUID, but only with separators: 32 bare hexadecimal digits could be a hash that tells two jobs apart.
  String.raw`[0-9a-f]{8}([-_])[0-9a-f]{4}\1[0-9a-f]{4}\1[0-9a-f]{4}\1[0-9a-f]{12}`,
  // Airflow 3 ends some of its run ids with eight random characters.
  String.raw`(?:manual|asset_triggered)__[\d-]{10}T[\d:]{8}\.\d{6}\+00:00_[a-z0-9]{8}`,
  // Airflow, with or without the kind of its run.
  String.raw`(?:${AIRFLOW_RUN_KIND}__)?\d{4}[-_]?\d\d[-_]?\d\dT\d\d[:_-]?\d\d[:_-]?\d\d(?:\.\d{1,9})?(?:Z|[+_-][01]\d[:_]?(?:00|30|45))?`,
  // YARN, standalone Spark, Databricks and Glue.
  String.raw`application_\d{13}_\d{4,}`,
  String.raw`(?:app|driver)[-_]\d{14}[-_]\d{4,}`,
  String.raw`run[-_]\d{6,}`,
  String.raw`jr_[0-9a-f]{64}`,
];
const RUN_ID = new RegExp(`[-_.:/ ]{0,2}(?<![a-z0-9])(?:${RUN_IDS.join('|')})(?![a-z0-9])`, 'gi');

const YEAR = String.raw`(?:19[7-9]|20[0-4])\d`;
const MONTH = '(?:0[1-9]|1[0-2])';
const DAY = String.raw`(?:0[1-9]|[12]\d|3[01])`;
const HOUR = String.raw`(?:[01]\d|2[0-3])`;
const SIXTY = String.raw`[0-5]\d`;

const DATE = [
  ...['-', '_', '\\.', '/', ''].map((separator) => [YEAR, MONTH, DAY].join(separator)),
  ...['-', '_', '\\.', '/'].map((separator) => [DAY, DAY, YEAR].join(separator)),
].join('|');
const TIME_OF_DAY = [
  // Spark writes each sign in the name of its application as `_`, and `02T08` as `02_t08`.
  `_?T${HOUR}(?:[-_:.]?${SIXTY}){0,2}`,
  `${HOUR}(?:${SIXTY}){0,2}`,
  // A lone number after the date stays. In `sales_20260302_1001` it may be a shop.
  `[-_ ]${HOUR}(?:(?:[-_:]${SIXTY}){1,2}|${SIXTY}${SIXTY})`,
].join('|');
const FRACTION = String.raw`(?:\.\d{1,9}|_\d{6}|\d{3}|\d{6})`;
const ZONE = String.raw`(?:_?Z|[+_-][01]\d[:_]?(?:00|30|45))`;

/** Ten digits after one of these words number a thing, and are not taken for seconds since 1970. */
const NUMBERED = 'id|no|account|acct|client|customer|merchant|org|partner|project|shop|store|tenant|user';

const TIMES = [
  String.raw`(?:${AIRFLOW_RUN_KIND}__?(?=\d{4}[-_]\d\d[-_]\d\d_?T))?(?:${DATE})(?:(?:${TIME_OF_DAY})${FRACTION}?${ZONE}?|[-_/](?:hour|hr)[=_]\d\d?)?`,
  String.raw`year[=_]${YEAR}(?:[-_/](?:month|day|hour)[=_]\d\d?)+`,
  // A month. Older years are left alone, because such numbers are more often codes.
  String.raw`20[23]\d[-_]${MONTH}(?![-_]\d)`,
  String.raw`(?<=month[=_])${YEAR}${MONTH}`,
  // Milliseconds or finer since 1970, or seconds. In `job-…-run-…` the first number is that of a Databricks job.
  String.raw`1[5-9]\d{11}(?:\d{3}|\d{6})?`,
  String.raw`(?<!(?<![a-z])(?:${NUMBERED})[-_=. ]|^job[-_])1[5-9]\d{8}(?:\.\d{3,9})?`,
];
const TIME = new RegExp(`[-_.:/= ]{0,3}(?<![a-z0-9])(?:${TIMES.join('|')})(?![a-z0-9])`, 'gi');

/** Cuts run ids, dates and times. A name that is nothing but a run id is kept. */
export function withoutRunIds(job: string): string {
  return without(TIME, without(RUN_ID, job));
}

function without(part: RegExp, job: string): string {
  const cut = job.replace(part, '');
  return cut === job ? job : cut.replace(/^[-_.:/ ]+/, '') || job;
}
