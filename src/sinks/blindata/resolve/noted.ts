import { distinctBy, groupBy } from '../../../model/collections.js';
import type { KnownColumn } from '../../../model/columns.js';
import type { Description } from '../../../model/describe.js';
import { combine, type Note } from '../../../model/notes.js';
import { outdatedColumns, retiredParts } from '../../../model/standing.js';
import { ActionPart, ofKind, type Statement } from '../../../model/statement.js';

const RETIRED: Note = { properties: [['retired', 'true']] };

/** What crawls have shown to be gone. */
export interface Retired {
  parts: ActionPart[];
  /** In lower case: those that BigQuery had, and no longer has. */
  columns: string[];
}

export function retiredIn(statements: readonly Statement[]): Retired {
  const ofEach = Array.from(groupBy(statements, ({ content }) => content.definition).values(), retiredParts);
  return {
    parts: ActionPart.options.filter((part) => ofEach.every((parts) => parts.includes(part))),
    columns: outdatedColumns(
      ofKind(statements, 'description').filter(({ content }) => content.attributes.fromBigQuery),
    ),
  };
}

/** What crawls found out about a subject and its columns. The action that builds a table knows it best. */
export function noted(
  { attributes, columns }: Description,
  retired: Retired,
): { note: Note; columns: (KnownColumn & { note?: Note })[] } {
  const { fromAction, fromDeclaration, fromBigQuery, fromLastRun } = attributes;
  const sources = [fromAction, fromDeclaration, fromBigQuery, fromLastRun];
  const note = combine(retired.parts.length > 0 ? [...sources, RETIRED] : sources);
  const documented = [
    ...sources.flatMap((source) => source?.columns ?? []),
    ...retired.columns.map((name) => ({ name, ...RETIRED })),
  ];
  if (documented.length === 0) return { note, columns };

  const keyOf = ({ name }: { name: string }): string => name.toLowerCase();
  const notes = groupBy(documented, keyOf);
  const listed = new Set(columns.map(keyOf));
  // Beside a schema, a column that is only documented is a slip.
  const unlisted = columns.some(({ position }) => position)
    ? []
    : distinctBy(documented, keyOf).flatMap(({ name }) => (listed.has(keyOf({ name })) ? [] : { name }));
  return {
    note,
    columns: [...columns, ...unlisted].map((column) => ({
      ...column,
      note: combine(notes.get(keyOf(column)) ?? []),
    })),
  };
}
