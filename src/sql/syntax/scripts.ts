/** Lists of statements, and the statements that hold such lists. */
import { figure, LimitExceeded, LIMITS } from '../common/limits.js';
import { Problems } from '../common/problems.js';
import type { Action, Expression, Names, Statement } from './ast.js';
import { Cursor, Mistake, words } from './cursor.js';
import { expression } from './expressions.js';
import { query } from './queries.js';
import { simpleStatement } from './statements.js';

const CLOSERS = words('END ELSE ELSEIF WHEN UNTIL EXCEPTION');

export interface ParsedScript {
  sql: string;
  statements: Statement[];
  names: Names;
  problems: Problems;
}

export function parseScript(sql: string): ParsedScript {
  const problems = new Problems();
  const isTooLong = sql.length > LIMITS.length;
  if (isTooLong)
    problems.report('LIMIT_EXCEEDED', 0, `The SQL is longer than ${figure(LIMITS.length)} characters`);
  const cursor = new Cursor(isTooLong ? '' : sql, problems);
  return {
    sql,
    statements: isTooLong ? [{ ...UNPARSED, at: 0 }] : statements(cursor, false),
    names: cursor.names,
    problems,
  };
}

const UNPARSED = { kind: 'administer', isIncomplete: true } as const;

/** A statement that cannot be parsed is reported, and skipped up to its semicolon. */
function statements(cursor: Cursor, isNested = true): Statement[] {
  const parsed: Statement[] = [];
  const { depth } = cursor;
  for (;;) {
    while (cursor.take(';'));
    if (cursor.token.kind === 'end' || (isNested && CLOSERS.has(cursor.token.key))) return parsed;
    const at = cursor.token.start;
    let found: Statement;
    try {
      const action = statement(cursor);
      if (!cursor.atEndOfStatement() && !(isNested && cursor.at('END')))
        cursor.fail('the end of the statement');
      found = { ...action, at };
    } catch (error) {
      if (error instanceof Mistake) cursor.problems.report('SYNTAX_ERROR', error.at, error.message);
      else if (error instanceof LimitExceeded) cursor.problems.report('LIMIT_EXCEEDED', at, error.message);
      else throw error;
      found = { ...UNPARSED, ...cursor.salvage, at };
      cursor.depth = depth;
      while (!cursor.atEndOfStatement()) cursor.advance();
    }
    parsed.push(found);
    if ('parameters' in found)
      cursor.names.routines.push({ routine: found, text: cursor.sql.slice(at, cursor.token.start).trim() });
  }
}

function statement(cursor: Cursor): Action {
  cursor.salvage = undefined;
  const isLabelled = cursor.isName() && cursor.peek().key === ':';
  if (isLabelled) cursor.take(cursor.token.key, ':');
  cursor.descend();
  const action = cursor.ascend(compound(cursor) ?? simpleStatement(cursor));
  if (isLabelled && cursor.isName()) cursor.advance();
  return action;
}

function compound(cursor: Cursor): Action | undefined {
  if (cursor.take('IF')) return branch(cursor, 'IF');
  if (cursor.take('CASE')) {
    const subject = cursor.at('WHEN') ? undefined : expression(cursor);
    cursor.expect('WHEN');
    return branch(cursor, 'CASE', subject);
  }
  if (cursor.at('BEGIN') && !startsTransaction(cursor)) {
    cursor.advance();
    return block(cursor);
  }
  if (cursor.take('FOR')) return forLoop(cursor);
  const kind = cursor.takeAny('LOOP', 'WHILE', 'REPEAT');
  return kind && loop(cursor, kind);
}

function startsTransaction(cursor: Cursor): boolean {
  const { key, kind } = cursor.peek();
  return key === 'TRANSACTION' || key === ';' || kind === 'end';
}

/** What follows BEGIN. */
export function block(cursor: Cursor): Action {
  const body = statements(cursor);
  let handler: Statement[] | undefined;
  if (cursor.take('EXCEPTION')) {
    cursor.expect('WHEN', 'ERROR', 'THEN');
    handler = statements(cursor);
  }
  return closed(cursor, { kind: 'block', body, handler });
}

function branch(cursor: Cursor, keyword: 'IF' | 'CASE', subject?: Expression): Action {
  const conditions: Expression[] = [];
  const branches: Statement[][] = [];
  do {
    conditions.push(expression(cursor));
    cursor.expect('THEN');
    branches.push(statements(cursor));
    cursor.salvage = { kind: 'branch', subject, conditions, branches };
  } while (cursor.take(keyword === 'IF' ? 'ELSEIF' : 'WHEN'));
  branches.push(cursor.take('ELSE') ? statements(cursor) : []);
  return closed(cursor, { kind: 'branch', subject, conditions, branches }, keyword);
}

function forLoop(cursor: Cursor): Action {
  const name = cursor.name().text;
  cursor.expect('IN');
  const rows = cursor.parenthesized(query);
  cursor.expect('DO');
  return closed(cursor, { kind: 'for', name, query: rows, body: statements(cursor) }, 'FOR');
}

function loop(cursor: Cursor, keyword: string): Action {
  const condition = keyword === 'WHILE' ? expression(cursor) : undefined;
  if (condition) cursor.expect('DO');
  const body = statements(cursor);
  if (keyword === 'REPEAT') cursor.expect('UNTIL');
  const until = keyword === 'REPEAT' ? expression(cursor) : undefined;
  return closed(cursor, { kind: 'loop', while: condition, until, body }, keyword);
}

/** Expects the END of a block. If it is missing, the statements in the block still count. */
function closed(cursor: Cursor, action: Action, keyword?: string): Action {
  cursor.salvage = action;
  cursor.expect('END');
  if (keyword !== undefined) cursor.expect(keyword);
  return action;
}
