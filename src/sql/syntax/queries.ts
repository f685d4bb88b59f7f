import type { Path, Query, QueryBody, SetOperation, Step, With } from './ast.js';
import { type Cursor, words } from './cursor.js';
import { expression, sortKey } from './expressions.js';
import { from, tablePath } from './from.js';
import { pipeStep } from './pipes.js';
import { select } from './select.js';

const SET_OPERATORS = words('UNION INTERSECT EXCEPT');
const SET_MODES = words('INNER LEFT FULL OUTER');

/** `WITH(` starts an expression instead. */
export function startsQuery(cursor: Cursor): boolean {
  return cursor.at('SELECT') || cursor.at('FROM') || (cursor.at('WITH') && !cursor.at('WITH', '('));
}

export function continuesQuery(cursor: Cursor): boolean {
  return startsSetOperation(cursor) || cursor.at('ORDER') || cursor.at('LIMIT') || cursor.at('|>');
}

export function startsSetOperation(cursor: Cursor): boolean {
  const { key } = cursor.token;
  if (!SET_MODES.has(key)) return SET_OPERATORS.has(key);
  return SET_OPERATORS.has(cursor.peek(cursor.peek().key === 'OUTER' ? 2 : 1).key);
}

export function query(cursor: Cursor): Query {
  cursor.descend();
  const tables = cursor.take('WITH') ? withClause(cursor) : undefined;
  const parsed = queryFrom(cursor, queryBody(cursor));
  parsed.with = tables;
  return cursor.ascend(parsed);
}

/** The rest of a query whose first part has been parsed. */
export function queryFrom(cursor: Cursor, body: QueryBody): Query {
  const steps: Step[] = [];
  while (startsSetOperation(cursor)) {
    const next = setOperator(cursor);
    const last = steps.at(-1);
    const continues = last?.kind === 'set' && last.operator === next.operator && last.byName === next.byName;
    if (!continues) steps.push(next);
    (continues ? last : next).operands.push({ at: cursor.token.start, body: queryBody(cursor) });
  }
  if (cursor.take('ORDER', 'BY')) {
    const keys = cursor.list(sortKey);
    if (body.kind === 'select' && steps.length === 0) body.keys = body.keys.concat(keys);
    else steps.push({ kind: 'filter', keys });
  }
  if (cursor.take('LIMIT')) limit(cursor);
  while (cursor.take('|>')) steps.push(pipeStep(cursor));
  return { kind: 'query', with: undefined, body, steps };
}

function queryBody(cursor: Cursor): QueryBody {
  if (cursor.at('(')) return cursor.parenthesized(query);
  if (cursor.take('FROM')) return { kind: 'from', from: from(cursor) };
  return cursor.at('SELECT') ? select(cursor) : cursor.fail('a query');
}

export function limit(cursor: Cursor): void {
  expression(cursor);
  if (cursor.take('OFFSET')) expression(cursor);
}

export function withClause(cursor: Cursor): With {
  const isRecursive = cursor.take('RECURSIVE');
  const tables: With['tables'] = [];
  do {
    const name = cursor.name().text;
    const first = cursor.mentions.length;
    cursor.expect('AS');
    const parsed = cursor.parenthesized(query);
    tables.push({ name, query: parsed, mentions: isRecursive ? cursor.mentions.slice(first) : [] });
  } while (cursor.take(',') && cursor.isName());
  return { isRecursive, tables };
}

/** All of a set operation up to its operands. */
export function setOperator(cursor: Cursor): SetOperation {
  const side = cursor.takeAny('INNER', 'LEFT', 'FULL');
  const mode = cursor.take('OUTER') ? (side ?? 'FULL') : side;
  const operator = cursor.expectAny('UNION', 'INTERSECT', 'EXCEPT');
  cursor.expectAny('ALL', 'DISTINCT');
  cursor.take('STRICT');
  let byName: SetOperation['byName'];
  if (cursor.take('BY', 'NAME') || cursor.take('CORRESPONDING'))
    byName = cursor.takeAny('ON', 'BY') ? cursor.enclosed(() => cursor.name()) : (mode ?? 'INNER');
  return { kind: 'set', operator, byName, operands: [] };
}

/** A table's name, read as `FROM` that table. */
export function wholeTable(cursor: Cursor): Query {
  return queryOf(tablePath(cursor));
}

function queryOf(path: Path): Query {
  const first = { source: { kind: 'table', path } as const, reshapes: [] };
  return { kind: 'query', body: { kind: 'from', from: { first, joins: [] } }, steps: [] };
}
