import type { Action, Alteration, CreateTable, DataType, Parameter, Path } from './ast.js';
import { aliased, routineName } from './primaries.js';
import { type Cursor, words } from './cursor.js';
import {
  bareType,
  columnDefinition,
  columnList,
  constraint,
  dataType,
  optionList,
  type Options,
  options,
} from './data-types.js';
import { expression } from './expressions.js';
import { timeTravel } from './from.js';
import { query, selectItem, wholeTable } from './queries.js';
import { block } from './scripts.js';

/** The first words of the objects that hold no rows. */
const OTHER_OBJECTS = words(`
  SCHEMA EXTERNAL ROW ALL SEARCH VECTOR CAPACITY RESERVATION ASSIGNMENT ORGANIZATION PROJECT BI_CAPACITY
  DATA_POLICY CONNECTION PROPERTY MODEL FUNCTION PROCEDURE TABLE AGGREGATE`);

export function create(cursor: Cursor): Action {
  cursor.take('OR', 'REPLACE');
  const isTemporary = cursor.takeAny('TEMP', 'TEMPORARY') !== undefined;
  if (cursor.take('FUNCTION') || cursor.take('AGGREGATE', 'FUNCTION'))
    return createFunction(cursor, 'function');
  if (cursor.take('TABLE', 'FUNCTION')) return createFunction(cursor, 'tableFunction');
  if (cursor.take('PROCEDURE')) return createProcedure(cursor);
  if (cursor.take('MODEL')) return createModel(cursor);
  if (cursor.takeAny('SEARCH', 'VECTOR', 'ROW')) return createIndexOrPolicy(cursor);
  return tableKeyword(cursor) ? createTable(cursor, isTemporary) : otherObject(cursor);
}

/** Only the columns that it names are of interest: `ON table (columns)`, or `ON table … FILTER USING (condition)`. */
function createIndexOrPolicy(cursor: Cursor): Action {
  const skipPast = (key: string): boolean => {
    while (!cursor.atEndOfStatement() && cursor.token.kind !== 'invalid')
      if (cursor.advance().key === key) return true;
    return false;
  };
  if (skipPast('ON') && cursor.isName()) {
    const table = cursor.path();
    if (cursor.at('(') || skipPast('USING')) cursor.setting(table, () => skipParentheses(cursor));
  }
  return administer(cursor);
}

function skipParentheses(cursor: Cursor): void {
  let depth = 0;
  while (!cursor.atEndOfStatement() && cursor.token.kind !== 'invalid') {
    const { key } = cursor.advance();
    if (key === '(') depth++;
    if (key === ')' && --depth === 0) return;
  }
}

function tableKeyword(cursor: Cursor): boolean {
  return (
    (!cursor.at('TABLE', 'FUNCTION') && cursor.take('TABLE')) ||
    cursor.take('VIEW') ||
    cursor.take('MATERIALIZED', 'VIEW') ||
    cursor.take('EXTERNAL', 'TABLE') ||
    cursor.take('SNAPSHOT', 'TABLE')
  );
}

function createTable(cursor: Cursor, isTemporary: boolean): Action {
  const ifNotExists = cursor.take('IF', 'NOT', 'EXISTS');
  const table: CreateTable = {
    kind: 'createTable',
    table: cursor.tablePath('created'),
    isTemporary,
    ifNotExists,
  };
  cursor.salvage = { ...table };
  if (cursor.take('LIKE')) table.like = cursor.tablePath();
  else if (cursor.takeAny('COPY', 'CLONE')) {
    table.query = wholeTable(cursor);
    timeTravel(cursor);
  } else if (cursor.at('(')) table.columns = columnList(cursor);
  table.uris = tableClauses(cursor, table)?.get('uris');
  if (cursor.take('AS')) table.query = cursor.take('REPLICA', 'OF') ? wholeTable(cursor) : query(cursor);
  return table;
}

/** Gives the OPTIONS among the clauses. */
function tableClauses(cursor: Cursor, table?: Pick<CreateTable, 'table' | 'columns'>): Options | undefined {
  let given: Options | undefined;
  for (;;) {
    if (cursor.take('DEFAULT', 'COLLATE')) expression(cursor);
    else if (cursor.take('PARTITION', 'BY') || cursor.take('CLUSTER', 'BY'))
      cursor.setting(table?.table, () => cursor.list(expression));
    else if (cursor.at('OPTIONS')) given = options(cursor);
    else if (cursor.take('WITH', 'PARTITION', 'COLUMNS')) {
      const added = cursor.at('(') ? columnList(cursor) : undefined;
      if (table) table.columns = added && table.columns?.concat(added);
    } else if (!connection(cursor)) return given;
  }
}

function createModel(cursor: Cursor): Action {
  cursor.take('IF', 'NOT', 'EXISTS');
  const model = cursor.path();
  const transform = cursor.take('TRANSFORM') ? cursor.enclosed(selectItem) : undefined;
  while (cursor.takeAny('INPUT', 'OUTPUT')) columnList(cursor);
  cursor.take('REMOTE');
  const head = { kind: 'createModel', model, transform, options: tableClauses(cursor) } as const;
  if (!cursor.take('AS')) return { ...head, queries: [] };
  const namedQuery = (): ReturnType<typeof query> => {
    cursor.name();
    cursor.expect('AS');
    return cursor.parenthesized(query);
  };
  const queries =
    cursor.at('(') && cursor.isName(cursor.peek()) ? cursor.enclosed(namedQuery) : [query(cursor)];
  return { ...head, queries };
}

export function drop(cursor: Cursor): Action {
  if (!tableKeyword(cursor)) return otherObject(cursor);
  cursor.take('IF', 'EXISTS');
  return { kind: 'dropTable', table: cursor.path() };
}

export function alter(cursor: Cursor): Action {
  if (!tableKeyword(cursor)) return otherObject(cursor);
  cursor.take('IF', 'EXISTS');
  const table = cursor.path();
  const alterations = cursor.list(() => alteration(cursor, table)).flat();
  if (alterations.length > 0) cursor.names.altered.push(table);
  for (const one of alterations)
    if (one.kind === 'renameTable')
      cursor.names.created.push({ ...table, parts: [renamed(table.parts.join('.'), one.to)] });
  return { kind: 'alterTable', table, alterations };
}

/** RENAME TO changes only the last part of the name: the table stays in its dataset. */
export function renamed(table: string, to: Path): string {
  return table.slice(0, table.lastIndexOf('.') + 1) + (to.parts.join('.').split('.').at(-1) ?? '');
}

function alteration(cursor: Cursor, table: Path): Alteration[] {
  const existing = (): string => (cursor.take('IF', 'EXISTS'), cursor.name().text);
  if (cursor.take('RENAME', 'TO')) return [{ kind: 'renameTable', to: cursor.path() }];
  if (cursor.take('DROP', 'COLUMN')) return [{ kind: 'drop', name: existing() }];
  if (cursor.take('ADD', 'COLUMN')) {
    cursor.take('IF', 'NOT', 'EXISTS');
    return [{ kind: 'add', column: columnDefinition(cursor) }];
  }
  if (cursor.take('RENAME', 'COLUMN')) {
    const name = existing();
    cursor.expect('TO');
    return [{ kind: 'rename', name, to: cursor.name().text }];
  }
  if (cursor.take('ALTER', 'COLUMN')) {
    const name = cursor.setting(cursor.at('IF', 'EXISTS') ? undefined : table, existing);
    if (cursor.take('SET', 'DATA', 'TYPE')) return [{ kind: 'retype', name, type: dataType(cursor) }];
  }
  setting(cursor, table);
  return [];
}

/** An alteration that leaves the columns as they are. */
function setting(cursor: Cursor, table: Path): void {
  const verb = cursor.expectAny('SET', 'ADD', 'DROP');
  if (verb === 'SET') {
    if (cursor.take('DEFAULT', 'COLLATE') || cursor.take('DEFAULT')) expression(cursor);
    else if (cursor.at('OPTIONS')) options(cursor);
    else cursor.fail('OPTIONS or DEFAULT');
  } else if (verb === 'ADD') {
    if (cursor.take('CONSTRAINT')) {
      cursor.take('IF', 'NOT', 'EXISTS');
      cursor.name();
    }
    if (!constraint(cursor, table)) cursor.fail('COLUMN or a key');
  } else if (!cursor.take('DEFAULT') && !cursor.take('NOT', 'NULL')) {
    const isNamed = cursor.take('CONSTRAINT');
    if (!isNamed) cursor.expect('PRIMARY', 'KEY');
    cursor.take('IF', 'EXISTS');
    if (isNamed) cursor.name();
  }
}

export function load(cursor: Cursor): Action {
  cursor.expect('DATA');
  const isOverwrite = cursor.expectAny('INTO', 'OVERWRITE') === 'OVERWRITE';
  const isTemporary = cursor.take('TEMP', 'TABLE') || cursor.take('TEMPORARY', 'TABLE');
  const table = cursor.tablePath('created');
  const loaded = { table, columns: cursor.at('(') ? columnList(cursor) : undefined };
  cursor.take('OVERWRITE');
  const isPartial = cursor.take('PARTITIONS');
  if (isPartial) cursor.enclosed(aliased);
  tableClauses(cursor);
  cursor.expect('FROM', 'FILES');
  const uris = optionList(cursor).get('uris');
  tableClauses(cursor, loaded);
  return isTemporary
    ? { kind: 'createTable', ...loaded, isTemporary, ifNotExists: false, uris }
    : { kind: 'load', ...loaded, replaces: isOverwrite && !isPartial, uris };
}

export function exportStatement(cursor: Cursor): Action {
  if (!cursor.take('DATA')) return otherObject(cursor);
  const uri = tableClauses(cursor)?.get('uri');
  cursor.expect('AS');
  return { kind: 'export', uri, query: query(cursor) };
}

export function otherObject(cursor: Cursor): Action {
  if (!OTHER_OBJECTS.has(cursor.token.key)) cursor.fail('a kind of object, such as TABLE');
  return administer(cursor);
}

export function administer(cursor: Cursor): Action {
  while (!cursor.atEndOfStatement() && cursor.token.kind !== 'invalid') cursor.advance();
  return { kind: 'administer' };
}

function createFunction(cursor: Cursor, kind: 'function' | 'tableFunction'): Action {
  const head = signature(cursor);
  cursor.salvage = { kind, ...head };
  const returns = cursor.take('RETURNS') ? bareType(cursor) : undefined;
  const isSql = characteristics(cursor);
  let routine: Action = kind === 'function' ? { kind, ...head, returns } : { kind, ...head };
  if (cursor.take('AS')) {
    if (!isSql) expression(cursor);
    else if (kind === 'function') routine = { kind, ...head, returns, body: expression(cursor) };
    else routine = { kind, ...head, body: query(cursor) };
  }
  options(cursor);
  return routine;
}

function createProcedure(cursor: Cursor): Action {
  const head = signature(cursor);
  if (characteristics(cursor)) {
    const at = cursor.token.start;
    cursor.expect('BEGIN');
    return { kind: 'procedure', ...head, body: [{ ...block(cursor), at }] };
  }
  if (cursor.take('AS')) expression(cursor);
  return { kind: 'procedure', ...head };
}

function signature(cursor: Cursor): { name: string; path: Path; parameters: Parameter[] } {
  cursor.take('IF', 'NOT', 'EXISTS');
  const path = cursor.path();
  return { name: routineName(path), path, parameters: cursor.enclosed(parameter) };
}

function parameter(cursor: Cursor): Parameter {
  const hasMode =
    cursor.at('IN') || (cursor.isName(cursor.peek()) && ![',', ')'].includes(cursor.peek(2).key));
  const mode = hasMode ? cursor.takeAny('IN', 'OUT', 'INOUT') : undefined;
  const name = cursor.name().text;
  let type: DataType | undefined;
  if (cursor.take('ANY')) cursor.expectAny('TYPE', 'TABLE');
  else type = dataType(cursor);
  cursor.take('NOT', 'AGGREGATE');
  if (cursor.take('DEFAULT')) expression(cursor);
  return { name, type, mode };
}

/** Skips what comes before the body, and tells whether the body is in SQL. */
function characteristics(cursor: Cursor): boolean {
  let isSql = true;
  for (;;) {
    if (cursor.take('LANGUAGE')) isSql = cursor.word().toUpperCase() === 'SQL';
    else if (cursor.at('OPTIONS')) options(cursor);
    else if (cursor.take('EXTERNAL', 'SECURITY')) cursor.name();
    else if (!cursor.takeAny('DETERMINISTIC', 'REMOTE') && !cursor.take('NOT', 'DETERMINISTIC')) {
      if (!connection(cursor)) return isSql;
    }
  }
}

function connection(cursor: Cursor): boolean {
  if (!cursor.take('WITH', 'CONNECTION')) return false;
  if (!cursor.take('DEFAULT')) cursor.path();
  return true;
}
