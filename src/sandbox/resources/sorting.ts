import { HttpError } from '../http/errors.js';
import type { SortOrder } from '../http/paging.js';
import type { Row } from '../store/table.js';

type AnyRow = Row<Record<string, unknown>>;
type SortValue = string | number | null;

const ROW_PROPERTIES = new Map<string, (row: AnyRow) => SortValue>([
  ['uuid', (row) => row.uuid],
  ['creationDate', (row) => row.createdAt],
  ['modificationDate', (row) => row.modifiedAt],
]);

export function comparator(
  { property, descending }: SortOrder,
  attributes: string[],
): (a: AnyRow, b: AnyRow) => number {
  const sortable = [...ROW_PROPERTIES.keys(), ...attributes];
  if (!sortable.includes(property)) {
    throw new HttpError(400, `Cannot sort by '${property}', only by ${sortable.join(', ')}`);
  }
  const valueOf = ROW_PROPERTIES.get(property) ?? ((row: AnyRow) => row.data[property] as SortValue);
  return (a, b) => compareNullsLast(valueOf(a), valueOf(b)) * (descending ? -1 : 1);
}

function compareNullsLast(a: SortValue, b: SortValue): number {
  if (a === b) return 0;
  return a === null || (b !== null && a > b) ? 1 : -1;
}
