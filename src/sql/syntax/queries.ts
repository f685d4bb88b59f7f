import type { Assignment, Name, Path, Query, QueryBody, SetOperation, Step, With } from './ast.js';
import { call } from './calls.js';
import { type Cursor, words } from './cursor.js';
import { direction, expression, sortKey } from './expressions.js';
import { from, join, sample, startsJoin, tablePath } from './from.js';
import { reshape, startsReshape } from './reshapes.js';
import { commaList, groupingKeys, namedWindows, select, selectItem, selectModifiers } from './select.js';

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

const UNCHANGED: Step = { kind: 'filter', keys: [] };

/** What follows `|>`. */
function pipeStep(cursor: Cursor): Step {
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
