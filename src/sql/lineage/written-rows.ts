/** The rows that a FOR loop goes through, where its query spells them out. */
import type { Query, QueryBody } from '../syntax/ast.js';
import { evaluate } from './expressions.js';
import type { Scope } from './scope.js';
import { selected } from './select.js';
import { NONE } from './sources.js';
import { type Column, structOf, type Value } from './values.js';

/** Undefined unless the query is a SELECT with no table or from a constant array, or a UNION of such. */
export function writtenRows(query: Query, scope: Scope): Value[] | undefined {
  const rows = scope.analysis.folding(() => rowsOf(query, scope));
  const first = rows?.[0];
  if (!rows || !first || rows.some((row) => row.length !== first.length || row.some(({ rest }) => rest)))
    return undefined;
  return rows.map((row) =>
    structOf(row.map(({ value }, position) => ({ name: first[position]?.name, value }))),
  );
}

/** Whether an ORDER BY may give the rows in another order than they are written in. */
export function isSorted(body: QueryBody): boolean {
  return body.kind === 'query' ? isSorted(body.body) : body.kind === 'select' && body.keys.length > 0;
}

function rowsOf(body: QueryBody, scope: Scope): Column[][] | undefined {
  if (body.kind === 'query') {
    const [step, ...later] = body.steps;
    const isUnion = step?.kind === 'set' && step.operator === 'UNION' && !step.byName;
    if (body.with || body.hasLimit || later.length > 0 || (step && !isUnion)) return undefined;
    const operands = [body, ...(isUnion ? step.operands : [])].map((operand) => rowsOf(operand.body, scope));
    return operands.every((rows) => rows !== undefined) ? operands.flat() : undefined;
  }
  if (body.kind !== 'select' || body.as || body.where || body.keys.some(({ subtype }) => subtype !== 'SORT'))
    return undefined;
  if (!body.from) return [selected(body, scope.child())];
  const { source, alias, offset, reshapes } = body.from.first;
  if (source.kind !== 'unnest' || offset || reshapes.length + body.from.joins.length > 0) return undefined;
  const elements = evaluate(source.array, scope).constant;
  if (typeof elements !== 'object') return undefined;
  const scopes = elements.map((row) =>
    scope.child().addRelation({ row, isValue: true, filters: NONE }, alias),
  );
  const rows = scopes.map((inner) => selected(body, inner));
  return scopes.some(({ aggregates }) => aggregates > 0) ? undefined : rows;
}
