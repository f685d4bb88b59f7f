import type { Change, Expression, Modification, Path } from './ast.js';
import type { Cursor } from './cursor.js';
import { expression } from './expressions.js';
import { from, fromItem } from './from.js';
import { query } from './queries.js';

export function insert(cursor: Cursor): Modification {
  cursor.take('INTO');
  const statement = modification(cursor);
  if (cursor.take('AS')) cursor.name();
  return { ...statement, changes: [{ change: insertion(cursor), sees: 'source' }] };
}

export function update(cursor: Cursor): Modification {
  const statement = modification(cursor);
  const alias = cursor.alias();
  const change = assignments(cursor);
  const source = cursor.take('FROM') ? from(cursor) : undefined;
  return { ...statement, alias, from: source, condition: where(cursor), changes: [{ change, sees: 'both' }] };
}

export function deletion(cursor: Cursor): Modification {
  cursor.take('FROM');
  const statement = modification(cursor);
  const change: Change = { kind: 'delete', at: statement.table.at };
  return {
    ...statement,
    alias: cursor.alias(),
    condition: where(cursor),
    changes: [{ change, sees: 'both' }],
  };
}

export function merge(cursor: Cursor): Modification {
  cursor.take('INTO');
  const statement = modification(cursor);
  const alias = cursor.alias();
  cursor.expect('USING');
  const first = fromItem(cursor);
  cursor.expect('ON');
  const condition = expression(cursor);
  const changes = [when(cursor)];
  while (cursor.at('WHEN')) changes.push(when(cursor));
  return { ...statement, alias, from: { first, joins: [] }, condition, changes };
}

/** Reads the table's name, which is enough to know that it is written. */
function modification(cursor: Cursor): Modification {
  return (cursor.salvage = { kind: 'modify', table: cursor.tablePath(), changes: [] });
}

function where(cursor: Cursor): Expression | undefined {
  return cursor.take('WHERE') ? expression(cursor) : undefined;
}

function when(cursor: Cursor): Modification['changes'][number] {
  cursor.expect('WHEN');
  let sees: 'both' | 'source' | 'target' = cursor.take('NOT') ? 'source' : 'both';
  cursor.expect('MATCHED');
  if (sees === 'source' && cursor.take('BY') && cursor.expectAny('TARGET', 'SOURCE') === 'SOURCE')
    sees = 'target';
  const condition = cursor.take('AND') ? expression(cursor) : undefined;
  cursor.expect('THEN');
  const at = cursor.token.start;
  const verb = cursor.expectAny('INSERT', 'UPDATE', 'DELETE');
  if (verb === 'DELETE') return { change: { kind: 'delete', at }, condition, sees };
  return { change: verb === 'INSERT' ? insertion(cursor) : assignments(cursor), condition, sees };
}

function insertion(cursor: Cursor): Change {
  const at = cursor.token.start;
  const hasColumns = cursor.at('(') && cursor.isName(cursor.peek());
  const columns = hasColumns ? cursor.enclosed(() => cursor.name()) : undefined;
  if (cursor.take('ROW')) return { kind: 'insert', columns, rows: 'ROW', at };
  const rows = cursor.take('VALUES') ? cursor.list(() => cursor.enclosed(valueOrDefault)) : query(cursor);
  return { kind: 'insert', columns, rows, at };
}

function assignments(cursor: Cursor): Change {
  const at = cursor.token.start;
  cursor.expect('SET');
  const assignment = (): { path: Path; expression: Expression } => {
    const { text, at } = cursor.name();
    const parts = [text];
    for (;;) {
      // An element of an array has the array's path.
      if (cursor.at('[')) cursor.enclosed(expression, '[', ']');
      else if (cursor.take('.')) parts.push(cursor.word());
      else break;
    }
    cursor.expect('=');
    return { path: { parts, at }, expression: valueOrDefault(cursor) };
  };
  return { kind: 'update', assignments: cursor.list(assignment), at };
}

function valueOrDefault(cursor: Cursor): Expression {
  return cursor.take('DEFAULT') ? { kind: 'literal', type: 'NULL', text: 'DEFAULT' } : expression(cursor);
}
