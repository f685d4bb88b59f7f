/** INSERT, UPDATE, DELETE and MERGE. */
import { spend } from '../common/limits.js';
import type { Change, Expression, Modification, Name } from '../syntax/ast.js';
import type { Analysis } from './analysis.js';
import { type Write, writeTo } from './writes.js';
import { evaluate, sourcesOf } from './expressions.js';
import { columnsOf } from './fields.js';
import { traceFrom } from './from.js';
import { traceQuery } from './queries.js';
import { type Relation, Scope } from './scope.js';
import { NONE, type Sources, union } from './sources.js';
import { fitted, storedColumns, truncate } from './tables.js';
import { type Column, positioned } from './values.js';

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
  both.filter(sourcesOf([condition], both));

  const isWhole = !from && condition?.kind === 'literal' && condition.text === 'TRUE';
  const writes: Write[] = [];
  let filters = NONE;
  for (const { change, condition: guard, sees } of changes) {
    const scope = { both, source: ofSource, target: ofTarget }[sees];
    const chosen = union(both.filters, sourcesOf([guard], scope));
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
