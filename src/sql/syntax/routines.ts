import type { Action, DataType, Parameter } from './ast.js';
import { routineName } from './calls.js';
import type { Cursor } from './cursor.js';
import { bareType, dataType, options } from './data-types.js';
import { expression } from './expressions.js';
import { query } from './queries.js';
import { block } from './scripts.js';

export function createFunction(cursor: Cursor, kind: 'function' | 'tableFunction'): Action {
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

export function createProcedure(cursor: Cursor): Action {
  const head = signature(cursor);
  if (characteristics(cursor)) {
    const at = cursor.token.start;
    cursor.expect('BEGIN');
    return { kind: 'procedure', ...head, body: [{ ...block(cursor), at }] };
  }
  if (cursor.take('AS')) expression(cursor);
  return { kind: 'procedure', ...head };
}

function signature(cursor: Cursor): { name: string; parameters: Parameter[] } {
  cursor.take('IF', 'NOT', 'EXISTS');
  return { name: routineName(cursor.path()), parameters: cursor.enclosed(parameter) };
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

export function connection(cursor: Cursor): boolean {
  if (!cursor.take('WITH', 'CONNECTION')) return false;
  if (!cursor.take('DEFAULT')) cursor.path();
  return true;
}
