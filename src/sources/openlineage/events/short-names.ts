import { getOrAdd } from '../../../model/collections.js';
import { joinParts, nameParts } from '../../../model/names/dataset-name.js';
import { refKey } from '../../../model/ref.js';
import type { NamedDataset, Naming } from './naming.js';

/** One of the event's inputs or outputs, by the name that was sent and the one that its symlinks lead to. */
interface ListedNames {
  sent: NamedDataset;
  chosen: NamedDataset;
  isInput: boolean;
}

/** The inner key is the table's `refKey`. */
type TablesByShortName = Map<string, Map<string, NamedDataset>>;

/**
 * Finds a table by a name that lacks its database or schema. A SQL parser copies such names from the query into column
 * lineage, while the event's lists have the full ones.
 */
export class ShortNames {
  private readonly inputs: TablesByShortName = new Map();
  private readonly outputs: TablesByShortName = new Map();
  /** The databases that the event's tables are in, by namespace. */
  private readonly databases = new Map<string, Set<string>>();

  constructor(
    listed: readonly ListedNames[],
    private readonly naming: Naming,
  ) {
    for (const { sent, chosen, isInput } of listed) {
      for (const table of [sent, chosen]) {
        if (table.store.family === 'database') this.add(table, isInput ? this.inputs : this.outputs);
      }
    }
  }

  /** The tables that the name may be short for. Lineage comes from inputs, so they go first. */
  candidates(short: NamedDataset): NamedDataset[] {
    const key = keyOf(short, nameParts(short.ref.name));
    const listed = this.inputs.get(key) ?? this.outputs.get(key);
    return listed ? [...listed.values()] : this.inOnlyDatabase(short);
  }

  private add(table: NamedDataset, tables: TablesByShortName): void {
    const parts = nameParts(table.ref.name);
    for (const short of shortFormsOf(parts))
      getOrAdd(tables, keyOf(table, short), () => new Map()).set(refKey(table.ref), table);
    const database = parts.at(-3);
    if (database) getOrAdd(this.databases, table.ref.namespace, () => new Set()).add(database);
  }

  /** Where a query cannot leave its database, a `schema.table` that the event does not list is in that database too. */
  private inOnlyDatabase({ ref, store, spelling }: NamedDataset): NamedDataset[] {
    const parts = nameParts(spelling);
    const [database, another] = this.databases.get(ref.namespace) ?? [];
    if (!store.isolatesDatabases || parts.length !== 2 || !database || another) return [];
    const table = this.naming.dataset(ref.namespace, joinParts([database, ...parts]));
    return table ? [table] : [];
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
