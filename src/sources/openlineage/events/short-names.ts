import { getOrAdd } from '../../../model/collections.js';
import { nameParts } from '../../../model/names/dataset-name.js';
import { refKey } from '../../../model/ref.js';
import type { NamedDataset } from './naming.js';

/**
 * Finds a table by a name that lacks its database or schema. A SQL parser copies such names from the query into column
 * lineage, while the event's lists have the full ones.
 */
export class ShortNames {
  private readonly tables = new Map<string, Map<string, NamedDataset>>();

  constructor(listed: readonly NamedDataset[]) {
    for (const table of listed.filter(({ store }) => store.family === 'database')) {
      for (const parts of shortFormsOf(nameParts(table.ref.name))) {
        getOrAdd(this.tables, keyOf(table, parts), () => new Map()).set(refKey(table.ref), table);
      }
    }
  }

  /** The tables that the name may be short for. */
  candidates(short: NamedDataset): NamedDataset[] {
    return [...(this.tables.get(keyOf(short, nameParts(short.ref.name)))?.values() ?? [])];
  }
}

function shortFormsOf(parts: string[]): string[][] {
  const endings = [1, 2, 3].filter((count) => count < parts.length).map((count) => parts.slice(-count));
  return parts.length === 3 ? [...endings, parts.toSpliced(1, 1)] : endings;
}

/** Case is ignored, since a query may spell a name in capitals that the database has in lower case. */
function keyOf({ ref }: NamedDataset, parts: string[]): string {
  return JSON.stringify([ref.namespace, ...parts.map((part) => part.toLowerCase())]);
}
