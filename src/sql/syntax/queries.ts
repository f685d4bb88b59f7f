import type {
  Assignment,
  Expression,
  Item,
  Keys,
  Name,
  Path,
  Query,
  QueryBody,
  Select,
  SelectList,
  SetOperation,
  Star,
  Step,
  With,
} from './ast.js';
import { type Cursor, words } from './cursor.js';
import { options } from './data-types.js';
import { direction, expression, sortKey } from './expressions.js';
import { from, join, mentioned, reshape, sample, startsJoin, startsReshape } from './from.js';
import { call, window } from './primaries.js';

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
    const keys: Keys = { subtype: 'SORT', expressions: cursor.list(sortKey) };
    if (body.kind === 'select' && steps.length === 0) body.keys.push(keys);
    else steps.push({ kind: 'filter', ...keys });
  }
  const hasLimit = cursor.take('LIMIT');
  if (hasLimit) limit(cursor);
  while (cursor.take('|>')) steps.push(pipeStep(cursor));
  return { kind: 'query', with: undefined, body, steps, hasLimit };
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
  const saysStrict = cursor.take('STRICT');
  let byName: SetOperation['byName'];
  const saysByName = cursor.take('BY', 'NAME');
  if (saysByName || cursor.take('CORRESPONDING'))
    byName = cursor.takeAny('ON', 'BY') ? cursor.enclosed(() => cursor.name()) : (mode ?? 'INNER');
  // BY NAME is strict unless it has a mode, and CORRESPONDING only if it says so.
  const isStrict = (saysStrict || (saysByName && !mode)) && !Array.isArray(byName);
  return { kind: 'set', operator, byName, isStrict, operands: [] };
}

/** A table's name, read as `FROM` that table. */
export function wholeTable(cursor: Cursor): Query {
  return queryOf(mentioned(cursor, cursor.path()));
}

function queryOf(path: Path): Query {
  const first = { source: { kind: 'table', path } as const, reshapes: [] };
  return { kind: 'query', body: { kind: 'from', from: { first, joins: [] } }, steps: [] };
}

const UNCHANGED: Step = { kind: 'filter', subtype: 'FILTER', expressions: [] };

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
  if (cursor.take('WHERE')) return { kind: 'filter', subtype: 'FILTER', expressions: [expression(cursor)] };
  if (cursor.take('ORDER', 'BY'))
    return { kind: 'filter', subtype: 'SORT', expressions: commaList(cursor, sortKey) };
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

/** What may follow the comma that closes a list. */
const AFTER_LIST = words('FROM ) ; |> WHERE GROUP WINDOW ORDER LIMIT');

function select(cursor: Cursor): Select {
  cursor.expect('SELECT');
  const as = selectModifiers(cursor);
  const items = commaList(cursor, selectItem);
  const source = cursor.take('FROM') ? from(cursor) : undefined;
  const where = cursor.take('WHERE') ? expression(cursor) : undefined;
  const groupsByAll = cursor.take('GROUP', 'BY', 'ALL');
  const keys: Keys[] = [];
  if (cursor.take('GROUP', 'BY'))
    keys.push({ subtype: 'GROUP_BY', expressions: groupingKeys(cursor).map((key) => key.expression) });
  if (cursor.take('HAVING')) keys.push({ subtype: 'FILTER', expressions: [expression(cursor)] });
  let windows = namedWindows(cursor);
  if (cursor.take('QUALIFY')) keys.push({ subtype: 'FILTER', expressions: [expression(cursor)] });
  if (windows.length === 0) windows = namedWindows(cursor);
  return { kind: 'select', as, items, windows, from: source, where, groupsByAll, keys };
}

function selectModifiers(cursor: Cursor): SelectList['as'] {
  if (cursor.at('WITH') && !cursor.at('WITH', '(')) {
    cursor.advance();
    cursor.expectAny('DIFFERENTIAL_PRIVACY', 'AGGREGATION_THRESHOLD', 'ANONYMIZATION');
    options(cursor);
  }
  cursor.takeAny('ALL', 'DISTINCT');
  return cursor.take('AS') ? cursor.expectAny('STRUCT', 'VALUE') : undefined;
}

/** A list that may end in a comma. */
function commaList<T>(cursor: Cursor, item: (cursor: Cursor) => T): T[] {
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
function groupingKeys(cursor: Cursor, isPipe = false): Item[] {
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

function namedWindows(cursor: Cursor): SelectList['windows'] {
  if (!cursor.take('WINDOW')) return [];
  return cursor.list(() => {
    const name = cursor.name().text;
    cursor.expect('AS');
    return [name, window(cursor)];
  });
}
