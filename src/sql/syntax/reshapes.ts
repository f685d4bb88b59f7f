/** PIVOT, UNPIVOT and MATCH_RECOGNIZE. */
import type { Item, Name, Reshape } from './ast.js';
import type { Cursor } from './cursor.js';
import { options } from './data-types.js';
import { expression, sortKey } from './expressions.js';
import { aliased } from './primaries.js';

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
