/** INSERT, UPDATE, DELETE and MERGE. */
import { getOrAdd } from '../../model/collections.js';
import { LIMITS, spend, tooDeep } from '../common/limits.js';
import type { Change, Expression, Modification, Name } from '../syntax/ast.js';
import type { Analysis, Table } from './analysis.js';
import { conformed, oneOf } from './coercion.js';
import { evaluate, sourcesOf } from './expressions.js';
import { columnsOf, field, positionOf, restWithout } from './fields.js';
import { traceFrom } from './from.js';
import { orReported } from './names.js';
import { traceQuery } from './queries.js';
import { type Relation, Scope } from './scope.js';
import { NONE, type Sources, union } from './sources.js';
import { fitted, storedColumns, truncate } from './tables.js';
import { checkStored } from './type-checks.js';
import {
  changed,
  type Column,
  element,
  influenced,
  positioned,
  shownOf,
  structOf,
  UNKNOWN,
  type Value,
} from './values.js';

type Of<Kind> = Extract<Change, { kind: Kind }>;

export function modify(statement: Modification, analysis: Analysis): void {
  const { table: path, from, condition, changes } = statement;
  const table = analysis.table(path);
  if (table && !table.isTemporary) analysis.note('writes', table.name);
  const isInsert = !from && changes.every(({ change }) => change.kind === 'insert');
  const target = isInsert ? analysis.contents(table) : analysis.read(path);
  const alias = statement.alias ?? path.parts.at(-1)?.split('.').at(-1);

  const root = new Scope(analysis);
  const ofTarget = isInsert ? root : root.child().addTable(target, path, statement.alias);
  const ofSource = from ? traceFrom(from, root) : root;
  const both = root.child();
  both.absorb(ofTarget);
  both.absorb(ofSource);
  both.filter(sourcesOf([condition], both, from ? 'JOIN' : 'FILTER'));

  const isWhole = !from && condition?.kind === 'literal' && condition.text === 'TRUE';
  const writes: Write[] = [];
  let filters = NONE;
  for (const { change, condition: guard, sees } of changes) {
    const scope = { both, source: ofSource, target: ofTarget }[sees];
    const chosen = union(both.filters, sourcesOf([guard], scope, 'FILTER'));
    if (change.kind === 'delete') {
      if (isWhole) return truncate(table, analysis);
      filters = union(filters, chosen);
      continue;
    }
    const added =
      change.kind === 'update'
        ? updated(change, alias, scope, chosen)
        : inserted(change, target, scope, chosen);
    for (const write of added) writes.push(write);
    if (isInsert) filters = added[0]?.filters ?? NONE;
  }
  if (table && !table.isTemporary) analysis.edges.addRowUses(table.name, filters, path.at);
  if (table) writeTo(table, writes, { replaces: isWhole, filters }, analysis);
}

function updated(
  { assignments }: Of<'update'>,
  alias: string | undefined,
  scope: Scope,
  filters: Sources,
): Write[] {
  return assignments.map(({ path: { parts, at }, expression }) => {
    const isQualified = parts.length > 1 && parts[0]?.toLowerCase() === alias?.toLowerCase();
    return { path: isQualified ? parts.slice(1) : parts, at, value: evaluate(expression, scope), filters };
  });
}

function inserted(
  { columns, rows, at }: Of<'insert'>,
  target: Relation,
  scope: Scope,
  chosen: Sources,
): Write[] {
  const { analysis } = scope;
  let filters = chosen;
  let given: (readonly Column[])[];
  if (rows === 'ROW') given = [scope.columns()];
  else if (Array.isArray(rows)) given = rows.map((row) => valuesOf(row, scope));
  else {
    const relation = traceQuery(rows, scope);
    filters = union(filters, relation.filters);
    given = [storedColumns(relation)];
  }
  const names = columns ?? allColumns(target, at);
  if (!names) {
    analysis.problems.report(
      'UNKNOWN_SCHEMA',
      at,
      'The columns are not listed, and the schema of the table is missing',
    );
    return [];
  }
  return given.flatMap((row) =>
    fitted(row, names.length, at, analysis).flatMap(({ value }, position) => {
      const name = names[position];
      return name ? { path: [name.text], at: name.at, value, filters } : [];
    }),
  );
}

function valuesOf(row: readonly Expression[], scope: Scope): Column[] {
  return row.map((expression) => ({ name: undefined, value: evaluate(expression, scope) }));
}

function allColumns({ row }: Relation, at: number): Name[] | undefined {
  const columns = columnsOf(row);
  spend(columns.length);
  return positioned(columns) === columns ? columns.map(({ name = '' }) => ({ text: name, at })) : undefined;
}

// Assigning to columns of a table that exists.

export interface Write {
  path: readonly string[];
  at: number;
  value: Value;
  filters: Sources;
}

/** `replaces`: no row keeps its old values. `filters` choose the rows that are added or deleted. */
function writeTo(
  table: Table,
  writes: readonly Write[],
  { replaces, filters }: { replaces: boolean; filters: Sources },
  analysis: Analysis,
): void {
  const old = analysis.contents(table);
  const located = writes.flatMap((write) => locate(write, old.row, analysis) ?? []);
  if (table.isTemporary) {
    const row = rewritten(old.row, located, 0, replaces);
    analysis.noteFilled(table.name, { replaces: false });
    return analysis.state.setTable(table.name, influenced(row, union(old.filters, filters)));
  }
  for (const { path, value, filters: chosen, at } of located)
    analysis.edges.add({ table: table.name, column: path.join('.') }, value, chosen, at);
}

/** Spells the path as the table does, and gives the value the column's type. */
function locate(write: Write, row: Value, analysis: Analysis): Write | undefined {
  if (write.path.length > LIMITS.depth) throw tooDeep();
  const path: string[] = [];
  let shape = row;
  for (const name of write.path) {
    if (shape.type === 'JSON') return { ...write, path, value: conformed(write.value, shape) };
    const found = field(shape, name);
    analysis.inspection?.noteName({ text: name, at: write.at }, found);
    if (found === 'missing') {
      orReported(found, { text: name, at: write.at }, { analysis });
      return undefined;
    }
    path.push(shape.struct?.columns[positionOf(shape.struct, name) ?? -1]?.name ?? name);
    shape = typeof found === 'string' ? UNKNOWN : found;
    shownOf(shape)?.setPresent();
  }
  if (analysis.inspection) checkStored(write.value, shape, analysis.inspection);
  // BigQuery assigns a STRUCT only to one with as many fields.
  const given = write.value.struct?.columns;
  if (given && positioned(given) === given) shownOf(shape)?.setFieldCount(given.length);
  return { ...write, path, value: conformed(write.value, shape) };
}

/** The STRUCT or row after the writes, whose paths lead to it in `depth` steps. */
function rewritten(whole: Value, writes: readonly Write[], depth: number, replaces: boolean): Value {
  const byName = new Map<string, Write[]>();
  for (const write of writes) getOrAdd(byName, write.path[depth]?.toLowerCase() ?? '', () => []).push(write);
  const after = (before: Value, own: readonly Write[]): Value => {
    const ending = own.filter(({ path }) => path.length === depth + 1);
    const deeper = own.filter(({ path }) => path.length > depth + 1);
    const kept =
      deeper.length > 0 ? [rewritten(before, deeper, depth + 1, replaces)] : replaces ? [] : [before];
    return oneOf([...kept, ...ending.map(({ value, filters }) => influenced(value, filters))]);
  };

  const columns: Column[] = columnsOf(element(whole)).map((column) => {
    const key = column.name?.toLowerCase() ?? '';
    const own = byName.get(key);
    byName.delete(key);
    return own ? { name: column.name, value: after(column.value, own) } : column;
  });
  // The remaining writes go to columns that are not known.
  const unknown = [...byName.values()].map((own) => {
    const name = own[0]?.path[depth] ?? '';
    const before = field(whole, name);
    return { name, value: after(typeof before === 'string' ? UNKNOWN : before, own) };
  });
  const kept = columns.map((column) => (column.rest ? restWithout(column, [...byName.keys()]) : column));
  return changed(structOf([...kept, ...unknown]), { isRepeated: whole.isRepeated });
}
