import { getOrAdd } from '../../model/collections.js';
import { spend } from '../common/limits.js';
import { oneOf } from './coercion.js';
import { columnsOf } from './fields.js';
import { NONE, unionOf } from './sources.js';
import { changed, type Column, structOf, type Value } from './values.js';

/** For each variable and temporary table that some statements changed, what it may hold after them. */
export type Outcome = Map<string, (Value | undefined)[]>;

/** A script's variables and temporary tables. A table is held as its row, with its filters as indirect sources. */
export class State {
  /** Tells the variables of a procedure from those of its caller. */
  frame = '';

  private readonly cells = new Map<string, Value | undefined>();
  /** For each cell that the current `trial` has set: its first value, and then each value assigned to it. */
  private journal?: Outcome;

  variable(name: string): Value | undefined {
    return this.cells.size === 0 ? undefined : this.cells.get(this.variableKey(name));
  }

  setVariable(name: string, value: Value | undefined): void {
    this.set(this.variableKey(name), value);
  }

  table(name: string): Value | undefined {
    return this.cells.get(TABLE + name.toLowerCase());
  }

  setTable(name: string, row: Value | undefined): void {
    this.set(TABLE + name.toLowerCase(), row);
  }

  /** Traces statements that may be skipped, undoes their changes, and gives the values they assigned, in order. */
  trial(run: () => void): Outcome {
    const outer = this.journal;
    const journal: Outcome = (this.journal = new Map<string, (Value | undefined)[]>());
    run();
    this.journal = outer;
    for (const [key, values] of journal) this.cells.set(key, values.shift());
    return journal;
  }

  /** Merges the outcomes of alternative branches. Gives the old and the new value of each changed cell. */
  join(outcomes: readonly Outcome[]): [before: Value | undefined, after: Value | undefined][] {
    const all = new Map<string, (Value | undefined)[][]>();
    for (const outcome of outcomes)
      for (const [key, values] of outcome) getOrAdd(all, key, () => []).push(values);
    return Array.from(all, ([key, lists]) => {
      const before = this.cells.get(key);
      const values = [lists.length < outcomes.length ? [before] : [], ...lists]
        .flat()
        .filter((value) => !!value);
      spend(10 + values.length);
      const after =
        values.length === 0 ? undefined : key.startsWith(TABLE) ? eitherTable(values) : oneOf(values);
      this.set(key, after);
      return [before, after];
    });
  }

  private set(key: string, value: Value | undefined): void {
    if (this.journal) getOrAdd(this.journal, key, () => [this.cells.get(key)]).push(value);
    this.cells.set(key, value);
  }

  private variableKey(name: string): string {
    return `${this.frame}@${name.toLowerCase()}`;
  }
}

const TABLE = 'table ';

/** Only what each cell held at the end. */
export function atEnd(outcome: Outcome): Outcome {
  return new Map(Array.from(outcome, ([key, values]) => [key, values.slice(-1)]));
}

/** Two branches may create one table with different columns, so these are matched by name. */
function eitherTable(rows: readonly Value[]): Value {
  const found = new Map<unknown, { column: Column; values: Value[] }>();
  for (const row of new Set(rows)) {
    for (const column of columnsOf(changed(row, { indirect: NONE }))) {
      const key = column.name?.toLowerCase() ?? column.value.copied;
      getOrAdd(found, key, () => ({ column, values: [] })).values.push(column.value);
      spend(1);
    }
  }
  const columns = Array.from(found.values(), ({ column, values }) => ({ ...column, value: oneOf(values) }));
  return changed(structOf(columns), { indirect: unionOf(rows, ({ indirect }) => indirect) });
}
