import { distinctBy, groupBy } from '../../model/collections.js';
import type { KnownColumn } from '../../model/columns.js';
import type { Description } from '../../model/describe.js';
import { combine, type Note } from '../../model/notes.js';
import type { ActionPart } from '../../model/statement.js';

const RETIRED: Note = { properties: [['retired', 'true']] };

/** What crawls found out about a subject and its columns. The action that builds a table knows it best. */
export function noted(
  { attributes, columns }: Description,
  retired: readonly ActionPart[],
): { note: Note; columns: (KnownColumn & { note?: Note })[] } {
  const { fromAction, fromDeclaration, fromBigQuery, fromLastRun } = attributes;
  const sources = [fromAction, fromDeclaration, fromBigQuery, fromLastRun];
  const note = combine(retired.length > 0 ? [...sources, RETIRED] : sources);
  const documented = sources.flatMap((source) => source?.columns ?? []);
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
