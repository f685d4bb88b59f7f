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
  private readonly inBigQuery = new Map<string, BigQueryField[]>();
  private readonly inBlindata = new Map<string, { fields: BigQueryField[]; isBuilt: boolean }>();
  private readonly askedOfBigQuery = new Set<string>();

  constructor(private readonly stores: ColumnStores) {}

  get schemas(): Record<string, BigQueryField[]> {
    const others = Array.from(this.inBlindata, ([table, { fields }]) => [table, fields] as const);
    return Object.fromEntries([...others.filter(([, fields]) => fields.length > 0), ...this.inBigQuery]);
  }

  has(table: string): boolean {
    return this.inBigQuery.has(table) || Boolean(this.inBlindata.get(table)?.fields.length);
  }

  /** Asks about the tables that are new to it, and says whether that has changed `schemas`. */
  async gather(tables: readonly string[], written: ReadonlySet<string>): Promise<boolean> {
    const isNewInBigQuery = await this.askBigQuery(tables);
    const lacking = tables.filter((table) => !this.inBigQuery.has(table));
    const isNewInBlindata = await this.askBlindata(lacking, written);
    return isNewInBigQuery || isNewInBlindata;
  }

  /** Says whether BigQuery gave any columns. */
  async askBigQuery(tables: readonly string[]): Promise<boolean> {
    const due = tables.filter((table) => !this.askedOfBigQuery.has(table));
    if (due.length === 0 || !this.stores.readTables) return false;
    for (const table of due) this.askedOfBigQuery.add(table);
    for (const [table, lookup] of await this.stores.readTables(due)) {
      this.lookups.set(table, lookup);
      if (lookup.outcome === 'found' && lookup.metadata.fields.length > 0)
        this.inBigQuery.set(table, lookup.metadata.fields);
    }
    return due.some((table) => this.inBigQuery.has(table));
  }

  /**
   * For a table that the crawl writes, Blindata leaves out the columns that an earlier crawl put there. So a table is
   * asked about again if it had columns, and has turned out to be written.
   */
  private async askBlindata(tables: readonly string[], written: ReadonlySet<string>): Promise<boolean> {
    const due = tables.filter((table) => {
      const known = this.inBlindata.get(table);
      return !known || (known.fields.length > 0 && !known.isBuilt && written.has(table));
    });
    if (!this.stores.storedColumns) return false;
    const hadAny = due.some((table) => this.has(table));
    const stored = await this.stores.storedColumns(
      due.map((table) => ({ ref: tableRef(table), isBuilt: written.has(table) })),
    );
    for (const [index, table] of due.entries())
      this.inBlindata.set(table, { fields: fieldsOf(stored[index] ?? []), isBuilt: written.has(table) });
    return hadAny || due.some((table) => this.has(table));
  }
}
