import { figure, LimitExceeded, LIMITS, spend, tooDeep } from '../limits.js';
import type { DataType } from '../syntax/ast.js';
import { canonicalType, commonType } from './data-types.js';
import { membersOf, NONE, setOf, type Sources, union, unionOf } from './sources.js';

/** What is known of the result of an expression, or of a row. An array is its element, marked as repeated. */
export interface Value {
  /** `NULL` for a null that takes any type, and `SCALAR` for a type that is only known to be no STRUCT. */
  readonly type: string | undefined;
  readonly isRepeated: boolean;
  /** Sources that it is a whole copy of. A field of the value comes from that field of theirs. */
  readonly copied: Sources;
  /** Sources that it is computed from. A field of the value comes from them all. */
  readonly derived: Sources;
  readonly indirect: Sources;
  readonly struct: Struct | undefined;
}

export interface Struct {
  readonly columns: readonly Column[];
  /** False if it is only a type, whose columns have no sources of their own. */
  readonly isBuilt: boolean;
  readonly depth: number;
  readonly width: number;
  /** Made when first needed. -1 stands for a name that several columns have. */
  positions?: Map<string, number>;
  /** Made when first needed. */
  flattened?: Value;
}

export interface Column {
  readonly name: string | undefined;
  readonly value: Value;
  /** Marks the stand-in for the fields of `value`, which are not known: what `*` gives for an unknown table. */
  readonly rest?: Rest;
}

export interface Rest {
  /** Names, in lower case, that are not among the fields. */
  readonly except: ReadonlySet<string>;
  /** If the value turns out to be no STRUCT, it is one column of this name. */
  readonly alias?: string;
}

/** Every value is made here, so that all have one layout in memory. */
export function changed(base: Value, changes: Partial<Value>): Value {
  return {
    type: 'type' in changes ? changes.type : base.type,
    isRepeated: changes.isRepeated ?? base.isRepeated,
    copied: changes.copied ?? base.copied,
    derived: changes.derived ?? base.derived,
    indirect: changes.indirect ?? base.indirect,
    struct: changes.struct ?? base.struct,
  };
}

export const UNKNOWN: Value = {
  type: undefined,
  isRepeated: false,
  copied: NONE,
  derived: NONE,
  indirect: NONE,
  struct: undefined,
};

export const constant = (type: string | undefined): Value => changed(UNKNOWN, { type: canonicalType(type) });

export const NULL = constant('NULL');

export const repeated = (value: Value): Value => changed(value, { isRepeated: true });

export const element = (value: Value): Value =>
  value.isRepeated ? changed(value, { isRepeated: false }) : value;

/** It may be a STRUCT, with any fields. */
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
  if (width > LIMITS.width) throw new LimitExceeded(`A row has more than ${figure(LIMITS.width)} columns`);
  return changed(UNKNOWN, { type: 'RECORD', struct: { columns, isBuilt, depth: depth + 1, width } });
}

/** A value of this type, with no sources. */
export function blank({ type, mode, fields }: DataType, depth = 0): Value {
  if (depth > LIMITS.depth) throw tooDeep();
  const column = (field: DataType & { name: string }): Column => ({
    name: field.name || undefined,
    value: blank(field, depth + 1),
  });
  const value = fields ? structOf(fields.map(column), false) : constant(type);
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
export function allSources(value: Value): Sources {
  const { copied, derived, indirect } = value.struct ? computed([value]) : value;
  return union(union(copied, derived), indirect);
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

/** One of several values, as in a CASE or a UNION. Fields are matched by position and named by the first. */
export function oneOf(values: readonly Value[]): Value {
  const [first = NULL] = values;
  if (values.every((value) => value === first)) return first;
  spend(4 + values.length);
  const structs = [...new Set(values.flatMap(({ struct }) => struct ?? []))];
  const struct = mergedStruct(structs);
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
  const lists = structs.map(({ columns }) => columns);
  return structOf(
    mergedColumns(lists),
    structs.some(({ isBuilt }) => isBuilt),
  ).struct;
}

/** Matches lists of columns by position, as far as positions are known, and names them by the first. */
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

/** The columns before the first unknown stretch: only their positions are known. */
export function positioned(columns: readonly Column[]): readonly Column[] {
  const end = columns.findIndex(({ rest }) => rest);
  return end < 0 ? columns : columns.slice(0, end);
}

/** The value as the type of `shape`, which also names its fields. */
export function conformed(value: Value, shape: Value): Value {
  if (!shape.struct && isOpaque(shape)) return value;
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
