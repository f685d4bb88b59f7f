import { distinctBy } from './collections.js';
import { digest } from './digest.js';
import { type Ref, refKey } from './ref.js';
import { ofKind, oldestFirst, type Statement } from './statement.js';
import type { Subject } from './subject.js';
import { usersIn } from './usage.js';

/** The table that each storage path holds now, by the path's `refKey`. */
export function tablesByPath({ statements }: Subject): Map<string, Ref> {
  const tables = new Map<string, Ref>();
  for (const { content } of oldestFirst(ofKind(statements, 'link'))) {
    if (content.table) tables.set(refKey(content.path), content.table);
    else tables.delete(refKey(content.path));
  }
  return tables;
}

/**
 * The facts that other subjects need once a storage path is known to hold a table. Each job that named the path gets
 * the link, and the table gets what was said of the path. These facts have no consequences of their own, so the process
 * ends.
 */
export function consequences({ ref, statements }: Subject): Subject[] {
  const links = ofKind(statements, 'link').filter(({ content }) => refKey(content.path) === refKey(ref));
  if (links.length === 0) return [];

  const users = usersIn(statements);
  // Every table that the path ever held gets the statements, or the outcome would depend on the order of events.
  const tables = links.flatMap(({ content }) => content.table ?? []);
  const inherited = statements.flatMap((one) => forTable(one, ref));
  return [
    ...distinctBy(users, refKey).map((user) => ({ ref: user, statements: links })),
    ...(inherited.length > 0 ? distinctBy(tables, refKey) : []).map((table) => ({
      ref: table,
      statements: [...links, ...inherited],
    })),
  ].filter((fact) => refKey(fact.ref) !== refKey(ref));
}

function forTable(said: Statement, via: Ref): Statement[] {
  const { content, seen } = said;
  const hash = digest([refKey(via), said.hash]);
  if (content.kind === 'usage') return [said];
  if (content.kind === 'drop') return [{ hash, content: { ...content, via }, seen }];
  if (content.kind !== 'description') return [];
  const { description, owners, tags, columns, columnsArePartial } = content.attributes;
  return [
    {
      hash,
      content: { ...content, attributes: { description, owners, tags, columns, columnsArePartial }, via },
      seen,
    },
  ];
}
