/** Statements that create a table or change its columns. */
import { spend } from '../common/limits.js';
import type { Alteration, CreateTable, Path } from '../syntax/ast.js';
import { renamed } from '../syntax/ddl.js';
import type { Field } from '../common/types.js';
import type { Analysis, Table } from './analysis.js';
import { asFields, conformed, emptied } from './coercion.js';
import { columnsOf, field } from './fields.js';
import { noteFiles } from './files.js';
import { traceQuery } from './queries.js';
import { type Relation, relationOf, Scope, UNKNOWN_RELATION } from './scope.js';
import { NONE } from './sources.js';
import {
  blank,
  type Column,
  influenced,
  isOpaque,
  positioned,
  shownOf,
  structOf,
  UNKNOWN,
} from './values.js';

export function createTable(statement: CreateTable, analysis: Analysis): void {
  const { table: path, columns, like, query, uris } = statement;
  noteFiles('reads', uris, statement.table.at, analysis);
  let relation = UNKNOWN_RELATION;
  if (query) relation = traceQuery(query, new Scope(analysis));
  else if (like) relation = { ...relation, row: emptied(analysis.contents(analysis.table(like)).row) };
  if (columns) relation = declared(columns, query && relation, path.at, analysis);

  const table = analysis.table(path, statement.isTemporary);
  const existing = table && statement.ifNotExists ? analysis.contents(table).row : UNKNOWN;
  if (!table || (table.isTemporary && existing.struct)) return;
  build(table, relation, path.at, analysis);
  if (existing.struct) analysis.catalog.create(table.name, asFields(existing.struct.columns));
}

/** Applies a declared list of columns, which gives the query's columns their names and types by position. */
function declared(
  fields: readonly Field[],
  relation: Relation | undefined,
  at: number,
  analysis: Analysis,
): Relation {
  const given = relation ? fitted(storedColumns(relation), fields.length, at, analysis) : [];
  const columns = fields.map((field, position) => ({
    name: field.name,
    value: conformed(given[position]?.value ?? UNKNOWN, blank(field)),
  }));
  return relationOf(columns, relation?.filters ?? NONE);
}

/** The columns that can be matched by position with `count` others. Reports a problem if that is not all of them. */
export function fitted(
  columns: readonly Column[],
  count: number,
  at: number,
  { problems, inspection }: Analysis,
): readonly Column[] {
  const known = positioned(columns);
  if (known !== columns) {
    problems.report('UNKNOWN_SCHEMA', at, 'Columns that are not known cannot be matched by position');
    return known;
  }
  if (columns.length === count) return columns;
  const message = `${columns.length} values are given for ${count} columns`;
  problems.report('COLUMN_MISMATCH', at, message);
  inspection?.misfits.push({ kind: 'columns', message });
  return [];
}

/** The columns that a table gets from a query: a STRUCT's fields, if it is a value table of STRUCTs. */
export function storedColumns({ row, isValue }: Relation): readonly Column[] {
  return isValue && !row.struct && !isOpaque(row) ? [{ name: undefined, value: row }] : columnsOf(row);
}

/** Replaces the table's contents and columns with the relation. */
export function build(table: Table, relation: Relation, at: number, analysis: Analysis): void {
  const { catalog, state } = analysis;
  if (table.isTemporary) {
    const row = structOf(named(storedColumns(relation), at, analysis));
    analysis.noteFilled(table.name, { replaces: true });
    return state.setTable(table.name, influenced(row, relation.filters));
  }
  analysis.note('writes', table.name);
  const columns = writeColumns(table.name, relation, at, analysis);
  const fields = asFields(columns);
  catalog.create(table.name, fields);
  // What the schema cannot say of the new columns is kept as evidence.
  const shown = catalog.shown(table.name);
  for (const { name, value } of columns) {
    if (name === undefined) continue;
    if (!fields) shown.field(name).setPresent();
    const original = shownOf(value);
    if (original) shown.field(name).setCopyOf(original);
    else if (
      !value.struct &&
      !isOpaque(value) &&
      value.type !== 'NULL' &&
      (!fields || value.type === 'SCALAR')
    )
      shown.field(name).setScalar();
  }
}

/** Records the edges into each column of a table, a model or files, and gives those columns. */
export function writeColumns(table: string, relation: Relation, at: number, analysis: Analysis): Column[] {
  const { edges } = analysis;
  const given = named(storedColumns(relation), at, analysis);
  analysis.inspection?.noteCreated(table, given);
  const columns = withShownColumns(given);
  for (const column of columns) {
    if (column.name === undefined) edges.reportUnknown(column, at);
    else edges.add({ table, column: column.name }, column.value, relation.filters, at);
  }
  edges.addRowUses(table, relation.filters, at);
  return columns;
}

/** A `*` over a table with no schema passes on at least the columns that the project shows it to have. */
function withShownColumns(columns: Column[]): Column[] {
  if (!columns.some(({ rest }) => rest)) return columns;
  const taken = new Set(columns.map(({ name }) => name?.toLowerCase()));
  return columns.flatMap((column) => {
    const { value: row, rest } = column;
    const isTable = rest && row.copied.members[0]?.ref.column === '';
    const added = (isTable ? (shownOf(row)?.names() ?? []) : []).flatMap((name) => {
      const key = name.toLowerCase();
      const value = field(row, name);
      if (taken.has(key) || rest?.except.has(key) || typeof value === 'string') return [];
      taken.add(key);
      return { name, value };
    });
    return [...added, column];
  });
}

/** Names the anonymous columns as BigQuery does. If two columns have the same name, neither can be trusted. */
function named(columns: readonly Column[], at: number, { problems, inspection }: Analysis): Column[] {
  const byName = new Map<unknown, Column>();
  let anonymous = 0;
  spend(4 * columns.length);
  for (const column of columns) {
    const name = column.rest ? undefined : (column.name ?? `f${anonymous++}_`);
    const key = name?.toLowerCase() ?? column;
    if (!byName.has(key)) byName.set(key, name === column.name ? column : { name, value: column.value });
    else if (name !== undefined) {
      const message = `The table would have several columns named ${name}`;
      problems.report('AMBIGUOUS_COLUMN', at, message);
      inspection?.misfits.push({ kind: 'duplicate', message, name });
      byName.set(key, { name, value: UNKNOWN });
    }
  }
  return [...byName.values()];
}

/** A bare query's columns are spelled as the table already has them. */
export function buildTarget(target: string, relation: Relation, at: number, analysis: Analysis): void {
  const name = analysis.catalog.qualify({ parts: [target], at });
  if (name === undefined) return;
  const stored = new Map(
    analysis.catalog.fields(name)?.map((field) => [field.name.toLowerCase(), field.name]),
  );
  const columns = storedColumns(relation).map((column) => ({
    ...column,
    name: stored.get(column.name?.toLowerCase() ?? '') ?? column.name,
  }));
  build({ name, isTemporary: false }, relationOf(columns, relation.filters), at, analysis);
}

export function alterTable(path: Path, alterations: readonly Alteration[], analysis: Analysis): void {
  const table = alterations.length > 0 ? analysis.table(path) : undefined;
  if (!table) return;
  const scope = new Scope(analysis).addRelation(analysis.contents(table));
  for (const alteration of alterations) {
    if (alteration.kind === 'renameTable') return renameTable(path, alteration.to, analysis);
    alter(alteration, scope);
    if (!table.isTemporary) noteAlteration(table.name, alteration, analysis);
  }
  const columns = scope.columns();
  if (table.isTemporary) analysis.state.setTable(table.name, influenced(structOf(columns), scope.filters));
  else analysis.catalog.redefine(table.name, asFields(columns));
}

/** The edges found so far follow a column that is renamed or dropped, and so does the evidence of it. */
function noteAlteration(
  table: string,
  alteration: Alteration,
  { catalog, edges, inspection }: Analysis,
): void {
  inspection?.noteAltered(table, alteration);
  const shown = catalog.shown(table);
  if (alteration.kind === 'add') shown.field(alteration.column.name).setPresent();
  if (alteration.kind !== 'drop' && alteration.kind !== 'rename') return;
  const renamedTo = alteration.kind === 'rename' ? alteration.to : undefined;
  edges.follow({ table, column: alteration.name, renamedTo });
  shown.field(alteration.name).setAbsent();
  if (renamedTo !== undefined) shown.field(renamedTo).setPresent();
}

function alter(alteration: Exclude<Alteration, { kind: 'renameTable' }>, scope: Scope): void {
  if (alteration.kind === 'add') {
    const { column } = alteration;
    if (!scope.known(column.name.toLowerCase())) scope.add([{ name: column.name, value: blank(column) }]);
    return;
  }
  const { name } = alteration;
  const value = scope.column(name);
  if (typeof value === 'string') return;
  if (alteration.kind === 'drop') scope.replace(name);
  else if (alteration.kind === 'rename') scope.replace(name, { name: alteration.to, value });
  else scope.replace(name, { name: scope.spelling(name), value: conformed(value, blank(alteration.type)) });
}

/** A table that was there before is read, and the new one written. One that the script has built just moves. */
function renameTable(path: Path, to: Path, analysis: Analysis): void {
  const { catalog, context } = analysis;
  const old = analysis.table(path);
  if (!old) return;
  const name = renamed(old.name, to);
  const isTemporary = analysis.isStaging(name) || (old.isTemporary && !analysis.isStaging(old.name));
  if (context.movesRenamedTables && !old.isTemporary && catalog.created.has(old.name))
    analysis.move(old.name, name);
  else build({ name, isTemporary }, analysis.read(path), path.at, analysis);
  if (name !== old.name) dropTable(path, analysis);
}

export function dropTable(path: Path, analysis: Analysis): void {
  const table = analysis.table(path);
  if (table?.isTemporary) analysis.state.setTable(table.name, undefined);
  else if (table) analysis.catalog.drop(table.name);
}

export function truncate(table: Table | undefined, analysis: Analysis): void {
  if (!table) return;
  if (!table.isTemporary) return analysis.note('writes', table.name);
  analysis.noteEmptied(table.name);
  analysis.state.setTable(table.name, emptied(analysis.contents(table).row));
}
