import { refKey } from '../ref.js';
import { lastSeen, ofKind, statement } from '../statement.js';
import type { Subject } from '../subject.js';
import { parseNamespace } from './namespace.js';
import { byPrecedence, isListedTwice } from './precedence.js';

/**
 * Spark says that a path holds a Glue table, and Airflow that it holds the Athena table of that name. No event connects
 * the two tables, so the path does. Only a path can: one Athena name may lead to the tables of two AWS accounts.
 */
export function linksThroughPath({ ref, statements }: Subject): Subject[] {
  const held = ofKind(statements, 'link').flatMap((one) => {
    const { path, table, definition } = one.content;
    return table && refKey(path) === refKey(ref) ? { table, definition, at: lastSeen(one) } : [];
  });
  if (held.length < 2 || parseNamespace(ref.namespace).store.family !== 'files') return [];
  return held.flatMap(({ table: name, definition, at }) =>
    held
      .filter(({ table }) => isListedTwice(table, name) && byPrecedence(table, name) < 0)
      .map((better) => ({
        ref: name,
        statements: [
          statement(
            { kind: 'link', definition, path: name, table: better.table },
            { at: Math.max(at, better.at) },
          ),
        ],
      })),
  );
}
