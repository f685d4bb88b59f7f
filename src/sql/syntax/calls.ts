import type { Call, Expression, Item, Path, Window } from './ast.js';
import { type Cursor, words } from './cursor.js';
import { expression, sortKey } from './expressions.js';
import { query, startsQuery, wholeTable } from './queries.js';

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

export function datePart(cursor: Cursor): string {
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
