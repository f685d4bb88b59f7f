import type { Action, Item, Jump } from './ast.js';
import { aliased, call } from './primaries.js';
import type { Cursor } from './cursor.js';
import { dataType } from './data-types.js';
import { administer, alter, create, drop, exportStatement, load, otherObject } from './ddl.js';
import { deletion, insert, merge, update } from './dml.js';
import { expression } from './expressions.js';
import { query, startsQuery } from './queries.js';

/** The parser of each statement, by its first word. A parser starts with the cursor after that word. */
const PARSERS = new Map<string, (cursor: Cursor) => Action>([
  ['INSERT', insert],
  ['UPDATE', update],
  ['DELETE', deletion],
  ['MERGE', merge],
  ['TRUNCATE', truncate],
  ['CREATE', create],
  ['ALTER', alter],
  ['DROP', drop],
  ['UNDROP', otherObject],
  ['LOAD', load],
  ['EXPORT', exportStatement],
  ['GRANT', administer],
  ['REVOKE', administer],
  ['DECLARE', declare],
  ['SET', set],
  ['CALL', (cursor) => ({ kind: 'call', call: call(cursor, cursor.path()) })],
  ['EXECUTE', execute],
  ['ASSERT', assert],
  ['RAISE', raise],
  ['BEGIN', transaction],
  ['COMMIT', transaction],
  ['ROLLBACK', transaction],
  ['RETURN', (cursor) => jumpStatement(cursor, 'return')],
  ['BREAK', (cursor) => jumpStatement(cursor, 'break')],
  ['LEAVE', (cursor) => jumpStatement(cursor, 'break')],
  ['CONTINUE', (cursor) => jumpStatement(cursor, 'continue')],
  ['ITERATE', (cursor) => jumpStatement(cursor, 'continue')],
]);

/** A statement that contains no other statements, except as the body of a procedure. */
export function simpleStatement(cursor: Cursor): Action {
  if (startsQuery(cursor) || cursor.at('(')) {
    cursor.salvage = { kind: 'select' };
    return { kind: 'select', query: query(cursor) };
  }
  const parse = PARSERS.get(cursor.token.key) ?? cursor.fail('a statement');
  cursor.advance();
  return parse(cursor);
}

function truncate(cursor: Cursor): Action {
  cursor.expect('TABLE');
  return { kind: 'truncate', table: cursor.tablePath() };
}

const variable = (cursor: Cursor): string => cursor.name().text;

function declare(cursor: Cursor): Action {
  const names = cursor.list(variable);
  cursor.salvage = { kind: 'declare', names };
  const type = cursor.at('DEFAULT') ? undefined : dataType(cursor);
  return { kind: 'declare', names, type, value: cursor.take('DEFAULT') ? expression(cursor) : undefined };
}

function set(cursor: Cursor): Action {
  if (cursor.token.kind === 'parameter') {
    let name = cursor.advance().text;
    while (cursor.take('.')) name += `.${cursor.word()}`;
    cursor.expect('=');
    return { kind: 'setSystem', name: name.toLowerCase(), value: expression(cursor) };
  }
  const names = cursor.at('(') ? cursor.enclosed(variable) : [variable(cursor)];
  cursor.salvage = { kind: 'set', names };
  cursor.expect('=');
  return { kind: 'set', names, value: expression(cursor) };
}

function execute(cursor: Cursor): Action {
  cursor.expect('IMMEDIATE');
  const sql = expression(cursor);
  let into: string[] = [];
  let using: Item[] = [];
  for (;;) {
    if (cursor.take('INTO')) into = cursor.list(variable);
    else if (cursor.take('USING')) using = cursor.list(aliased);
    else return { kind: 'execute', sql, using, into };
  }
}

function assert(cursor: Cursor): Action {
  const condition = expression(cursor);
  if (cursor.take('AS')) expression(cursor);
  return { kind: 'evaluate', operands: [condition] };
}

function raise(cursor: Cursor): Action {
  return { kind: 'evaluate', operands: cursor.take('USING', 'MESSAGE', '=') ? [expression(cursor)] : [] };
}

function transaction(cursor: Cursor): Action {
  cursor.take('TRANSACTION');
  return { kind: 'evaluate', operands: [] };
}

function jumpStatement(cursor: Cursor, jump: Jump): Action {
  const hasLabel = cursor.isName();
  if (hasLabel) cursor.advance();
  return { kind: 'jump', jump, hasLabel };
}
