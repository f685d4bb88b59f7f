import { checkWidth, LIMITS, spend, tooDeep } from '../common/limits.js';
import type { Subtype } from '../common/types.js';
import type { Shown } from './evidence.js';
import type { DataType } from '../syntax/ast.js';
import { membersOf, NONE, setOf, type Sources, union, usedAs } from './sources.js';

/** What is known of an expression's result, or of a row. An array is held as its element, marked as repeated. */
export interface Value {
  /** `NULL` for a null that takes any type, and `SCALAR` for a type that is only known to be no STRUCT. */
  readonly type: string | undefined;
  readonly isRepeated: boolean;
  /** The sources of which the value is an exact copy. Each field of the value comes from the same field of these. */
  readonly copied: Sources;
  /** The sources from which the value is computed. Each field of the value comes from all of these. */
  readonly derived: Sources;
  readonly indirect: Sources;
  readonly struct: Struct | undefined;
  /** The text of a constant, or the elements of an array, where dynamic SQL may need them. Any change drops it. */
  readonly constant: string | readonly Value[] | undefined;
}

export interface Struct {
  readonly columns: readonly Column[];
  /** False if the STRUCT only describes a type, so that its columns have no sources of their own. */
  readonly isBuilt: boolean;
  readonly depth: number;
  readonly width: number;
  /** Column positions by name, computed when first needed. -1 stands for a name that several columns have. */
  positions?: Map<string, number>;
  /** All columns as one computed value, made when first needed. */
  flattened?: Value;
}

export interface Column {
  readonly name: string | undefined;
  readonly value: Value;
  /** Marks a rest: a placeholder for the unknown fields of `value`. `*` gives one for a table with no schema. */
  readonly rest?: Rest;
}

export interface Rest {
  /** Names, in lower case, that are not among the fields. */
  readonly except: ReadonlySet<string>;
  /** If set, the only names that may be among the fields, in lower case. */
  readonly only?: ReadonlySet<string>;
  /** If the value turns out to be no STRUCT, it is one column of this name. */
  readonly alias?: string;
  /** The offset of the `*` that selected the rest. The problem is placed there if the columns are needed. */
  readonly starAt?: number;
}

/** Every value is made here, so that each is charged to the budget and all have the same layout in memory. */
export function changed(base: Value, changes: Partial<Value>): Value {
  spend(4);
  return {
    type: 'type' in changes ? changes.type : base.type,
    isRepeated: changes.isRepeated ?? base.isRepeated,
    copied: changes.copied ?? base.copied,
    derived: changes.derived ?? base.derived,
    indirect: changes.indirect ?? base.indirect,
    struct: changes.struct ?? base.struct,
    constant: changes.constant,
  };
}

export const UNKNOWN: Value = {
  type: undefined,
  isRepeated: false,
  copied: NONE,
  derived: NONE,
  indirect: NONE,
  struct: undefined,
  constant: undefined,
};

/** Maps SQL's type names to those with which BigQuery's API describes a table. */
const SPELLINGS = new Map([
  ...['INT64', 'INT', 'SMALLINT', 'BIGINT', 'TINYINT', 'BYTEINT'].map((name) => [name, 'INTEGER'] as const),
  ['FLOAT64', 'FLOAT'],
  ['BOOL', 'BOOLEAN'],
  ['STRUCT', 'RECORD'],
  ['DECIMAL', 'NUMERIC'],
  ['BIGDECIMAL', 'BIGNUMERIC'],
]);

export const constant = (type: string | undefined): Value =>
  changed(UNKNOWN, { type: type && (SPELLINGS.get(type) ?? type) });

export const NULL = constant('NULL');

export const repeated = (value: Value): Value => changed(value, { isRepeated: true });

export const element = (value: Value): Value =>
  value.isRepeated ? changed(value, { isRepeated: false }) : value;

/** Whether the value could be a STRUCT whose fields are not known. */
export const isOpaque = ({ type, struct }: Value): boolean =>
  !struct && (type === undefined || type === 'RECORD');

export function structOf(columns: readonly Column[], isBuilt = true): Value {
  let [depth, width] = [0, columns.length];
  for (const { value } of columns) {
    if (!value.struct) continue;
    depth = Math.max(depth, value.struct.depth);
    width += value.struct.width;
  }
  spend(columns.length);
  if (depth > LIMITS.depth) throw tooDeep();
  checkWidth(width);
  return changed(UNKNOWN, { type: 'RECORD', struct: { columns, isBuilt, depth: depth + 1, width } });
}

/** A value of this type, with no sources. */
export function blank({ type, mode, fields }: DataType, depth = 0): Value {
  if (depth > LIMITS.depth) throw tooDeep();
  const column = (field: DataType & { name: string }): Column => ({
    name: field.name || undefined,
    value: blank(field, depth + 1),
  });
  const value = fields?.length ? structOf(fields.map(column), false) : constant(type?.toUpperCase());
  return mode?.toUpperCase() === 'REPEATED' ? repeated(value) : value;
}

export function influenced(value: Value, by: Sources): Value {
  return by === NONE ? value : changed(value, { indirect: union(value.indirect, by) });
}

/** The result of an operation on the values as wholes. */
export function computed(inputs: readonly Value[], type?: string): Value {
  let [derived, indirect] = [NONE, NONE];
  for (const input of inputs) {
    derived = union(derived, union(input.copied, input.derived));
    indirect = union(indirect, input.indirect);
    if (!input.struct?.isBuilt) continue;
    const fields = (input.struct.flattened ??= computed(input.struct.columns.map(({ value }) => value)));
    derived = union(derived, fields.derived);
    indirect = union(indirect, fields.indirect);
  }
  return changed(UNKNOWN, { type, derived, indirect });
}

/** Every source, for a value that is used as a condition or a key. */
export function allSources(value: Value, subtype: Subtype): Sources {
  const { copied, derived, indirect } = value.struct ? computed([value]) : value;
  return usedAs(union(union(copied, derived), indirect), subtype);
}

/** What the project shows of the column that the value is a copy of, if it is one column of unknown type. */
export function shownOf(value: Value): Shown | undefined {
  const { members } = value.copied;
  return members.length === 1 && isOpaque(value) ? members[0]?.shown : undefined;
}

/** The value, taken to be JSON or a member of JSON. */
export function asJson(value: Value): Value {
  if (value.copied === NONE || !isOpaque(value)) return value;
  return changed(value, { copied: setOf(membersOf(value.copied).map((source) => source.jsonColumn())) });
}

/** A field of `whole`, given as a column of its STRUCT. `position` is absent if the fields are not known. */
export function fieldOf(whole: Value, { name, value }: Column, position?: number): Value {
  const { copied, derived, indirect, isRepeated } = whole;
  if (copied === NONE && derived === NONE && indirect === NONE && !isRepeated) return value;
  const narrowed = membersOf(copied).flatMap((source) => source.narrowed(name ?? '', position) ?? []);
  return changed(value, {
    isRepeated: isRepeated || value.isRepeated,
    copied: union(value.copied, setOf(narrowed)),
    derived: union(value.derived, derived),
    indirect: union(value.indirect, indirect),
  });
}

/** The columns before the first rest. The positions of later columns are not known. */
export function positioned(columns: readonly Column[]): readonly Column[] {
  spend(columns.length >> 3);
  const end = columns.findIndex(({ rest }) => rest);
  return end < 0 ? columns : columns.slice(0, end);
}
