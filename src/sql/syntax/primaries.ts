import type { Assignment, DataType, Expression, Item } from './ast.js';
import { call, datePart } from './calls.js';
import { type Cursor, words } from './cursor.js';
import { bareType, dataType } from './data-types.js';
import { expression } from './expressions.js';
import { continuesQuery, query, queryFrom, startsQuery } from './queries.js';

const TYPED_LITERALS = words('DATE TIME DATETIME TIMESTAMP NUMERIC BIGNUMERIC DECIMAL BIGDECIMAL JSON');
const RESERVED_FUNCTIONS = words('IF LEFT RIGHT GROUPING COLLATE RANGE');

const literal = (type: string | undefined, text = ''): Expression => ({ kind: 'literal', type, text });

const cast = (operand: Expression, type: DataType | undefined, format: Expression[] = []): Expression =>
  type ? { kind: 'cast', operand, type, format } : operand;

export function primary(cursor: Cursor): Expression {
  const { kind, key } = cursor.token;
  if (kind === 'string' || kind === 'bytes') return literal(kind.toUpperCase(), text(cursor));
  if (kind === 'number' || key === '-') return number(cursor);
  if (kind === 'parameter' || key === '?') return literal(undefined, cursor.advance().text);
  switch (key) {
    case '(':
      return tuple(parenthesized(cursor));
    case '[':
    case 'ARRAY':
      return array(cursor);
    case 'NULL':
      return literal('NULL', cursor.advance().key);
    case 'TRUE':
    case 'FALSE':
      return literal('BOOLEAN', cursor.advance().key);
    case 'CASE':
      return caseExpression(cursor);
    case 'CAST':
      return castExpression(cursor);
    case 'EXTRACT':
      return extract(cursor);
    case 'STRUCT':
      return struct(cursor);
    case 'INTERVAL':
      return interval(cursor);
    case 'WITH':
      return withExpression(cursor);
    case 'EXISTS':
      cursor.advance();
      return { kind: 'subquery', form: 'exists', query: cursor.parenthesized(query) };
    default:
      return named(cursor);
  }
}

/** What starts with a name: a column, a call or a typed literal. */
function named(cursor: Cursor): Expression {
  const { key, start: at } = cursor.token;
  if (cursor.at('SAFE_CAST', '(')) return castExpression(cursor);
  if (cursor.at('RANGE', '<')) return literal(bareType(cursor).type, text(cursor));
  if (TYPED_LITERALS.has(key) && cursor.peek().kind === 'string')
    return literal(cursor.advance().key, text(cursor));
  if (!cursor.isName() && !(RESERVED_FUNCTIONS.has(key) && cursor.peek().key === '('))
    cursor.fail('an expression');
  const parts = [cursor.word()];
  while (!cursor.at('.', '*') && cursor.take('.')) parts.push(cursor.word());
  return cursor.at('(') ? call(cursor, { parts, at }) : { kind: 'name', parts, at };
}

/** Adjacent string literals are read as one. */
function text(cursor: Cursor): string {
  const isText = (): boolean => cursor.token.kind === 'string' || cursor.token.kind === 'bytes';
  if (!isText()) cursor.fail('a string');
  let joined = '';
  while (isText()) joined += cursor.advance().text;
  return joined;
}

function number(cursor: Cursor): Expression {
  const sign = cursor.take('-') ? '-' : '';
  const digits = cursor.advance().text;
  return literal(/^(?:\d+$|0x)/i.test(digits) ? 'INTEGER' : 'FLOAT', sign + digits);
}

/**
 * A subquery or a list of expressions. `((SELECT …` may open either, so it is read as an expression,
 * which becomes the start of a query if a query's clause follows.
 */
export function parenthesized(cursor: Cursor): Expression[] {
  cursor.expect('(');
  let inner: Expression[];
  if (startsQuery(cursor)) inner = [{ kind: 'subquery', form: 'scalar', query: query(cursor) }];
  else {
    inner = cursor.list(expression);
    const [first] = inner;
    if (inner.length === 1 && first?.kind === 'subquery' && continuesQuery(cursor))
      first.query = queryFrom(cursor, first.query);
  }
  cursor.expect(')');
  return inner;
}

function tuple(members: Expression[]): Expression {
  const [first] = members;
  if (first && members.length === 1) return first;
  return { kind: 'struct', items: members.map((member) => ({ expression: member })) };
}

function array(cursor: Cursor): Expression {
  const type = cursor.at('ARRAY', '<') ? bareType(cursor) : undefined;
  if (!type && cursor.take('ARRAY') && cursor.at('('))
    return { kind: 'subquery', form: 'array', query: cursor.parenthesized(query) };
  return cast({ kind: 'array', elements: cursor.enclosed(expression, '[', ']') }, type);
}

function struct(cursor: Cursor): Expression {
  const type = cursor.at('STRUCT', '(') ? undefined : bareType(cursor);
  if (!type) cursor.advance();
  return cast({ kind: 'struct', items: cursor.enclosed(aliased) }, type);
}

export function aliased(cursor: Cursor): Item {
  return { expression: expression(cursor), alias: cursor.alias() };
}

function caseExpression(cursor: Cursor): Expression {
  cursor.expect('CASE');
  const conditions = cursor.at('WHEN') ? [] : [expression(cursor)];
  const results: Expression[] = [];
  do {
    cursor.expect('WHEN');
    conditions.push(expression(cursor));
    cursor.expect('THEN');
    results.push(expression(cursor));
  } while (cursor.at('WHEN'));
  if (cursor.take('ELSE')) results.push(expression(cursor));
  cursor.expect('END');
  return { kind: 'case', conditions, results };
}

function castExpression(cursor: Cursor): Expression {
  cursor.advance();
  cursor.expect('(');
  const operand = expression(cursor);
  cursor.expect('AS');
  const type = dataType(cursor);
  const format = cursor.take('FORMAT') ? [expression(cursor), ...timeZone(cursor)] : [];
  cursor.expect(')');
  return cast(operand, type, format);
}

function extract(cursor: Cursor): Expression {
  cursor.expect('EXTRACT', '(');
  const part = datePart(cursor);
  cursor.expect('FROM');
  const type = TYPED_LITERALS.has(part) ? part : 'INTEGER';
  const extracted = cast(expression(cursor), { type }, timeZone(cursor));
  cursor.expect(')');
  return extracted;
}

function timeZone(cursor: Cursor): Expression[] {
  return cursor.take('AT', 'TIME', 'ZONE') ? [expression(cursor)] : [];
}

function interval(cursor: Cursor): Expression {
  cursor.expect('INTERVAL');
  const amount = expression(cursor);
  cursor.name();
  if (cursor.take('TO')) cursor.name();
  return cast(amount, { type: 'INTERVAL' });
}

function withExpression(cursor: Cursor): Expression {
  cursor.expect('WITH', '(');
  const bindings: Assignment[] = [];
  while (cursor.isName() && cursor.peek().key === 'AS') {
    const name = cursor.name();
    cursor.expect('AS');
    bindings.push({ name, expression: expression(cursor) });
    cursor.expect(',');
  }
  const body = expression(cursor);
  cursor.expect(')');
  return { kind: 'with', bindings, body };
}
