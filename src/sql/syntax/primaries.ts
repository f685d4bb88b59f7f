import type { Assignment, Call, DataType, Expression, Item, Path, Window } from './ast.js';
import { type Cursor, words } from './cursor.js';
import { bareType, dataType } from './data-types.js';
import { expression, sortKey } from './expressions.js';
import { continuesQuery, query, queryFrom, startsQuery, wholeTable } from './queries.js';

const TYPED_LITERALS = words('DATE TIME DATETIME TIMESTAMP NUMERIC BIGNUMERIC DECIMAL BIGDECIMAL JSON');
const RESERVED_FUNCTIONS = words('IF LEFT RIGHT GROUPING COLLATE RANGE');

const literal = (type: string | undefined, text = ''): Expression => ({ kind: 'literal', type, text });

const cast = (operand: Expression, type: DataType | undefined, format: Expression[] = []): Expression =>
  type ? { kind: 'cast', operand, type, format } : operand;

export function primary(cursor: Cursor): Expression {
  const { kind, key } = cursor.token;
  if (kind === 'string' || kind === 'bytes') return literal(kind.toUpperCase(), text(cursor));
  if (kind === 'number' || key === '-') return number(cursor);
  if (kind === 'parameter') return literal(undefined, cursor.advance().text);
  if (cursor.take('?')) return literal(undefined, `?${cursor.positionalParameters++}`);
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

/** For each function, the argument (from 0) that is a keyword such as MONTH, and must not be read as a column. */
const KEYWORD_ARGUMENTS = new Map<string, number>([
  ...['DATE', 'DATETIME', 'TIME', 'TIMESTAMP'].flatMap((type): [string, number][] => [
    [`${type}_TRUNC`, 1],
    [`${type}_DIFF`, 2],
  ]),
  ['LAST_DAY', 1],
  ['NORMALIZE', 1],
  ['NORMALIZE_AND_CASEFOLD', 1],
]);

const AFTER_ARGUMENTS = words(') ORDER IGNORE RESPECT HAVING LIMIT WHERE');

export function routineName({ parts }: Path): string {
  const name = parts.join('.').toUpperCase();
  return name.startsWith('SAFE.') ? name.slice('SAFE.'.length) : name;
}

/** From the opening parenthesis to the end of OVER. In a chain, `receiver` is the first argument. */
export function call(cursor: Cursor, path: Path, receiver?: Expression): Call {
  const name = routineName(path);
  if (name.includes('.')) cursor.names.called.push(path);
  const keywordAt = KEYWORD_ARGUMENTS.get(name);
  const args: Item[] = receiver ? [{ expression: receiver }] : [];
  cursor.expect('(');
  cursor.takeAny('DISTINCT', 'ALL');
  if (!cursor.take('*') && !AFTER_ARGUMENTS.has(cursor.token.key)) {
    do {
      if (args.length === keywordAt && cursor.isName())
        args.push({ expression: { kind: 'literal', text: datePart(cursor) } });
      else args.push(argument(cursor));
    } while (cursor.take(','));
  }
  const controls = cursor.at(')') ? [] : modifiers(cursor);
  cursor.expect(')');
  const over = cursor.take('OVER') ? window(cursor) : undefined;
  return { kind: 'call', name, written: path.parts.join('.'), args, controls, over, at: path.at };
}

function datePart(cursor: Cursor): string {
  const part = cursor.name().text.toUpperCase();
  if (cursor.at('(')) cursor.parenthesized(() => cursor.name());
  return part;
}

function argument(cursor: Cursor): Item {
  let alias: string | undefined;
  if (cursor.peek().key === '=>') {
    alias = cursor.word();
    cursor.advance();
  }
  return { expression: argumentValue(cursor), alias };
}

function argumentValue(cursor: Cursor): Expression {
  if (startsQuery(cursor)) return { kind: 'subquery', form: 'scalar', query: query(cursor) };
  const { key } = cursor.token;
  if ((key === 'TABLE' || key === 'MODEL' || key === 'CONNECTION') && cursor.isName(cursor.peek())) {
    cursor.advance();
    if (key === 'TABLE') return { kind: 'subquery', form: 'scalar', query: wholeTable(cursor) };
    if (key === 'MODEL') return { kind: 'model', path: cursor.path() };
    return { kind: 'literal', text: cursor.path().parts.join('.') };
  }
  const value = expression(cursor);
  if (!cursor.at('->')) return value;
  const heads = value.kind === 'struct' ? value.items.map((item) => item.expression) : [value];
  const parameters = heads.map((head) => (head.kind === 'name' ? head.parts.join('.') : cursor.fail('")"')));
  cursor.advance();
  return { kind: 'lambda', parameters, body: expression(cursor) };
}

function modifiers(cursor: Cursor): Expression[] {
  const controls: Expression[][] = [];
  for (;;) {
    if (cursor.takeAny('IGNORE', 'RESPECT')) cursor.expect('NULLS');
    else if (cursor.take('WHERE') || cursor.take('LIMIT')) controls.push([expression(cursor)]);
    else if (cursor.take('HAVING')) {
      if (controls.length === 0) cursor.takeAny('MAX', 'MIN');
      controls.push([expression(cursor)]);
    } else if (cursor.take('ORDER', 'BY') || cursor.take('GROUP', 'BY')) controls.push(cursor.list(sortKey));
    else return controls.flat();
  }
}

export function window(cursor: Cursor): Window {
  if (!cursor.take('(')) return { base: cursor.name().text, keys: [] };
  const base = cursor.isName() ? cursor.name().text : undefined;
  const partition = cursor.take('PARTITION', 'BY') ? cursor.list(expression) : [];
  const order = cursor.take('ORDER', 'BY') ? cursor.list(sortKey) : [];
  if (cursor.takeAny('ROWS', 'RANGE')) {
    if (cursor.take('BETWEEN')) {
      frameBound(cursor);
      cursor.expect('AND');
    }
    frameBound(cursor);
  }
  cursor.expect(')');
  return { base, keys: partition.concat(order) };
}

function frameBound(cursor: Cursor): void {
  if (cursor.take('CURRENT', 'ROW')) return;
  if (!cursor.take('UNBOUNDED')) expression(cursor);
  cursor.expectAny('PRECEDING', 'FOLLOWING');
}
