import { getOrAdd } from '../../model/collections.js';
import { spend } from '../common/limits.js';
import type { Problems } from '../common/problems.js';
import type { SqlInput, TablesUsed } from '../common/types.js';
import type { Path, Routine } from '../syntax/ast.js';
import { Catalog } from './catalog.js';
import { Edges } from './edges.js';
import { type Relation, UNKNOWN_RELATION } from './scope.js';
import { membersOf, NONE, type Source, type Sources } from './sources.js';
import { State } from './state.js';
import { changed, type Column, type Value } from './values.js';

const SESSION = /^_SESSION\./i;

/** A table that a statement names. */
export interface Table {
  name: string;
  isTemporary: boolean;
}

/** All that one call of `analyzeSql` knows and has found. */
export class Analysis {
  readonly catalog: Catalog;
  readonly edges: Edges;
  readonly state = new State();
  readonly fingerprints = new Fingerprints();
  private readonly routines = new Map<string, Routine>();
  /** The results of the routine calls in the current statement, by name and arguments. */
  readonly results = new Map<string, Value>();
  readonly tableResults = new Map<string, Relation>();
  readonly target: string | undefined;
  /** By the offset of the statement. */
  readonly tablesUsed = new Map<number, TablesUsed>();
  statementAt = 0;

  constructor(
    input: SqlInput,
    readonly problems: Problems,
  ) {
    this.catalog = new Catalog(input, problems);
    this.edges = new Edges(problems);
    this.target = input.target;
  }

  define(routine: Routine): void {
    this.routines.set(this.routineKey(routine.name), routine);
  }

  /** Finds a routine that the script has defined. */
  routine(name: string): Routine | undefined {
    return this.routines.size === 0 ? undefined : this.routines.get(this.routineKey(name));
  }

  private routineKey(name: string): string {
    return name.split('.').length === 2 ? `${this.catalog.project?.toUpperCase()}.${name}` : name;
  }

  /** Resolves a table's name. Undefined for a metadata view, and for a name that lacks its project or dataset. */
  table(path: Path, isTemporary = false): Table | undefined {
    const written = path.parts.join('.');
    if (isTemporary || SESSION.test(written) || this.state.table(written))
      return { name: written.replace(SESSION, ''), isTemporary: true };
    const name = this.catalog.qualify(path);
    return name === undefined ? undefined : { name, isTemporary: false };
  }

  read(path: Path): Relation {
    const table = this.table(path);
    if (table && !table.isTemporary) this.note('reads', table.name);
    return this.contents(table);
  }

  note(use: keyof TablesUsed, table: string): void {
    getOrAdd(this.tablesUsed, this.statementAt, () => ({ reads: new Set(), writes: new Set() }))[use].add(
      table,
    );
  }

  /** The rows of a table. This does not count the table as read. */
  contents(table: Table | undefined): Relation {
    if (!table) return UNKNOWN_RELATION;
    const row = table.isTemporary ? this.state.table(table.name) : this.catalog.row(table.name);
    if (!row) return UNKNOWN_RELATION;
    const filters = row.indirect;
    return { row: filters === NONE ? row : changed(row, { indirect: NONE }), isValue: false, filters };
  }
}

/** Gives equal values the same number. That shows when another pass over a loop has added nothing. */
class Fingerprints {
  private readonly ofValues = new Map<Value, number>();
  private readonly numbers = new Map<Source | string, number>();

  of(value: Value): number {
    return getOrAdd(this.ofValues, value, () => {
      spend(10);
      const { type, isRepeated, copied, derived, indirect, struct } = value;
      const sets = [copied, derived, indirect].map((sources) => this.ofSources(sources));
      const columns = struct?.columns.map((column) => this.ofColumn(column));
      return this.number(JSON.stringify([type, isRepeated, sets, columns]));
    });
  }

  private ofColumn({ name, value, rest }: Column): unknown[] {
    return [name, this.of(value), rest && [...rest.except].sort()];
  }

  private ofSources(sources: Sources): number[] {
    spend(3 * membersOf(sources).length);
    return sources.members.map((source) => this.number(source)).sort((a, b) => a - b);
  }

  private number(key: Source | string): number {
    return getOrAdd(this.numbers, key, () => this.numbers.size);
  }
}
