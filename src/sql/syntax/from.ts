import type { From, FromItem, Item, Join, Name, Path, Reshape, TableSource } from './ast.js';
import { aliased, call } from './primaries.js';
import { type Cursor, words } from './cursor.js';
import { options } from './data-types.js';
import { expression, postfixed, sortKey } from './expressions.js';
import { continuesQuery, query, queryFrom, startsQuery, startsSetOperation } from './queries.js';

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
    else break;
  }
  const alias = item.alias ?? (item.source.kind === 'table' ? item.source.path.parts.at(-1) : undefined);
  if (alias !== undefined) cursor.names.aliases.add(alias.toLowerCase());
  return item;
}

function tableSource(cursor: Cursor): TableSource {
  if (cursor.take('UNNEST')) return { kind: 'unnest', array: cursor.parenthesized(expression) };
  if (cursor.at('(')) return cursor.parenthesized(nested);
  if (!cursor.isName() && cursor.peek().key !== '-') cursor.fail('a table');
  const path = cursor.path();
  if (cursor.at('(')) return call(cursor, path);
  return cursor.at('[') ? subscripted(cursor, path) : { kind: 'table', path: mentioned(cursor, path) };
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

/** Notes that a query reads this table. */
export function mentioned(cursor: Cursor, path: Path): Path {
  cursor.names.tables.push(path);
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

// PIVOT, UNPIVOT and MATCH_RECOGNIZE.

/** PIVOT and the like are not reserved words, so with nothing after them they are an alias. */
export function startsReshape(cursor: Cursor): boolean {
  if (cursor.at('UNPIVOT')) return ['(', 'INCLUDE', 'EXCLUDE'].includes(cursor.peek().key);
  return cursor.at('PIVOT', '(') || cursor.at('MATCH_RECOGNIZE', '(');
}

export function reshape(cursor: Cursor): Reshape {
  const { key, start } = cursor.advance();
  if (cursor.takeAny('INCLUDE', 'EXCLUDE')) cursor.expect('NULLS');
  cursor.expect('(');
  const parsed =
    key === 'PIVOT' ? pivot(cursor, start) : key === 'UNPIVOT' ? unpivot(cursor, start) : match(cursor);
  cursor.expect(')');
  return { ...parsed, alias: startsReshape(cursor) ? undefined : cursor.alias() };
}

function pivot(cursor: Cursor, at: number): Reshape {
  const aggregates = cursor.list(aliased);
  cursor.expect('FOR');
  const key = expression(cursor, 'IN');
  cursor.expect('IN');
  return { kind: 'pivot', aggregates, key, values: cursor.enclosed(aliased), at };
}

function unpivot(cursor: Cursor, at: number): Reshape {
  const names = (): Name[] => (cursor.at('(') ? cursor.enclosed(() => cursor.name()) : [cursor.name()]);
  const valueNames = names().map(({ text }) => text);
  cursor.expect('FOR');
  const labelName = cursor.name().text;
  cursor.expect('IN');
  const groups = cursor.enclosed(() => {
    const group = names();
    if (cursor.take('AS') || (!cursor.at(',') && !cursor.at(')'))) expression(cursor);
    return group;
  });
  return { kind: 'unpivot', valueNames, labelName, groups, at };
}

function match(cursor: Cursor): Reshape {
  const partition: Item[] = cursor.take('PARTITION', 'BY')
    ? cursor.list(() => ({ expression: expression(cursor) }))
    : [];
  cursor.expect('ORDER', 'BY');
  const controls = cursor.list(sortKey);
  cursor.expect('MEASURES');
  const measures = cursor.list(aliased);
  if (cursor.take('ONE')) cursor.expect('ROW', 'PER', 'MATCH');
  if (cursor.take('AFTER', 'MATCH', 'SKIP')) {
    if (!cursor.take('PAST', 'LAST', 'ROW')) cursor.expect('TO', 'NEXT', 'ROW');
  }
  cursor.expect('PATTERN', '(');
  // The pattern names no column.
  while (!cursor.take(')', 'DEFINE')) {
    if (cursor.atEndOfStatement()) cursor.fail('DEFINE');
    cursor.advance();
  }
  const symbols = cursor.list(() => {
    const symbol = cursor.name().text;
    cursor.expect('AS');
    controls.push(expression(cursor));
    return symbol;
  });
  options(cursor);
  return { kind: 'match', partition, measures, symbols, controls };
}
