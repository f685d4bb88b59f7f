/** Files and folders whose names change with every run, such as `orders_2026-01-05.csv`. */
import {
  DATE_WITH_MONTH_NAME,
  DAY,
  EXTENSION,
  MONTH,
  MONTH_NAME,
  RECENT_YEAR,
  UUID,
  YEAR,
} from './patterns.js';

const TIME = String.raw`[T_ -]?\d\d(?:(?:[:_.-]|%3A)?\d\d){0,2}(?:[._]?\d{1,9})?(?:Z|[+_-]\d\d[:_]?\d\d)?`;

/** What changes in the name of a file or of a folder. A year alone is not here: `census_2010` is not `census_2020`. */
const IN_ANY_NAME = [
  String.raw`(?<!\d)${YEAR}[-_.]?${MONTH}[-_.]?${DAY}(?:${TIME})?(?:[-_]\d{1,6})?`,
  String.raw`(?<!\d)(?:${DAY}[-_.]${MONTH}|${MONTH}[-_.]${DAY})[-_.]${YEAR}(?:${TIME})?`,
  String.raw`(?<!\d)${DATE_WITH_MONTH_NAME}(?:${TIME})?`,
  String.raw`(?<!\d)${YEAR}[-_]${MONTH}`,
  // A UUID in a folder's name usually identifies a table or a tenant, so it counts only after one of these words.
  `(?<=^(?:run|batch|job|attempt|tmp|temp)(?:[-_]?id)?[-_=])${UUID}`,
];
const ID = `(?<![a-z0-9])(?:${UUID}|[0-9a-f]{32})`;
const IN_FILE_NAME = [
  // `25032026` and `03252026`.
  String.raw`(?<!\d)(?:${DAY}${MONTH}|${MONTH}${DAY})${RECENT_YEAR}(?:${TIME})?`,
  // A mainframe's `PAY.D260325.T0800`.
  String.raw`(?<=[._]D)[23]\d${MONTH}${DAY}(?:[._]T\d{4,7})?`,
  // `202603` and `March_2026`.
  `(?<![a-z0-9])(?:${RECENT_YEAR}${MONTH}|${MONTH_NAME}[-_ ]?${RECENT_YEAR})`,
  // Seconds or milliseconds since 1970.
  String.raw`(?<![a-z0-9])1[5-9]\d{8}(?:\d{3})?`,
  // The numbers of the parts of an export: in general, then from Beam, BigQuery, Redshift and Snowflake.
  String.raw`(?<=(?<![a-z])(?:part|chunk|shard)[-_.]?)\d+`,
  String.raw`\d{5}-of-\d{5}`,
  String.raw`(?<!\d)0{8}\d{4}`,
  String.raw`\d{4}_part_\d+`,
  String.raw`(?<=_)\d{1,2}_\d{1,2}_\d{1,3}(?=\.)`,
  // The partition and the offsets that Kafka Connect's sinks put after the topic, as in `orders+0+0000011345.avro`.
  String.raw`(?<=\+)\d{1,5}(?:\+\d{10,20}){1,2}`,
  String.raw`(?<=-)\d{1,5}-0\d{19}`,
];

const anyOf = (patterns: string[]): RegExp => new RegExp(`(?:${patterns.join('|')})(?![a-z0-9])`, 'gi');
const CHANGING_IN_FOLDER = anyOf(IN_ANY_NAME);
const CHANGING_IN_FILE = anyOf([ID, ...IN_ANY_NAME, ...IN_FILE_NAME]);

/** The path with `*` for each date, time, id and part number in its names, as a glob over all the files would have. */
export function withoutFileDates(path: string): string {
  return path
    .split('/')
    .map((segment, index, segments) => {
      // A folder in a warehouse's `sales.db` is a table, and two tables are never one.
      if (segments[index - 1]?.endsWith('.db')) return segment;
      const isFile = index === segments.length - 1 && EXTENSION.test(segment);
      return segment
        .replace(isFile ? CHANGING_IN_FILE : CHANGING_IN_FOLDER, '*')
        .replace(/\*(?:[-_.]?\*)+/g, '*');
    })
    .join('/');
}
