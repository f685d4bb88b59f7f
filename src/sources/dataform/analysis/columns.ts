/** Gathers what stores know of the columns of a crawl's tables: BigQuery first, and Blindata for the rest. */
import type { RunTarget } from '../../../engine/sink.js';
import { tableRef } from '../../../model/names/bigquery.js';
import { fieldsOf } from './fields.js';
import type { BigQueryField, TableLookup } from './reading.js';

export interface ColumnStores {
  readTables?: (names: readonly string[]) => Promise<Map<string, TableLookup>> | Map<string, TableLookup>;
  storedColumns?: RunTarget['storedColumns'];
}

export class StoredColumns {
  readonly lookups = new Map<string, TableLookup>();
  private readonly columns = new Map<string, BigQueryField[]>();
  /** For each table that was asked about, whether the crawl was taken to write it. */
  private readonly asked = new Map<string, boolean>();

  constructor(private readonly stores: ColumnStores) {}

  get schemas(): Record<string, BigQueryField[]> {
    return Object.fromEntries(this.columns);
  }

  has(table: string): boolean {
    return this.columns.has(table);
  }

  /** Asks about the tables that are new to it, and says whether that has changed `schemas`. */
  async gather(tables: readonly string[], written: ReadonlySet<string>): Promise<boolean> {
    const fresh = tables.filter((table) => !this.asked.has(table));
    const found = (await this.lookUp(fresh)).filter(([, fields]) => fields.length > 0);
    for (const [table, fields] of found) this.columns.set(table, fields);

    // For a table that the crawl writes, Blindata leaves out the columns that an earlier crawl put there.
    const isDue = (table: string): boolean =>
      this.asked.has(table)
        ? !this.asked.get(table) &&
          written.has(table) &&
          this.has(table) &&
          this.lookups.get(table)?.outcome !== 'found'
        : !this.has(table);
    const due = tables.filter(isDue);
    for (const table of tables) this.asked.set(table, written.has(table) || this.asked.get(table) === true);
    const stored = await this.stores.storedColumns?.(
      due.map((table) => ({ ref: tableRef(table), isBuilt: written.has(table) })),
    );

    let hasChanged = found.length > 0;
    for (const [index, table] of stored ? due.entries() : []) {
      const fields = fieldsOf(stored?.[index] ?? []);
      hasChanged ||= fields.length > 0 || this.has(table);
      if (fields.length > 0) this.columns.set(table, fields);
      else this.columns.delete(table);
    }
    return hasChanged;
  }

  /** Asks only BigQuery, and gives the fields of the tables that it has. */
  async lookUp(tables: readonly string[]): Promise<[string, BigQueryField[]][]> {
    const unknown = tables.filter((table) => !this.lookups.has(table));
    const lookups = unknown.length > 0 ? await this.stores.readTables?.(unknown) : undefined;
    const found: [string, BigQueryField[]][] = [];
    for (const [table, lookup] of lookups ?? []) {
      this.lookups.set(table, lookup);
      if (lookup.outcome === 'found') found.push([table, lookup.metadata.fields]);
    }
    return found;
  }
}
