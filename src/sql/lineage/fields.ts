/** Finds the fields of a STRUCT or a row. */
import { spend } from '../common/limits.js';
import { membersOf, NONE, union } from './sources.js';
import {
  changed,
  type Column,
  computed,
  fieldOf,
  isOpaque,
  type Struct,
  UNKNOWN,
  type Value,
} from './values.js';

/** Why a name gave no value. `doubtful`: it could be in several places, and their schemas would tell. */
export type Miss = 'missing' | 'ambiguous' | 'doubtful';

const NO_NAMES: ReadonlySet<string> = new Set();

export function restOf(value: Value, alias?: string): Column {
  return { name: undefined, value, rest: { except: NO_NAMES, alias } };
}

/** The fields, each with all its sources. A scalar has none. */
export function columnsOf(whole: Value): readonly Column[] {
  if (!whole.struct) return isOpaque(whole) ? [restOf(whole)] : [];
  const { columns } = whole.struct;
  if (whole.copied === NONE && whole.derived === NONE && whole.indirect === NONE) return columns;
  spend(columns.length);
  return columns.map((column, position) => ({ ...column, value: valueIn(whole, column, position) }));
}

function valueIn(whole: Value, column: Column, position: number): Value {
  if (!column.rest) return fieldOf(whole, column, position);
  const { derived, indirect } = column.value;
  return changed(column.value, {
    derived: union(derived, whole.derived),
    indirect: union(indirect, whole.indirect),
  });
}

export function field(whole: Value, name: string): Value | Miss {
  const { struct, type } = whole;
  if (!struct) {
    if (isOpaque(whole)) return fieldOf(whole, { name, value: UNKNOWN });
    return type === 'JSON' || type === 'NULL' || type === 'SCALAR' ? computed([whole], type) : 'missing';
  }
  const position = positionOf(struct, name);
  if (position === undefined) {
    const rests = struct.columns.flatMap((column, at) =>
      column.rest ? { ...column, value: valueIn(whole, column, at) } : [],
    );
    spend(struct.columns.length);
    return amongRests(rests, name);
  }
  const column = struct.columns[position];
  return column ? fieldOf(whole, column, position) : 'ambiguous';
}

export function positionOf(struct: Struct, name: string): number | undefined {
  if (!struct.positions) {
    const positions = (struct.positions = new Map<string, number>());
    struct.columns.forEach((column, position) => {
      const key = column.name?.toLowerCase();
      if (key !== undefined) positions.set(key, positions.has(key) ? -1 : position);
    });
  }
  return struct.positions.get(name.toLowerCase());
}

/** Looks a name up among rests (placeholders for unknown columns). It resolves if exactly one could have it. */
export function amongRests(rests: readonly Column[], name: string): Value | Miss {
  const key = name.toLowerCase();
  let only: Value | undefined;
  for (const { value, rest } of rests) {
    spend(1);
    if (rest?.except.has(key)) continue;
    if ((only && only !== value) || rest?.alias === key) return 'doubtful';
    only = value;
  }
  return only ? field(only, name) : 'missing';
}

/** A copy of the rest that is known not to have these names. */
export function restWithout(column: Column, keys: readonly string[]): Column {
  if (!column.rest || keys.length === 0) return column;
  spend(column.rest.except.size + keys.length);
  return { ...column, rest: { ...column.rest, except: new Set([...column.rest.except, ...keys]) } };
}

/** The message for a value whose columns are all needed but not known. */
export function unknownColumns({ copied }: Value): string {
  const ref = membersOf(copied)[0]?.ref;
  if (!ref) return 'Every column is used, and they are not all known';
  return ref.column === ''
    ? `Every column of ${ref.table} is used, and its schema is missing`
    : `Every field of ${ref.table}.${ref.column} is used, and they are not known`;
}
