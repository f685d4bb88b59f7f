import { spend } from '../common/limits.js';
import type { Field } from '../common/types.js';
import type { Column } from './values.js';

/** Maps SQL's type names to those with which BigQuery's API describes a table. */
const SPELLINGS = new Map([
  ...['INT64', 'INT', 'SMALLINT', 'BIGINT', 'TINYINT', 'BYTEINT'].map((name) => [name, 'INTEGER'] as const),
  ['FLOAT64', 'FLOAT'],
  ['BOOL', 'BOOLEAN'],
  ['STRUCT', 'RECORD'],
  ['DECIMAL', 'NUMERIC'],
  ['BIGDECIMAL', 'BIGNUMERIC'],
]);

/** The numeric types, each a supertype of those before it. */
const NUMBERS: readonly (string | undefined)[] = ['INTEGER', 'NUMERIC', 'BIGNUMERIC', 'FLOAT'];

export const isNumber = (type: string | undefined): boolean => NUMBERS.includes(type);

export function canonicalType(type: string | undefined): string | undefined {
  return type === undefined ? undefined : (SPELLINGS.get(type) ?? type);
}

export function commonType(a: string | undefined, b: string | undefined): string | undefined {
  if (a === b || b === 'NULL') return a;
  if (a === 'NULL') return b;
  if (a === 'RECORD' || b === 'RECORD') return 'RECORD';
  if (!isNumber(a) || !isNumber(b)) return 'SCALAR';
  // The literal `1.5` is coerced to NUMERIC, but a FLOAT column is not. Values do not record which they are, so the
  // type is left open.
  if ([a, b].includes('FLOAT') && ![a, b].includes('INTEGER')) return 'SCALAR';
  return NUMBERS[Math.max(NUMBERS.indexOf(a), NUMBERS.indexOf(b))];
}

/** How BigQuery names a field of a STRUCT that was given no name. */
export const fieldName = (name: string | undefined, position: number): string =>
  name ?? `_field_${position + 1}`;

/** Undefined unless all the columns are known. */
export function asFields(columns: readonly Column[]): Field[] | undefined {
  if (columns.some(({ rest }) => rest)) return undefined;
  spend(4 * columns.length);
  return columns.map(({ name, value }, position) => {
    const field: Field = { name: fieldName(name, position) };
    const fields = value.struct && asFields(value.struct.columns);
    if (value.type !== undefined && value.type !== 'NULL' && value.type !== 'SCALAR') field.type = value.type;
    if (value.isRepeated) field.mode = 'REPEATED';
    if (fields) field.fields = fields;
    return field;
  });
}
