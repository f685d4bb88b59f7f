export const YEAR = String.raw`(?:19|20)\d\d`;
export const MONTH = String.raw`(?:0[1-9]|1[0-2])`;
export const DAY = String.raw`(?:0[1-9]|[12]\d|3[01])`;
const TIME = String.raw`(?:[T_ -]?\d\d(?:(?:[:_-]|%3A)?\d\d){0,2}(?:\.\d+)?(?:Z|\+00:?00)?)`;

const DATE = new RegExp(`^(?:[^=]+=)?${YEAR}(?:-${MONTH}|[-_.]?${MONTH}[-_.]?${DAY}${TIME}?)$`);
const FOLDER_PER_UNIT = new RegExp(
  String.raw`/(?:year=)?${YEAR}/(?:month=\d\d?|${MONTH})(?:/(?:\w+=)?\d\d?){0,3}(?=/)`,
  'g',
);
const TIME_UNIT = /^(?:hour|hr|minute)=\d\d?$/i;
const KEY_VALUE = /^[\w.-]+=/;
/** These keys say which dataset a folder holds, and not which rows of one. */
const NAMING_KEY =
  /^(?:(?:source|src|target)[_-]?)?(?:table|tbl|dataset|entity|collection|object|topic|stream|feed|schema|database|db)(?:[_-]?(?:name|id))?=/i;
/** The files that engines write into a dataset's folder, and globs that stand for them. */
const PART_FILE = /^(?:part-(?:[rm]-)?[\d*]|\d{6}_\d+|_SUCCESS$|\*+(?:\.[\w.]+)?$)/;
const HAS_EXTENSION = /\.[a-z][a-z0-9]*$/i;

/**
 * Takes from a path what changes from run to run, so that all runs name one dataset. Dates go wherever
 * they are. Other `key=value` folders go only from the end, since `env=prod/orders` is not `env=dev/orders`.
 */
export function withoutPartitions(segments: readonly string[]): string[] {
  const path = withoutDates(segments);
  const last = path.at(-1) ?? '';
  const namedFile = HAS_EXTENSION.test(last) && !isPartition(last) ? path.splice(-1) : [];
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
