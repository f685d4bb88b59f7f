import type { Field } from '../common/types.js';
import type { DataType, Expression, Path } from './ast.js';
import type { Cursor } from './cursor.js';
import { expression } from './expressions.js';

export function dataType(cursor: Cursor): DataType {
  cursor.descend();
  const type = bareType(cursor);
  while (attribute(cursor));
  return cursor.ascend(type);
}

/** A type with nothing after it, as before the values of `STRUCT<a INT64>(1)`. */
export function bareType(cursor: Cursor): DataType {
  if (cursor.take('STRUCT', '<>')) return { type: 'RECORD', fields: [] };
  if (cursor.take('STRUCT') || (cursor.at('TABLE', '<') && cursor.take('TABLE')))
    return { type: 'RECORD', fields: cursor.enclosed(structField, '<', '>') };
  const container = cursor.takeAny('ARRAY', 'RANGE');
  if (container) {
    cursor.expect('<');
    const element = dataType(cursor);
    cursor.expect('>');
    return container === 'ARRAY' ? { ...element, mode: 'REPEATED' } : { type: 'RANGE' };
  }
  const type = cursor.take('INTERVAL') ? 'INTERVAL' : cursor.name().text.toUpperCase();
  if (cursor.at('(')) cursor.enclosed(expression);
  return { type };
}

function structField(cursor: Cursor): Field {
  const { kind } = cursor.peek();
  const isNamed = cursor.isName() && (kind === 'word' || kind === 'quoted');
  return { name: isNamed ? cursor.name().text : '', ...dataType(cursor) };
}

/** Skips one of the attributes that may follow the type of a column. */
function attribute(cursor: Cursor): boolean {
  if (cursor.take('COLLATE')) expression(cursor);
  else if (cursor.at('OPTIONS', '(')) options(cursor);
  else return cursor.take('NOT', 'NULL');
  return true;
}

/** An OPTIONS clause, if one comes next. */
export function options(cursor: Cursor): Options {
  return cursor.take('OPTIONS') ? optionList(cursor) : new Map<string, Expression>();
}

/** The values of options, by their name in lower case. */
export type Options = Map<string, Expression>;

export function optionList(cursor: Cursor): Options {
  return new Map(
    cursor.enclosed(() => {
      const name = cursor.word().toLowerCase();
      cursor.expect('=');
      return [name, expression(cursor)];
    }),
  );
}

/** The columns of a table, without its constraints. Those of a view have no types. */
export function columnList(cursor: Cursor): Field[] {
  return cursor.enclosed(() => (constraint(cursor) ? [] : [columnDefinition(cursor)])).flat();
}

export function columnDefinition(cursor: Cursor): Field {
  const name = cursor.name().text;
  const hasType = !cursor.at(',') && !cursor.at(')') && !cursor.at('OPTIONS', '(');
  const type = hasType ? dataType(cursor) : {};
  for (;;) {
    if (cursor.take('DEFAULT')) expression(cursor);
    else if (cursor.take('GENERATED', 'ALWAYS', 'AS')) {
      cursor.parenthesized(expression);
      cursor.take('STORED');
    } else if (!attribute(cursor) && !constraint(cursor)) return { name, ...type };
  }
}

/** Skips a primary or foreign key, of a table or of one column. */
export function constraint(cursor: Cursor, table?: Path): boolean {
  const columns = (owner = table): unknown =>
    cursor.at('(') && cursor.setting(owner, () => cursor.enclosed(() => cursor.name()));
  if (cursor.at('CONSTRAINT') && ['FOREIGN', 'REFERENCES'].includes(cursor.peek(2).key)) {
    cursor.advance();
    cursor.name();
  }
  if (cursor.take('PRIMARY', 'KEY')) columns();
  else if (cursor.take('FOREIGN', 'KEY')) {
    columns();
    cursor.expect('REFERENCES');
    columns(cursor.path());
  } else if (cursor.at('REFERENCES') && ['.', '-', '('].includes(cursor.peek(2).key)) {
    cursor.advance();
    columns(cursor.path());
  } else return false;
  if (!cursor.take('NOT', 'ENFORCED')) cursor.take('ENFORCED');
  return true;
}
