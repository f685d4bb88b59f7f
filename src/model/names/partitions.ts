/** The folders and files that hold a part of a dataset, and are cut from its path. */
import { DAY, EXTENSION, MONTH, RECENT_YEAR, YEAR } from './patterns.js';

const TIME = String.raw`(?:[T_ -]?\d\d(?:(?:[:_-]|%3A)?\d\d){0,2}(?:\.\d+)?(?:Z|\+00:?00)?)`;

const DATE = new RegExp(`^(?:[^=]+=)?${YEAR}(?:-${MONTH}|[-_.]?${MONTH}[-_.]?${DAY}${TIME}?)$`);
/** How a date starts that has a folder for each unit. Without its zero, a month counts only if a day follows. */
const YEAR_AND_MONTH = String.raw`(?:year=)?${YEAR}/(?:month=\d\d?|${MONTH})|${RECENT_YEAR}/[1-9](?=/\d\d?/)`;
const FOLDER_PER_UNIT = new RegExp(String.raw`/(?:${YEAR_AND_MONTH})(?:/(?:\w+=)?\d\d?){0,3}(?=/)`, 'g');
const TIME_UNIT = /^(?:year|quarter|month|week|day|hour|hr|minute)=\d{1,6}$/i;
const KEY_VALUE = /^[\w.-]+=/;
/** These keys say which dataset a folder holds, and not which rows of one. */
const NAMING_KEYS = [
  'table|tbl|dataset|entity|collection|object|topic|stream|feed|report|resource|endpoint|name',
  'schema|database|db|source|src|system',
].join('|');
const NAMING_KEY = new RegExp(
  `^(?:(?:source|src|target)[_-]?)?(?:${NAMING_KEYS})(?:[_-]?(?:name|id))?=`,
  'i',
);
/** The files that engines write into a dataset's folder, and globs that stand for them. */
const PART_FILE = /^(?:part-(?:[rm]-)?[\d*]|\d{6}_\d+|_SUCCESS$|\*+(?:\.[\w.]+)?$)/;

/**
 * Takes from a path what changes from run to run, so that all runs name one dataset. Dates go wherever
 * they are. Other `key=value` folders go only from the end, since `env=prod/orders` is not `env=dev/orders`.
 */
export function withoutPartitions(segments: readonly string[]): string[] {
  const path = withoutDates(segments);
  const last = path.at(-1) ?? '';
  const namedFile = EXTENSION.test(last) && !isPartition(last) ? path.splice(-1) : [];
  while (isPartition(path.at(-1) ?? '')) path.pop();
  return [...path, ...namedFile];
}

function isPartition(segment: string): boolean {
  return (KEY_VALUE.test(segment) && !NAMING_KEY.test(segment)) || PART_FILE.test(segment);
}

function withoutDates(segments: readonly string[]): string[] {
  return `/${segments.join('/')}/`
    .replace(FOLDER_PER_UNIT, '')
    .split('/')
    .filter((segment) => segment && !DATE.test(segment) && !TIME_UNIT.test(segment));
}
