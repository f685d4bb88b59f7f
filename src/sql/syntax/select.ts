import type { Assignment, Expression, Item, Select, SelectList, Star } from './ast.js';
import { window } from './calls.js';
import { type Cursor, words } from './cursor.js';
import { options } from './data-types.js';
import { direction, expression } from './expressions.js';
import { from } from './from.js';
import { startsSetOperation } from './queries.js';

/** What may follow the comma that closes a list. */
const AFTER_LIST = words('FROM ) ; |> WHERE GROUP WINDOW ORDER LIMIT');

export function select(cursor: Cursor): Select {
  cursor.expect('SELECT');
  const as = selectModifiers(cursor);
  const items = commaList(cursor, selectItem);
  const source = cursor.take('FROM') ? from(cursor) : undefined;
  const where = cursor.take('WHERE') ? expression(cursor) : undefined;
  const groupsByAll = cursor.take('GROUP', 'BY', 'ALL');
  const keys = cursor.take('GROUP', 'BY') ? groupingKeys(cursor).map((key) => key.expression) : [];
  if (cursor.take('HAVING')) keys.push(expression(cursor));
  let windows = namedWindows(cursor);
  if (cursor.take('QUALIFY')) keys.push(expression(cursor));
  if (windows.length === 0) windows = namedWindows(cursor);
  return { kind: 'select', as, items, windows, from: source, where, groupsByAll, keys };
}

export function selectModifiers(cursor: Cursor): SelectList['as'] {
  if (cursor.at('WITH') && !cursor.at('WITH', '(')) {
    cursor.advance();
    cursor.expectAny('DIFFERENTIAL_PRIVACY', 'AGGREGATION_THRESHOLD', 'ANONYMIZATION');
    options(cursor);
  }
  cursor.takeAny('ALL', 'DISTINCT');
  return cursor.take('AS') ? cursor.expectAny('STRUCT', 'VALUE') : undefined;
}

/** A list that may end in a comma. */
export function commaList<T>(cursor: Cursor, item: (cursor: Cursor) => T): T[] {
  const items = [item(cursor)];
  while (cursor.take(',')) {
    if (AFTER_LIST.has(cursor.token.key) || cursor.atEndOfStatement() || startsSetOperation(cursor)) break;
    items.push(item(cursor));
  }
  return items;
}

export function selectItem(cursor: Cursor): Item | Star {
  const at = cursor.token.start;
  let base: Expression | undefined;
  if (!cursor.take('*')) {
    base = expression(cursor);
    if (!cursor.take('.', '*')) return { expression: base, alias: cursor.alias() };
  }
  const except =
    cursor.at('EXCEPT', '(') && cursor.take('EXCEPT') ? cursor.enclosed(() => cursor.name()) : [];
  const replace = cursor.take('REPLACE') ? cursor.enclosed(replacement) : [];
  return { base, except, replace, at };
}

function replacement(cursor: Cursor): Assignment {
  const value = expression(cursor);
  cursor.take('AS');
  return { expression: value, name: cursor.name() };
}

/** The keys of a GROUP BY, also inside ROLLUP, CUBE and GROUPING SETS. Only pipe syntax allows aliases and order. */
export function groupingKeys(cursor: Cursor, isPipe = false): Item[] {
  const key = (): Item[] => {
    if (cursor.take('(', ')')) return [];
    if (cursor.takeAny('ROLLUP', 'CUBE') ?? cursor.take('GROUPING', 'SETS')) {
      cursor.descend();
      const sets = cursor.ascend(cursor.enclosed(key)).flat();
      return sets.flatMap((set) => (set.expression.kind === 'struct' ? set.expression.items : set));
    }
    const item = { expression: expression(cursor), alias: isPipe ? cursor.alias() : undefined };
    if (isPipe) direction(cursor);
    return [item];
  };
  return (isPipe ? commaList(cursor, key) : cursor.list(key)).flat();
}

export function namedWindows(cursor: Cursor): SelectList['windows'] {
  if (!cursor.take('WINDOW')) return [];
  return cursor.list(() => {
    const name = cursor.name().text;
    cursor.expect('AS');
    return [name, window(cursor)];
  });
}
