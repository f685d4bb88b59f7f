/** The names in a history that change from run to run, and would make a new entity each time. */
import { hash } from 'node:crypto';
import { withoutPeople } from '../../model/addresses.js';
import { isTable, partsOf } from '../../model/names/bigquery.js';
import { datasetName } from '../../model/names/dataset-name.js';
import { isInternal } from '../../model/names/internals.js';
import { withoutDateShard, withoutDbtSuffix } from '../../model/names/noise.js';

/** The datasets of anonymous results, scripts and sessions, and those that Beam makes for one pipeline. */
const TEMPORARY_DATASET = /^_SESSION$|^_(?:script)?[\da-f_]{20,}$|^(?:beam_)?temp_dataset_\w{20,}$/i;
/** Tools put a UUID into the name of a staging table, with or without its separators. */
const UUID = /(?<![\da-z])[\da-f]{8}([-_]?)[\da-f]{4}\1[\da-f]{4}\1[\da-f]{4}\1[\da-f]{12}(?![\da-z])/gi;
/**
 * Other tools end the name with the time since 1970, in seconds or finer. The id of an account can look the same, so
 * the name must also say that the table is temporary.
 */
const TIME_OF_STAGING =
  /(?<=(?:^|[._])(?:stg|stage|staging|te?mp(?:_\w{1,200})?)_)1[5-9]\d{8}(?:\d{3}){0,3}$/i;
/** The time that dbt adds to the name of its temporary table. */
const TIME_OF_DBT = /(?<=__dbt_(?:tmp|backup))[\d_]+$/i;
/** Stands for a UUID or a time in a name, so that the staging tables of all runs have one name. */
const SOME_UUID = '0'.repeat(32);
/** The time that may follow the date of a shard, as in the name of a snapshot. */
const TIME_OF_SHARD = /(?<=_20\d\d[01]\d[0-3]\d)[_T]?[0-2]\d(?:[0-5]\d){0,2}$/;
/** The decorators of a partition and of a point in time. */
const DECORATOR = /[$@][\w-]*$/;

export function isTemporary(table: string): boolean {
  const { dataset, name } = partsOf(table);
  return TEMPORARY_DATASET.test(dataset) || name.search(UUID) >= 0 || TIME_OF_STAGING.test(name);
}

/** Whether the URI is of files that an engine keeps for itself, such as those that Spark stages for a load. */
export function isEngineFile(uri: string): boolean {
  const [, bucket, path = ''] = /^([^/]+\/\/[^/]+)\/(.+)$/s.exec(uri) ?? [];
  const named = bucket && datasetName(bucket, path);
  return named ? isInternal(named) : false;
}

/** A PIVOT makes columns of values, which may be people's addresses. A short hash keeps such columns apart. */
export function shownColumn(table: string, column: string): string {
  if (withoutPeople(column) === column) return column;
  return withoutPeople(column, `person_${hash('sha256', `${table} ${column.toLowerCase()}`).slice(0, 6)}`);
}

/** A table's name, or a part of it, as every run would give it. */
export function stableIdentifier(identifier: string): string {
  if (!/\d/.test(identifier)) return identifier;
  const plain = identifier
    .replace(DECORATOR, '')
    .replace(TIME_OF_DBT, '')
    .replace(TIME_OF_STAGING, SOME_UUID)
    .replace(/(?<=^|\.)_(?:script)?[\da-f_]{20,}(?=\.|$)/, '_SESSION');
  return withoutDateShard(plain.replace(UUID, SOME_UUID).replace(TIME_OF_SHARD, ''));
}

/** The same for a whole table name or a URI. The rules for all paths then take the dates out of a URI. */
export function stableName(name: string): string {
  if (isTable(name)) return withoutDbtSuffix(stableIdentifier(name));
  const [, bucket = '', path = name] = /^([^/]+\/\/[^/]+)(.*)$/s.exec(name) ?? [];
  // A folder that is named by a UUID holds the files of one run.
  const lasting = path.replace(/[^/]+\//g, (folder) => (folder.search(UUID) < 0 ? folder : ''));
  return bucket + withoutPeople(lasting, 'person');
}
