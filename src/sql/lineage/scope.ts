import { checkWidth, spend } from '../common/limits.js';
import type { Path } from '../syntax/ast.js';
import type { Analysis } from './analysis.js';
import { amongRests, columnsOf, excludes, type Miss, restOf, restWithout } from './fields.js';
import { NONE, type Sources, union } from './sources.js';
import { type Column, isOpaque, shownOf, structOf, UNKNOWN, type Value } from './values.js';

/** The rows of a table or a query. */
export interface Relation {
  readonly row: Value;
  /** A value table: the row is one value, which need not be a STRUCT. */
  readonly isValue: boolean;
  /** The sources that decide which rows there are, and in what order. */
  readonly filters: Sources;
}

export const UNKNOWN_RELATION: Relation = { row: UNKNOWN, isValue: false, filters: NONE };

export function relationOf(columns: readonly Column[], filters: Sources): Relation {
  return { row: structOf(columns), isValue: false, filters };
}

/** The columns that a relation has by position: a value table has one. */
export function ownColumns({ row, isValue }: Relation): readonly Column[] {
  return isValue ? [{ name: undefined, value: row }] : columnsOf(row);
}

const MOST_RESTS = 32;

/** A column's place in the list that `*` gives. It is emptied when the column is dropped. */
interface Slot {
  column: Column | undefined;
  /** If the column is a rest, which stands for unknown columns: the names that have been dropped from it. */
  dropped?: Set<string>;
}

/**
 * The names that an expression can see. A scope is changed in place as tables are joined and pipe operators applied.
 * Copying it at each step would make a long chain take quadratic time.
 */
export class Scope {
  filters = NONE;
  /** How many aggregate and window functions have been evaluated here. */
  aggregates = 0;
  /** If set, it collects the names of the columns that are used, in lower case. */
  used?: Set<string>;
  /** Its columns are the parameters of a function, whose body sees nothing further out. */
  holdsParameters = false;
  /** CTEs and table parameters. */
  tables?: Map<string, Relation>;
  windows?: Map<string, Sources>;
  /** Range variables, and the names that a lambda or a WITH expression binds. */
  readonly ranges = new Map<string, Value>();
  /** Tables by the last part of a quoted `dataset.table`. Unlike with a range variable, a column hides this name. */
  shortNames?: Map<string, Value>;

  private readonly slots: Slot[] = [];
  /** The columns of each USING, which `*` lists before all earlier columns. */
  private readonly leading: Slot[][] = [];
  private readonly byName = new Map<string, Slot[]>();
  private readonly unknown: Slot[] = [];

  constructor(
    readonly analysis: Analysis,
    readonly parent?: Scope,
  ) {}

  child(): Scope {
    return new Scope(this.analysis, this);
  }

  /** A new, empty scope with the same outer scope as this one. */
  sibling(): Scope {
    return new Scope(this.analysis, this.parent);
  }

  add(columns: readonly Column[]): this {
    spend(columns.length);
    checkWidth(this.slots.length + columns.length);
    for (const column of columns) this.slots.push(this.indexed({ column }));
    return this;
  }

  addFirst(columns: readonly Column[]): void {
    this.leading.push(columns.map((column) => this.indexed({ column })));
  }

  addRelation({ row, isValue, filters }: Relation, alias?: string): this {
    this.filter(filters);
    if (alias !== undefined) this.ranges.set(alias.toLowerCase(), row);
    if (!isValue || row.struct) return this.add(columnsOf(row));
    const mayHaveFields = isOpaque(row) && !shownOf(row)?.isScalar();
    return this.add([mayHaveFields ? restOf(row, alias?.toLowerCase()) : { name: alias, value: row }]);
  }

  /** A table with no alias goes by the last part of its name as written. */
  addTable(relation: Relation, { parts }: Path, alias?: string): this {
    const name = alias ?? parts.at(-1) ?? '';
    if (alias === undefined && name.includes('.'))
      (this.shortNames ??= new Map()).set(name.slice(name.lastIndexOf('.') + 1).toLowerCase(), relation.row);
    return this.addRelation(relation, name);
  }

  /** The row that a name stands for before a dot. */
  qualifier(key: string): Value | undefined {
    return this.ranges.get(key) ?? this.shortNames?.get(key);
  }

  absorb(other: Scope): void {
    this.filter(other.filters);
    this.add(other.columns());
    for (const [alias, row] of other.ranges) this.ranges.set(alias, row);
    for (const [name, row] of other.shortNames ?? []) (this.shortNames ??= new Map()).set(name, row);
  }

  filter(by: Sources): void {
    this.filters = union(this.filters, by);
  }

  columns(): Column[] {
    const columns: Column[] = [];
    for (const slots of [...this.leading.toReversed(), this.slots]) {
      spend(slots.length);
      for (const { column, dropped } of slots)
        if (column) columns.push(dropped ? restWithout(column, [...dropped]) : column);
    }
    return columns;
  }

  /** Looks a name up among the known columns only. */
  known(key: string): Value | 'ambiguous' | undefined {
    const slots = this.byName.get(key);
    if (!slots) return undefined;
    this.used?.add(key);
    const value = slots[0]?.column?.value;
    if (slots.length === 1) return value;
    spend(slots.length);
    return slots.every(({ column }) => column?.value === value) ? value : 'ambiguous';
  }

  /** The rests that could have this name. It stops at `MOST_RESTS`, so that a long join takes linear time. */
  restsWith(key: string): Column[] {
    const rests: Column[] = [];
    for (const { column, dropped } of this.unknown) {
      spend(1);
      if (!column || excludes(column, key) || dropped?.has(key)) continue;
      if (rests.push(column) >= MOST_RESTS) break;
    }
    if (rests.length > 0) this.used?.add(key);
    return rests;
  }

  /** Looks a column up in this scope, without the outer ones. */
  column(name: string): Value | Miss {
    const key = name.toLowerCase();
    return this.known(key) ?? amongRests(this.restsWith(key), name);
  }

  spelling(name: string): string {
    return this.byName.get(name.toLowerCase())?.[0]?.column?.name ?? name;
  }

  /** Drops the columns of this name, or puts another in their place. */
  replace(name: string, by?: Column): void {
    const key = name.toLowerCase();
    const slots = this.byName.get(key) ?? [];
    this.byName.delete(key);
    for (const slot of slots) slot.column = undefined;
    const [first] = slots;
    if (!first) {
      spend(this.unknown.length);
      for (const slot of this.unknown) (slot.dropped ??= new Set()).add(key);
      if (by) this.add([by]);
    } else if (by) this.indexed(Object.assign(first, { column: by }));
  }

  private indexed(slot: Slot): Slot {
    const { column } = slot;
    if (column?.rest) this.unknown.push(slot);
    else if (column?.name !== undefined) {
      const key = column.name.toLowerCase();
      const namesakes = this.byName.get(key);
      if (namesakes) namesakes.push(slot);
      else this.byName.set(key, [slot]);
    }
    return slot;
  }
}

/** Applies `look` from this scope outwards, and gives the first answer. */
export function inherited<T>(scope: Scope, look: (scope: Scope) => T | undefined): T | undefined {
  for (let outer: Scope | undefined = scope; outer; outer = outer.parent) {
    spend(1);
    const found = look(outer);
    if (found !== undefined) return found;
  }
  return undefined;
}
