import type { Assignment, Name, Step } from './ast.js';
import { call } from './calls.js';
import type { Cursor } from './cursor.js';
import { direction, expression, sortKey } from './expressions.js';
import { join, sample, startsJoin } from './from.js';
import { limit, query, setOperator, startsSetOperation, withClause } from './queries.js';
import { reshape, startsReshape } from './reshapes.js';
import { commaList, groupingKeys, namedWindows, selectItem, selectModifiers } from './select.js';

const UNCHANGED: Step = { kind: 'filter', keys: [] };

/** What follows `|>`. */
export function pipeStep(cursor: Cursor): Step {
  if (startsJoin(cursor)) return { kind: 'join', join: join(cursor) };
  if (startsReshape(cursor)) return reshape(cursor);
  if (startsSetOperation(cursor)) {
    const operation = setOperator(cursor);
    const operands = commaList(cursor, () => ({ at: cursor.token.start, body: cursor.parenthesized(query) }));
    return { ...operation, operands };
  }
  if (cursor.take('SELECT')) {
    const as = selectModifiers(cursor);
    return { kind: 'select', as, items: commaList(cursor, selectItem), windows: namedWindows(cursor) };
  }
  if (cursor.takeAny('EXTEND', 'WINDOW'))
    return { kind: 'extend', items: commaList(cursor, selectItem), windows: namedWindows(cursor) };
  if (cursor.take('AGGREGATE')) return aggregate(cursor);
  if (cursor.take('WHERE')) return { kind: 'filter', keys: [expression(cursor)] };
  if (cursor.take('ORDER', 'BY')) return { kind: 'filter', keys: commaList(cursor, sortKey) };
  if (cursor.take('SET')) return { kind: 'assign', assignments: commaList(cursor, assignment) };
  if (cursor.take('DROP')) return { kind: 'drop', names: commaList(cursor, () => cursor.name()) };
  if (cursor.take('RENAME')) return { kind: 'rename', renames: commaList(cursor, rename) };
  if (cursor.take('AS')) return { kind: 'as', alias: cursor.name().text };
  if (cursor.take('CALL')) return { kind: 'call', call: call(cursor, cursor.path()), alias: cursor.alias() };
  if (cursor.take('WITH')) return { kind: 'with', with: withClause(cursor) };

  if (cursor.take('LIMIT')) limit(cursor);
  else if (cursor.take('TABLESAMPLE')) sample(cursor);
  else if (cursor.take('ASSERT')) cursor.list(expression);
  else if (!cursor.take('DISTINCT')) cursor.fail('a pipe operator');
  return UNCHANGED;
}

function aggregate(cursor: Cursor): Step {
  const aggregates = cursor.at('GROUP')
    ? []
    : commaList(cursor, () => {
        const item = selectItem(cursor);
        direction(cursor);
        return item;
      });
  if (!cursor.take('GROUP')) return { kind: 'aggregate', aggregates, keys: [] };
  cursor.take('AND', 'ORDER');
  cursor.expect('BY');
  return { kind: 'aggregate', aggregates, keys: groupingKeys(cursor, true) };
}

function assignment(cursor: Cursor): Assignment {
  const name = cursor.name();
  cursor.expect('=');
  return { name, expression: expression(cursor) };
}

function rename(cursor: Cursor): [Name, string] {
  const old = cursor.name();
  cursor.take('AS');
  return [old, cursor.name().text];
}
