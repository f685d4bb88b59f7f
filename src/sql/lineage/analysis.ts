import { getOrAdd } from '../../model/collections.js';
import { spend } from '../common/limits.js';
import type { Problems } from '../common/problems.js';
import type { ColumnRef, Field, ProblemCode, TablesUsed } from '../common/types.js';
import type { Call, Path, Routine, Statement } from '../syntax/ast.js';
import { Catalog } from './catalog.js';
import { Edges } from './edges.js';
import type { Evidence, Questions } from './evidence.js';
import { Fingerprints } from './fingerprints.js';
import { Inspection } from './inspection.js';
import type { Model } from './models.js';
import { type Relation, UNKNOWN_RELATION } from './scope.js';
import { membersOf, NONE } from './sources.js';
import { State } from './state.js';
import { allSources, changed, type Value } from './values.js';

const SESSION = /^_SESSION\./i;

/** A table that a statement names. */
export interface Table {
  name: string;
  isTemporary: boolean;
}

/** What the tracing of a script is given. */
export interface Context {
  /** The table that a bare query builds. */
  target?: string;
  defaultProject?: string;
  defaultDataset?: string;
  schemaOf: (table: string) => readonly Field[] | undefined;
  /** A routine of another script, by `routineKey`. `unusable`: it has several definitions, or a broken one. */
  routineOf?: (key: string) => Routine | 'unusable' | undefined;
  modelOf?: (name: string) => Model | undefined;
  evidence: Evidence;
  questions: Questions;
  /** A use that chooses rows also gives an edge to every written column. */
  spreadsRowUses?: boolean;
  /** A table that the script builds and then renames counts as built under its last name. */
  movesRenamedTables?: boolean;
  /** Says which tables, by `project.dataset.table`, are traced like temporary ones although they are not created as such. */
  isStaging?: (table: string) => boolean;
  /** If given, it collects every column of a real table that the SQL names. */
  columnsRead?: Set<ColumnRef>;
  /** Asks for an `Inspection` of the script. */
  inspects?: boolean;
  /** Changes the columns that the script finds in a table, whoever has built it. */
  revise?: (table: string, fields: readonly Field[]) => readonly Field[];
}

/** `name` is in upper case, as in a `Call`. */
export function routineKey(name: string, defaultProject: string | undefined): string {
  return name.split('.').length === 2 ? `${defaultProject?.toUpperCase()}.${name}` : name;
}

/** All that the tracing of one script knows and has found. */
export class Analysis {
  readonly catalog: Catalog;
  readonly edges: Edges;
  readonly inspection?: Inspection;
  readonly state = new State();
  readonly fingerprints = new Fingerprints();
  /** The results of the routine calls in the current statement, by name and arguments. */
  readonly results = new Map<string, Value>();
  readonly tableResults = new Map<string, Relation>();
  readonly tablesUsed = new Map<Statement | undefined, TablesUsed>();
  readonly models = new Set<string>();
  /** The models that the script creates. */
  readonly trained = new Map<string, Model>();
  /** The values that the holes in dynamic SQL stand for, by number. */
  readonly holes = new Map<number, Value>();
  /** The values of the variables that are declared with no DEFAULT. */
  readonly unassigned = new Set<Value>();
  statement?: Statement;
  /** Whether the text of constants is worked out. It is only where the text may end up in dynamic SQL or a URI. */
  isFolding = false;

  /** For each temporary table, the real tables and files that its present rows came from. */
  private readonly origins = new Map<string, string[]>();
  private readonly routines = new Map<string, Routine>();
  /** The routines whose offsets point into the script's own text. */
  private readonly ownRoutines = new Set<Routine>();

  constructor(
    readonly context: Context,
    readonly problems: Problems,
  ) {
    this.catalog = new Catalog(context, problems);
    this.edges = new Edges(problems, context.spreadsRowUses);
    if (context.inspects) this.inspection = new Inspection(problems);
  }

  define(routine: Routine): void {
    this.routines.set(routineKey(routine.name, this.catalog.project), routine);
    if (!this.problems.isInOtherText) this.ownRoutines.add(routine);
  }

  /** Finds a routine that the script has defined, or else another script of the project. */
  routine({ name, written, args, at }: Call): Routine | undefined {
    if (!name.includes('.')) return this.routines.get(name);
    const key = routineKey(name, this.catalog.project);
    const routine = this.routines.get(key) ?? this.context.routineOf?.(key);
    if (routine !== 'unusable') {
      this.inspection?.calls.push({ key, given: args.length, taken: routine?.parameters.length });
      return routine;
    }
    this.reportHidden(
      'OPAQUE_ROUTINE',
      at,
      `${written} has several definitions, or one that cannot be parsed`,
    );
    return undefined;
  }

  /** Traces the body of a routine that is called at an offset. */
  inRoutine<T>(routine: Routine, at: number, trace: () => T): T {
    return this.ownRoutines.has(routine) ? trace() : this.problems.inOtherText(at, trace);
  }

  folding<T>(evaluate: () => T): T {
    const { isFolding } = this;
    this.isFolding = true;
    const result = evaluate();
    this.isFolding = isFolding;
    return result;
  }

  /** Resolves a table's name. Undefined for a metadata view, and for a name that lacks its project or dataset. */
  table(path: Path, isTemporary = false): Table | undefined {
    const written = path.parts.join('.');
    if (isTemporary || SESSION.test(written) || this.state.table(written))
      return { name: written.replace(SESSION, ''), isTemporary: true };
    const name = this.catalog.qualify(path);
    return name === undefined ? undefined : { name, isTemporary: this.isStaging(name) };
  }

  isStaging(table: string): boolean {
    return this.context.isStaging?.(table) ?? false;
  }

  read(path: Path): Relation {
    const table = this.table(path);
    if (table?.isTemporary) this.noteOriginsRead(table.name);
    else if (table) this.note('reads', table.name);
    return this.contents(table);
  }

  private noteOriginsRead(temporary: string): void {
    const origins = this.origins.get(temporary) ?? [];
    spend(origins.length);
    for (const origin of origins) (this.usedByStatement().readsThroughTemporary ??= new Set()).add(origin);
  }

  /** Notes that the current statement has put what it read into a temporary table. */
  noteFilled(temporary: string, { replaces }: { replaces: boolean }): void {
    const { reads = [], readsThroughTemporary = [] } = this.tablesUsed.get(this.statement) ?? {};
    const kept = replaces ? [] : (this.origins.get(temporary) ?? []);
    spend(kept.length);
    this.origins.set(temporary, [...new Set([...kept, ...reads, ...readsThroughTemporary])]);
  }

  noteEmptied(temporary: string): void {
    this.origins.delete(temporary);
  }

  note(use: 'reads' | 'writes', name: string): void {
    this.usedByStatement()[use].add(name);
  }

  /** Gives a table another name in all that has been found so far. */
  move(table: string, name: string): void {
    spend(this.tablesUsed.size);
    for (const { reads, writes } of this.tablesUsed.values())
      for (const tables of [reads, writes]) if (tables.delete(table)) tables.add(name);
    this.edges.move(table, name);
    this.catalog.create(name, this.catalog.fields(table)?.slice());
  }

  noteModel(use: 'reads' | 'writes', path: Path): string | undefined {
    const name = this.catalog.qualify(path);
    if (name === undefined) return undefined;
    this.models.add(name);
    this.note(use, name);
    return name;
  }

  model(name: string): Model | undefined {
    return this.trained.get(name) ?? this.context.modelOf?.(name);
  }

  noteRead(value: Value): void {
    const { columnsRead } = this.context;
    if (!columnsRead) return;
    for (const { ref } of membersOf(allSources(value, 'FILTER'))) if (ref.column !== '') columnsRead.add(ref);
  }

  /** Reports a problem behind which the current statement may read or write further tables. */
  reportHidden(code: ProblemCode, at: number, message: string): void {
    this.usedByStatement().hidesTables = true;
    this.problems.report(code, at, message);
  }

  usedByStatement(): TablesUsed {
    return getOrAdd(this.tablesUsed, this.statement, () => ({
      reads: new Set(),
      writes: new Set(),
      hidesTables: false,
    }));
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
