/** How BigQuery's built-in functions use their arguments. A function that is not listed depends on all of them. */
import type { Subtype } from '../common/types.js';
import { words } from '../syntax/cursor.js';
import { isNumber, oneOf } from './coercion.js';
import { alsoFrom } from './expressions.js';
import { unionOf } from './sources.js';
import {
  allSources,
  computed,
  constant,
  element,
  influenced,
  NULL,
  repeated,
  structOf,
  type Value,
} from './values.js';

type Rule = (args: readonly Value[]) => Value;

export const AGGREGATES = words(`
  ANY_VALUE ARRAY_AGG ARRAY_CONCAT_AGG AVG BIT_AND BIT_OR BIT_XOR COUNT COUNTIF GROUPING LOGICAL_AND LOGICAL_OR MAX
  MAX_BY MIN MIN_BY STRING_AGG SUM APPROX_COUNT_DISTINCT APPROX_QUANTILES APPROX_TOP_COUNT APPROX_TOP_SUM CORR
  COVAR_POP COVAR_SAMP STDDEV STDDEV_POP STDDEV_SAMP VARIANCE VAR_POP VAR_SAMP HLL_COUNT.INIT HLL_COUNT.MERGE
  HLL_COUNT.MERGE_PARTIAL KLL_QUANTILES.INIT_INT64 KLL_QUANTILES.INIT_FLOAT64 KLL_QUANTILES.MERGE_PARTIAL
  KLL_QUANTILES.MERGE_INT64 KLL_QUANTILES.MERGE_FLOAT64 KLL_QUANTILES.MERGE_POINT_INT64
  KLL_QUANTILES.MERGE_POINT_FLOAT64 ST_UNION_AGG ST_CENTROID_AGG ST_EXTENT`);

/** Common functions whose first argument is neither a STRUCT nor JSON, nor an array of them. */
export const TAKE_PLAIN_VALUE = words(`
  CONCAT LOWER UPPER TRIM LTRIM RTRIM SUBSTR SUBSTRING LEFT RIGHT REPLACE SPLIT LENGTH STARTS_WITH ENDS_WITH
  REGEXP_CONTAINS REGEXP_EXTRACT REGEXP_EXTRACT_ALL REGEXP_REPLACE STRING_AGG ARRAY_TO_STRING SUM AVG ABS ROUND DATE`);

/** Functions whose first argument is JSON, or a text that holds JSON. */
export const TAKE_JSON = words(`
  JSON_VALUE JSON_QUERY JSON_EXTRACT JSON_EXTRACT_SCALAR JSON_VALUE_ARRAY JSON_QUERY_ARRAY JSON_EXTRACT_ARRAY
  JSON_EXTRACT_STRING_ARRAY JSON_KEYS JSON_TYPE BOOL INT64 FLOAT64 LAX_BOOL LAX_INT64 LAX_FLOAT64 LAX_STRING`);

const first: Rule = ([value = NULL, ...others]) => alsoFrom(value, others);
const chosenBy = (value: Value, keys: readonly Value[], subtype: Subtype): Value =>
  influenced(
    value,
    unionOf(keys, (key) => allSources(key, subtype)),
  );
const returning =
  (type: string): Rule =>
  (args) =>
    computed(args, type);
const arrayOf =
  (type: string): Rule =>
  (args) =>
    repeated(computed(args, type));

/** STRING for a STRING, and BYTES for BYTES. */
const text: Rule = (args) => {
  const type = args[0]?.type;
  return computed(args, type === 'STRING' || type === 'BYTES' ? type : 'SCALAR');
};

const number =
  (fromInteger: string): Rule =>
  (args) => {
    const type = args[0]?.type;
    return computed(args, type === 'INTEGER' ? fromInteger : isNumber(type) ? type : 'SCALAR');
  };

const moment: Rule = (args) =>
  computed(args, /^(?:DATE|TIME)/.test(args[0]?.type ?? '') ? args[0]?.type : 'SCALAR');

const ranking =
  (measure: string): Rule =>
  ([value = NULL, weight = NULL]) =>
    repeated(
      structOf([
        { name: 'value', value },
        { name: measure, value: measure === 'sum' ? computed([weight]) : computed([value], 'INTEGER') },
      ]),
    );

const RULES: [names: string, rule: Rule][] = [
  // These pass a STRUCT on whole, so that its fields can still be told apart.
  ['COALESCE IFNULL IFERROR GREATEST LEAST', oneOf],
  ['ANY_VALUE MIN MAX NULLIF NULLIFERROR FIRST_VALUE LAST_VALUE NTH_VALUE PERCENTILE_DISC FIRST LAST', first],
  [
    'ARRAY_AGG ARRAY_CONCAT_AGG ARRAY_REVERSE ARRAY_SLICE APPROX_QUANTILES FLATTEN',
    (args) => repeated(first(args)),
  ],
  ['ARRAY_CONCAT', (args) => repeated(oneOf(args))],
  ['ARRAY_FIRST ARRAY_LAST', (args) => element(first(args))],
  [
    'LAG LEAD',
    ([value = NULL, offset = NULL, fallback = NULL]) => alsoFrom(oneOf([value, fallback]), [offset]),
  ],
  ['IF', (args) => chosenBy(oneOf(args.slice(1)), args.slice(0, 1), 'CONDITIONAL')],
  ['MAX_BY MIN_BY', ([value = NULL, ...keys]) => chosenBy(value, keys, 'SORT')],
  ['ARRAY_FILTER', ([value = NULL, ...keys]) => chosenBy(value, keys, 'FILTER')],
  ['ARRAY_TRANSFORM', ([, transformed = NULL]) => repeated(transformed)],
  ['APPROX_TOP_COUNT', ranking('count')],
  ['APPROX_TOP_SUM', ranking('sum')],
  ['ERROR', (args) => chosenBy(NULL, args, 'FILTER')],
  ['GROUPING', (args) => chosenBy(constant('INTEGER'), args, 'GROUP_BY')],

  // The remaining functions depend on all their arguments, and differ only in the type of their result.
  [
    `COUNT COUNTIF APPROX_COUNT_DISTINCT ROW_NUMBER RANK DENSE_RANK NTILE LENGTH CHAR_LENGTH CHARACTER_LENGTH
     BYTE_LENGTH ARRAY_LENGTH STRPOS INSTR DATE_DIFF DATETIME_DIFF TIME_DIFF TIMESTAMP_DIFF UNIX_DATE UNIX_SECONDS
     UNIX_MILLIS UNIX_MICROS FARM_FINGERPRINT BIT_COUNT BIT_AND BIT_OR BIT_XOR INT64 LAX_INT64 RANGE_BUCKET
     HLL_COUNT.MERGE HLL_COUNT.EXTRACT`,
    returning('INTEGER'),
  ],
  [
    'RAND PERCENT_RANK CUME_DIST IEEE_DIVIDE FLOAT64 LAX_FLOAT64 CORR STDDEV STDDEV_POP STDDEV_SAMP VARIANCE',
    returning('FLOAT'),
  ],
  [
    `LOGICAL_AND LOGICAL_OR STARTS_WITH ENDS_WITH REGEXP_CONTAINS CONTAINS_SUBSTR IS_NAN IS_INF BOOL LAX_BOOL
     ARRAY_INCLUDES`,
    returning('BOOLEAN'),
  ],
  [
    `FORMAT FORMAT_DATE FORMAT_DATETIME FORMAT_TIME FORMAT_TIMESTAMP TO_JSON_STRING JSON_VALUE JSON_EXTRACT_SCALAR
     JSON_TYPE STRING LAX_STRING TO_HEX TO_BASE64 GENERATE_UUID SESSION_USER INITCAP NORMALIZE
     NORMALIZE_AND_CASEFOLD SAFE_CONVERT_BYTES_TO_STRING NET.HOST NET.REG_DOMAIN NET.PUBLIC_SUFFIX`,
    returning('STRING'),
  ],
  ['MD5 SHA1 SHA256 SHA512 FROM_HEX FROM_BASE64 HLL_COUNT.INIT HLL_COUNT.MERGE_PARTIAL', returning('BYTES')],
  ['DATE CURRENT_DATE PARSE_DATE LAST_DAY DATE_FROM_UNIX_DATE', returning('DATE')],
  ['DATETIME CURRENT_DATETIME PARSE_DATETIME', returning('DATETIME')],
  ['TIME CURRENT_TIME PARSE_TIME', returning('TIME')],
  [
    'TIMESTAMP CURRENT_TIMESTAMP PARSE_TIMESTAMP TIMESTAMP_SECONDS TIMESTAMP_MILLIS TIMESTAMP_MICROS',
    returning('TIMESTAMP'),
  ],
  ['PARSE_JSON TO_JSON JSON_OBJECT JSON_ARRAY JSON_SET JSON_REMOVE JSON_STRIP_NULLS', returning('JSON')],
  ['JSON_QUERY JSON_EXTRACT', (args) => computed(args, args[0]?.type)],
  ['JSON_QUERY_ARRAY JSON_EXTRACT_ARRAY', (args) => repeated(computed(args, args[0]?.type ?? 'SCALAR'))],
  ['JSON_VALUE_ARRAY JSON_EXTRACT_STRING_ARRAY JSON_KEYS', arrayOf('STRING')],
  ['GENERATE_DATE_ARRAY', arrayOf('DATE')],
  ['GENERATE_TIMESTAMP_ARRAY', arrayOf('TIMESTAMP')],
  ['TO_CODE_POINTS', arrayOf('INTEGER')],
  ['GENERATE_ARRAY', (args) => repeated(computed(args, oneOf(args).type ?? 'SCALAR'))],
  ['SPLIT REGEXP_EXTRACT_ALL', (args) => repeated(text(args))],
  [
    `CONCAT LOWER UPPER TRIM LTRIM RTRIM SUBSTR SUBSTRING LEFT RIGHT LPAD RPAD REPLACE REPEAT REVERSE REGEXP_EXTRACT
     REGEXP_REPLACE STRING_AGG ARRAY_TO_STRING`,
    text,
  ],
  ['SUM ABS SIGN', number('INTEGER')],
  ['AVG ROUND TRUNC FLOOR CEIL CEILING SQRT', number('FLOAT')],
  [
    `DATE_ADD DATE_SUB DATE_TRUNC DATETIME_ADD DATETIME_SUB DATETIME_TRUNC TIMESTAMP_ADD TIMESTAMP_SUB
     TIMESTAMP_TRUNC TIME_ADD TIME_SUB TIME_TRUNC`,
    moment,
  ],
];

export const FUNCTIONS = new Map(
  RULES.flatMap(([names, rule]) => [...words(names)].map((name) => [name, rule])),
);
