/** Finds the fields of a STRUCT or a row. */
import { spend } from '../common/limits.js';
import type { Problems } from '../common/problems.js';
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

export const excludes = ({ rest }: Column, key: string): boolean =>
  rest !== undefined && (rest.except.has(key) || rest.only?.has(key) === false);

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

/**
 * Looks a name up among the rests (placeholders for unknown columns) of one row or FROM clause. It resolves if only one
 * could have it. It also does if the project shows that one has it: BigQuery would refuse the name if another did too.
 */
export function amongRests(rests: readonly Column[], name: string): Value | Miss {
  const key = name.toLowerCase();
  spend(rests.length);
  const open = rests.filter((rest) => !excludes(rest, key));
  if (open.length === 0) return 'missing';
  const only =
    onlyValue(open, key) ??
    onlyValue(
      open.filter((rest) => isShownIn(rest, key)),
      key,
    ) ??
    onlyValue(
      open.filter((rest) => mayHave(rest, key)),
      key,
    );
  return only ? field(only, name) : 'doubtful';
}

/** The value that all the rests stand for, unless the name could also be the alias of that value. */
export function onlyValue(rests: readonly Column[], key: string): Value | undefined {
  const only = rests[0]?.value;
  return rests.every(({ value, rest }) => value === only && rest?.alias !== key) ? only : undefined;
}

/** Whether the project shows that the name is among the unknown columns. */
export function isShownIn({ value, rest }: Column, key: string): boolean {
  return rest?.only?.has(key) ?? membersOf(value.copied).some(({ shown }) => shown.has(key));
}

/** False if the project shows all the unknown columns, and the name is not among them. */
export function mayHave({ value, rest }: Column, key: string): boolean {
  const sources = membersOf(value.copied);
  return rest?.alias === key || sources.length === 0 || !sources.every(({ shown }) => shown.lacks(key));
}

/** A copy of the rest that is known not to have these names. */
export function restWithout(column: Column, keys: readonly string[]): Column {
  if (!column.rest || keys.length === 0) return column;
  spend(column.rest.except.size + keys.length);
  return { ...column, rest: { ...column.rest, except: new Set([...column.rest.except, ...keys]) } };
}

/** Reports the first rest that a `*` selected, in a place where every column is needed. */
export function requireKnown(columns: readonly Column[], problems: Problems): void {
  spend(columns.length >> 3);
  const starred = columns.find(({ rest }) => rest?.starAt !== undefined);
  if (starred) problems.report('UNKNOWN_SCHEMA', starred.rest?.starAt ?? 0, unknownColumns(starred.value));
}

/** The message for a value whose columns are all needed but not known. */
export function unknownColumns({ copied }: Value): string {
  const ref = membersOf(copied)[0]?.ref;
  if (!ref) return 'Every column is used, and they are not all known';
  return ref.column === ''
    ? `Every column of ${ref.table} is used, and its schema is missing`
    : `Every field of ${ref.table}.${ref.column} is used, and they are not known`;
}
