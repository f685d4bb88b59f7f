/** Converts values to a common type. BigQuery matches the fields of STRUCTs by position. */
import { spend } from '../common/limits.js';
import type { Field } from '../common/types.js';
import { positionOf, restOf } from './fields.js';
import { NONE, unionOf } from './sources.js';
import {
  changed,
  type Column,
  computed,
  element,
  isOpaque,
  NULL,
  positioned,
  type Struct,
  structOf,
  UNKNOWN,
  type Value,
} from './values.js';

/** A value that may be any of these, as in a CASE or a UNION. Fields match by position and take the first's names. */
export function oneOf(values: readonly Value[]): Value {
  const [first = NULL] = values;
  if (values.every((value) => value === first)) return first;
  spend(4 + values.length);
  const structs = [...new Set(values.flatMap(({ struct }) => struct ?? []))];
  let struct = mergedStruct(structs);
  // The fields take their names from the first value. If its schema is missing, it may have names that the others lack.
  if (struct && isOpaque(first) && first.copied !== NONE)
    struct = structOf([...struct.columns, restOf(first)], struct.isBuilt).struct;
  return changed(UNKNOWN, {
    type: struct ? 'RECORD' : values.map(({ type }) => type).reduce(commonType),
    isRepeated: values.some(({ isRepeated }) => isRepeated),
    copied: unionOf(values, ({ copied }) => copied),
    derived: unionOf(values, ({ derived }) => derived),
    indirect: unionOf(values, ({ indirect }) => indirect),
    struct,
  });
}

function mergedStruct(structs: readonly Struct[]): Struct | undefined {
  const [first] = structs;
  if (!first || structs.length === 1) return first;
  const lists = structs.map((struct) => linedUp(struct, first));
  return structOf(
    mergedColumns(lists),
    structs.some(({ isBuilt }) => isBuilt),
  ).struct;
}

/** If two STRUCTs differ in length, a schema is out of date, so fields are matched by name instead of position. */
function linedUp(struct: Struct, first: Struct): readonly Column[] {
  const { columns } = struct;
  spend(columns.length + first.columns.length);
  const isKnown = [columns, first.columns].every((list) => positioned(list) === list);
  if (!isKnown || columns.length === first.columns.length) return columns;
  return first.columns.map(
    ({ name }) => columns[positionOf(struct, name ?? '') ?? -1] ?? { name, value: NULL },
  );
}

/** Merges lists of columns by position, as far as positions are known. The names come from the first list. */
export function mergedColumns(lists: readonly (readonly Column[])[]): Column[] {
  const [first = []] = lists;
  const known = lists.map(positioned);
  const count = known[0]?.length ?? 0;
  return first.map((column, position) =>
    position < count
      ? { name: column.name, value: oneOf(known.flatMap((list) => list[position]?.value ?? [])) }
      : column,
  );
}

/** Converts the value to the type of `shape`. Its fields take their names from `shape` too. */
export function conformed(value: Value, shape: Value): Value {
  const { constant } = value;
  const converted = withTypeOf(value, shape);
  if (constant === undefined || converted === value) return converted;
  if (typeof constant !== 'string')
    return changed(converted, { constant: constant.map((item) => conformed(item, element(shape))) });
  return shape.type === 'STRING' || shape.type === value.type ? changed(converted, { constant }) : converted;
}

function withTypeOf(value: Value, shape: Value): Value {
  if (isOpaque(shape) || shape.struct?.columns.some(({ rest }) => rest)) return value;
  const { type, isRepeated } = shape;
  if (!shape.struct) return changed(computed([value]), { type, isRepeated });
  if (!value.struct?.isBuilt) return changed(value, { type, isRepeated, struct: emptied(shape).struct });
  const given = positioned(value.struct.columns);
  const columns = shape.struct.columns.map(({ name, value: inner }, position) => ({
    name,
    value: conformed(given[position]?.value ?? UNKNOWN, inner),
  }));
  return changed(value, { type, isRepeated, struct: structOf(columns).struct });
}

/** The same type, with no sources. */
export function emptied({ type, isRepeated, struct }: Value): Value {
  const columns =
    struct?.isBuilt && struct.columns.map((column) => ({ ...column, value: emptied(column.value) }));
  return changed(UNKNOWN, { type, isRepeated, struct: columns ? structOf(columns, false).struct : struct });
}

/** The numeric types, each a supertype of those before it. */
const NUMBERS: readonly (string | undefined)[] = ['INTEGER', 'NUMERIC', 'BIGNUMERIC', 'FLOAT'];

export const isNumber = (type: string | undefined): boolean => NUMBERS.includes(type);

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
