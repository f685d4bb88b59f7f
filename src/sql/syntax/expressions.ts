import type { Expression, Yield } from './ast.js';
import { call, parenthesized, primary } from './primaries.js';
import { type Cursor, words } from './cursor.js';

const yielding = (yields: Yield, keys: string): [string, Yield][] =>
  [...words(keys)].map((key) => [key, yields]);

const OPERATORS = new Map([
  ...yielding('boolean', 'AND OR = != <> < > <= >= LIKE BETWEEN IN IS'),
  ...yielding('sum', '+ -'),
  ...yielding('product', '* & | ^ <<'),
  ...yielding('quotient', '/'),
  ...yielding('concatenation', '||'),
]);

/** If a chain has several kinds of operator, the one that comes first here decides the type of the result. */
const DECISIVE: Yield[] = ['boolean', 'concatenation', 'quotient', 'sum', 'product'];

const PREFIXES = words('NOT - + ~');
const NEGATABLE = words('LIKE BETWEEN IN');
const SUBSCRIPTS = words('OFFSET SAFE_OFFSET ORDINAL SAFE_ORDINAL');

/** `stop` is an operator that ends the expression instead, as IN does after PIVOT's FOR. */
export function expression(cursor: Cursor, stop?: string): Expression {
  cursor.descend();
  const operands: Expression[] = [];
  let yields: Yield | undefined;
  let awaitsAnd = false;
  const operators: string[] = [];
  const infixes: string[] = [];

  for (let needsOperand = true; ;) {
    if (needsOperand) {
      while (PREFIXES.has(cursor.token.key) && !(cursor.at('-') && cursor.peek().kind === 'number')) {
        const { key } = cursor.advance();
        operators.push(key);
        yields = stronger(yields, key === 'NOT' ? 'boolean' : 'product');
      }
      operands.push(postfixed(cursor, primary(cursor)));
    }
    if (cursor.at('NOT') && NEGATABLE.has(cursor.peek().key)) cursor.advance();
    const { key } = cursor.token;
    const operator = OPERATORS.get(key);
    if (operator === undefined || key === stop) break;
    cursor.advance();
    const isShift = key === '>' && cursor.take('>');
    operators.push(isShift ? '>>' : key);
    yields = stronger(yields, isShift ? 'product' : operator);
    const infix = key === 'AND' && awaitsAnd ? 'BETWEEN' : isShift ? '>>' : key;
    if (key === 'BETWEEN' || key === 'AND') awaitsAnd = key === 'BETWEEN';
    needsOperand = !completesItself(cursor, key, operands);
    while (infixes.length < operands.length - (needsOperand ? 0 : 1)) infixes.push(infix);
  }
  if (awaitsAnd) cursor.fail('AND');
  const [only] = operands;
  if (only && !yields) return cursor.ascend(only);
  // An array that has grown keeps spare capacity, which would be most of the tree's memory. The copy has none.
  return cursor.ascend({
    kind: 'operation',
    operands: operands.slice(),
    yields: yields ?? 'product',
    operator: operators.length === 1 ? operators[0] : undefined,
    infixes: operators.length > 1 ? infixes.slice() : undefined,
  });
}

function stronger(known: Yield | undefined, other: Yield): Yield {
  return known && DECISIVE.indexOf(known) < DECISIVE.indexOf(other) ? known : other;
}

/** Parses the right side of those operators that take something other than one plain operand. */
function completesItself(cursor: Cursor, operator: string, operands: Expression[]): boolean {
  if (operator === 'IS') {
    cursor.take('NOT');
    if (cursor.take('DISTINCT', 'FROM')) return false;
    cursor.expectAny('NULL', 'TRUE', 'FALSE', 'UNKNOWN');
    return true;
  }
  if (operator !== 'IN' && !(operator === 'LIKE' && cursor.takeAny('ANY', 'SOME', 'ALL'))) return false;
  if (cursor.take('UNNEST')) operands.push(cursor.parenthesized(expression));
  else for (const candidate of parenthesized(cursor)) operands.push(candidate);
  return true;
}

/** Fields, subscripts and chained calls. A closing `.*` is left to the select list. */
export function postfixed(cursor: Cursor, operand: Expression): Expression {
  if (!cursor.at('.') && !cursor.at('[')) return operand;
  const { depth } = cursor;
  const at = cursor.token.start;
  let base = operand;
  let steps: (string | Expression)[] = [];
  const soFar = (): Expression => (steps.length > 0 ? { kind: 'access', base, steps, at } : base);
  for (;;) {
    if (cursor.take('[')) {
      steps.push(subscript(cursor));
      cursor.expect(']');
    } else if (!cursor.at('.', '*') && cursor.take('.')) {
      const parts = cursor.at('(') ? cursor.parenthesized(() => cursor.path()).parts : [cursor.word()];
      if (!cursor.at('(')) {
        steps.push(parts.join('.'));
        continue;
      }
      // Each call of a chain contains those before it, so it counts as one more level of nesting.
      cursor.descend();
      [base, steps] = [call(cursor, { parts, at }, soFar()), []];
    } else break;
  }
  cursor.depth = depth;
  return soFar();
}

/** An ORDINAL is kept as its OFFSET, since it may pick a field of a STRUCT or an element of a written array. */
function subscript(cursor: Cursor): Expression {
  if (!SUBSCRIPTS.has(cursor.token.key) || cursor.peek().key !== '(') return expression(cursor);
  const isOrdinal = cursor.advance().key.endsWith('ORDINAL');
  const index = cursor.parenthesized(expression);
  if (!isOrdinal) return index;
  if (index.kind === 'literal') return { ...index, text: String(Number(index.text) - 1) };
  const one: Expression = { kind: 'literal', type: 'INTEGER', text: '1' };
  return { kind: 'operation', operands: [index, one], yields: 'sum', operator: '-' };
}

/** An expression of an ORDER BY. */
export function sortKey(cursor: Cursor): Expression {
  const key = expression(cursor);
  if (cursor.take('COLLATE')) expression(cursor);
  direction(cursor);
  return key;
}

export function direction(cursor: Cursor): void {
  cursor.takeAny('ASC', 'DESC');
  if (cursor.take('NULLS')) cursor.expectAny('FIRST', 'LAST');
}
