/** The parts of a job's name that change from run to run, and would make a new job each time. */
import { DATE_WITH_MONTH_NAME, DAY, MONTH, RECENT_YEAR } from './patterns.js';

/** A number or a UUID after one of these words tells which thing the job is for, and not which run it is. */
const THINGS = [
  'account|acct|client|customer|merchant|org|partner|project|shop|store|tenant|user',
  'connection|connector|workspace|airbyte(?:[-_. ]sync)?',
].join('|');
const NOT_AFTER_THING = `(?<!(?<![a-z])(?:${THINGS})(?:[-_]?id)?[-_=.:/ ])`;
const NOT_AFTER_ID = '(?<!(?<![a-z])(?:id|no)[-_=. ])';
/** A job with one of these words runs once, and its date tells it from the others of its kind. */
const RUNS_ONCE =
  /(?<![a-z])(?:migrations?|changeset|hotfix|patch|flyway|liquibase|alembic)[-_.:/ ]{0,2}v?\d/i;

const AIRFLOW_RUN_KIND = '(?:scheduled|manual|backfill|dataset_triggered|asset_triggered)';

const RUN_IDS = [
  String.raw`${NOT_AFTER_THING}[0-9a-f]{8}([-_])[0-9a-f]{4}\1[0-9a-f]{4}\1[0-9a-f]{4}\1[0-9a-f]{12}`,
  // Without separators, only the version digits tell a random UUID from a hash, which may tell two jobs apart.
  `${NOT_AFTER_THING}[0-9a-f]{12}4[0-9a-f]{3}[89ab][0-9a-f]{15}`,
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
const HOUR = String.raw`(?:[01]\d|2[0-3])`;
const SIXTY = String.raw`[0-5]\d`;

const DATE = [
  ...['-', '_', '\\.', '/', ''].map((separator) => [YEAR, MONTH, DAY].join(separator)),
  ...['-', '_', '\\.', '/'].map((separator) => [DAY, DAY, YEAR].join(separator)),
  DATE_WITH_MONTH_NAME,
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
const DATE_AND_TIME = String.raw`(?:${DATE})(?:(?:${TIME_OF_DAY})${FRACTION}?${ZONE}?|[-_/](?:hour|hr)[=_]\d\d?)?`;

const TIMES = [
  String.raw`(?:${AIRFLOW_RUN_KIND}__?(?=\d{4}[-_]\d\d[-_]\d\d_?T))?${DATE_AND_TIME}`,
  String.raw`year[=_]${YEAR}(?:[-_/](?:month|day|hour)[=_]\d\d?)+`,
  // A month.
  String.raw`${RECENT_YEAR}[-_]${MONTH}(?![-_]\d)`,
  `${NOT_AFTER_THING}${NOT_AFTER_ID}${RECENT_YEAR}${MONTH}`,
  `(?<=month[=_])${YEAR}${MONTH}`,
  // Milliseconds or finer since 1970, or seconds. In `job-…-run-…` the first number is that of a Databricks job.
  String.raw`1[5-9]\d{11}(?:\d{3}|\d{6})?`,
  String.raw`${NOT_AFTER_THING}${NOT_AFTER_ID}(?<!^job[-_])1[5-9]\d{8}(?:\.\d{3,9})?`,
];
const TIME = new RegExp(`[-_.:/= ]{0,3}(?<![a-z0-9])(?:${TIMES.join('|')})(?![a-z0-9])`, 'gi');
/** As in `load20260302`. After a lone `v`, the date is a version. */
const DATE_AFTER_WORD = new RegExp(
  `(?=${RECENT_YEAR})(?<=(?<![a-z0-9])(?!v\\d)[a-z]{1,40})${DATE_AND_TIME}(?![a-z0-9])`,
  'gi',
);

/**
 * Cuts run ids, dates and times. A name that is nothing but a run id is kept. So is a part that is also in the name of
 * one of `writtenTables`: those tables are not one, so neither are the jobs that fill them.
 */
export function withoutRunIds(job: string, writtenTables: readonly string[] = []): string {
  const tables = writtenTables.map(lettersAndDigits);
  const isInTable = (part: string): boolean => tables.some((table) => table.includes(lettersAndDigits(part)));
  let name = job;
  for (const pattern of RUNS_ONCE.test(job) ? [RUN_ID] : [RUN_ID, TIME, DATE_AFTER_WORD]) {
    const cut = name.replace(pattern, (part) => (isInTable(part) ? part : ''));
    if (cut !== name) name = cut.replace(/^[-_.:/ ]+/, '') || name;
  }
  return name;
}

function lettersAndDigits(text: string): string {
  return text.toLowerCase().replace(/[^a-z0-9]/g, '');
}
