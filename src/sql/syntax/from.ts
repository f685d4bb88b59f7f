import type { From, FromItem, Join, Path, TableSource } from './ast.js';
import { call } from './calls.js';
import { type Cursor, words } from './cursor.js';
import { expression, postfixed } from './expressions.js';
import { continuesQuery, query, queryFrom, startsQuery, startsSetOperation } from './queries.js';
import { reshape, startsReshape } from './reshapes.js';

const JOIN_STARTS = words('JOIN INNER CROSS LEFT RIGHT FULL');

export function from(cursor: Cursor): From {
  const first = fromItem(cursor);
  const joins: Join[] = [];
  for (;;) {
    const last = joins.at(-1);
    if (cursor.take(',')) joins.push({ side: 'INNER', item: fromItem(cursor), on: [], using: [] });
    else if (startsJoin(cursor)) joins.push(join(cursor));
    // In `a JOIN b JOIN c ON … ON …`, the conditions come after all the tables.
    else if (last && cursor.take('ON')) last.on.push(expression(cursor));
    else return { first, joins };
  }
}

export function startsJoin(cursor: Cursor): boolean {
  return JOIN_STARTS.has(cursor.token.key) && !startsSetOperation(cursor);
}

export function join(cursor: Cursor): Join {
  const side = cursor.takeAny('LEFT', 'RIGHT', 'FULL');
  if (side) cursor.take('OUTER');
  else cursor.takeAny('INNER', 'CROSS');
  cursor.takeAny('HASH', 'LOOKUP');
  cursor.expect('JOIN');
  const item = fromItem(cursor);
  const on = cursor.take('ON') ? [expression(cursor)] : [];
  const using = on.length === 0 && cursor.take('USING') ? cursor.enclosed(() => cursor.name()) : [];
  return { side: side ?? 'INNER', item, on, using };
}

export function fromItem(cursor: Cursor): FromItem {
  const item: FromItem = { source: tableSource(cursor), alias: undefined, offset: undefined, reshapes: [] };
  for (;;) {
    if (startsReshape(cursor)) item.reshapes.push(reshape(cursor));
    else if (cursor.take('WITH', 'OFFSET')) item.offset = cursor.alias() ?? 'offset';
    else if (cursor.take('TABLESAMPLE')) sample(cursor);
    else if (timeTravel(cursor)) continue;
    else if (item.alias === undefined && (cursor.at('AS') || cursor.isName())) item.alias = cursor.alias();
    else return item;
  }
}

function tableSource(cursor: Cursor): TableSource {
  if (cursor.take('UNNEST')) return { kind: 'unnest', array: cursor.parenthesized(expression) };
  if (cursor.at('(')) return cursor.parenthesized(nested);
  if (!cursor.isName() && cursor.peek().key !== '-') cursor.fail('a table');
  const path = tablePath(cursor);
  if (cursor.at('(')) return call(cursor, path);
  return cursor.at('[') ? subscripted(cursor, path) : { kind: 'table', path };
}

/** A subquery or a join. As in an expression, what follows `((SELECT …)` tells which. */
function nested(cursor: Cursor): TableSource {
  if (startsQuery(cursor)) return query(cursor);
  cursor.descend();
  const inner = cursor.ascend(from(cursor));
  const { source, alias, reshapes } = inner.first;
  if (source.kind !== 'query' || alias !== undefined || reshapes.length + inner.joins.length > 0)
    return { kind: 'joined', from: inner };
  return continuesQuery(cursor) ? queryFrom(cursor, source) : source;
}

/** An array that is reached through another, as in `FROM t, t.items[OFFSET(0)].parts`. */
function subscripted(cursor: Cursor, path: Path): TableSource {
  return { kind: 'unnest', array: postfixed(cursor, { kind: 'name', ...path }) };
}

export function tablePath(cursor: Cursor): Path {
  const path = cursor.path();
  if (path.parts.length === 1) cursor.mentions.push(path.parts.join('').toLowerCase());
  return path;
}

export function timeTravel(cursor: Cursor): boolean {
  if (!cursor.take('FOR', 'SYSTEM_TIME') && !cursor.take('FOR', 'SYSTEM', 'TIME')) return false;
  cursor.expect('AS', 'OF');
  expression(cursor);
  return true;
}

export function sample(cursor: Cursor): void {
  cursor.name();
  cursor.expect('(');
  expression(cursor);
  cursor.expectAny('PERCENT', 'ROWS');
  cursor.expect(')');
}
