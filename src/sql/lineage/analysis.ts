import { getOrAdd } from '../../model/collections.js';
import { figure, LimitExceeded, LIMITS, spend } from '../common/limits.js';
import type { Problems } from '../common/problems.js';
import type { ColumnEdge, ColumnRef, SqlInput, TablesUsed } from '../common/types.js';
import type { Path, Routine } from '../syntax/ast.js';
import { Catalog } from './catalog.js';
import { fieldName } from './coercion.js';
import { unknownColumns } from './fields.js';
import { type Relation, UNKNOWN_RELATION } from './scope.js';
import { membersOf, NONE, setOf, type Source, type Sources, union } from './sources.js';
import { State } from './state.js';
import { changed, type Column, UNKNOWN, type Value } from './values.js';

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

type Kind = ColumnEdge['kind'];

/**
 * Where the edges into one column are. At first that is a range of the list. If the column is written again, which is
 * rare, they are indexed by source to find duplicates.
 */
type Written = { start: number; end: number } | Map<string, ColumnEdge>;

const TOO_MANY = `There are more than ${figure(LIMITS.edges)} edges`;

const keyOf = ({ table, column }: ColumnRef): string => `${table}\0${column.toLowerCase()}`;

/** The edges found so far. INDIRECT ones multiply, so they are the first to go when there are too many. */
class Edges {
  private readonly edges: ColumnEdge[] = [];
  /** By table, and by column in lower case. */
  private readonly written = new Map<string, Map<string, Written>>();
  private directCount = 0;
  private keepsIndirect = true;

  constructor(private readonly problems: Problems) {}

  list(): ColumnEdge[] {
    return this.keepsIndirect ? this.edges : this.edges.filter(({ kind }) => kind === 'DIRECT');
  }

  /** Records that the value is written to a column, in the rows that `filters` choose. */
  add(to: ColumnRef, value: Value, filters: Sources, at: number): void {
    const { copied, derived, indirect, struct } = value;
    if (!struct?.isBuilt) return this.link(to, [copied, derived], [indirect, filters], at);
    this.link(to, [copied], [], at);
    struct.columns.forEach(({ name, value: inner, rest }, position) => {
      spend(10);
      if (rest) return this.reportUnknown(inner, at);
      const field = { table: to.table, column: `${to.column}.${fieldName(name, position)}` };
      const sources = { derived: union(inner.derived, derived), indirect: union(inner.indirect, indirect) };
      this.add(field, changed(inner, sources), filters, at);
    });
  }

  /** Reports unknown columns, unless a `*` in the statement has already done so at a more exact position. */
  reportUnknown(value: Value, at: number): void {
    if (value.copied !== NONE && !this.problems.hasFrom('UNKNOWN_SCHEMA', at))
      this.problems.report('UNKNOWN_SCHEMA', at, unknownColumns(value));
  }

  private link(to: ColumnRef, direct: readonly Sources[], indirect: readonly Sources[], at: number): void {
    const columns = getOrAdd(this.written, to.table, () => new Map<string, Written>());
    const name = to.column.toLowerCase();
    const earlier = columns.get(name);
    const start = this.edges.length;
    const bySource = this.indexed(earlier);
    const linkAll = (sources: Sources, kind: Kind): void => {
      for (const source of membersOf(sources)) {
        if (source.ref.column === '') this.reportUnknown(changed(UNKNOWN, { copied: setOf([source]) }), at);
        else this.linkOne({ from: source.ref, to, kind }, bySource, at);
      }
    };
    for (const sources of direct) linkAll(sources, 'DIRECT');
    for (const sources of indirect) if (this.keepsIndirect) linkAll(sources, 'INDIRECT');
    columns.set(name, earlier ? bySource : { start, end: this.edges.length });
  }

  private indexed(written: Written | undefined): Map<string, ColumnEdge> {
    if (written instanceof Map) return written;
    return new Map(
      written && this.edges.slice(written.start, written.end).map((edge) => [keyOf(edge.from), edge]),
    );
  }

  /** A pair of columns has one edge. If it is found both as DIRECT and as INDIRECT, it is DIRECT. */
  private linkOne(edge: ColumnEdge, bySource: Map<string, ColumnEdge>, at: number): void {
    const key = keyOf(edge.from);
    const known = bySource.get(key);
    if (known && (known.kind === 'DIRECT' || edge.kind === 'INDIRECT')) return;
    if (edge.kind === 'DIRECT' && this.directCount++ >= LIMITS.edges) throw new LimitExceeded(TOO_MANY);
    if (known) known.kind = 'DIRECT';
    else {
      bySource.set(key, edge);
      this.edges.push(edge);
    }
    if (this.keepsIndirect && this.edges.length > LIMITS.edges) {
      this.keepsIndirect = false;
      this.problems.report('LIMIT_EXCEEDED', at, `${TOO_MANY}, so the INDIRECT ones are left out`);
    }
  }
}
