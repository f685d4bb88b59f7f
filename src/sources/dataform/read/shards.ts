import { compareText, sortBy } from '../../../model/collections.js';
import type { ListedTable } from '../client/bigquery.js';

/** The tables of a dataset that a wildcard can cover, which views and external tables are not. */
export class Shards {
  private readonly tables: ListedTable[];

  constructor(listed: readonly ListedTable[]) {
    const tables = listed.filter(({ type }) => type === 'TABLE');
    this.tables = sortBy(tables, ({ name }) => name);
  }

  /**
   * The matches, best first. BigQuery takes the schema of the one created last. Date shards go before
   * others, as `events_*` also matches `events_intraday_20260101`, which lives for a day.
   */
  matching(prefix: string): string[] {
    const isDated = (name: string): number =>
      Number(/\d{8}$/.test(name) && /^_?\d*$/.test(name.slice(prefix.length)));
    return this.tables
      .slice(this.firstFrom(prefix), this.firstFrom(`${prefix}\uffff`))
      .map((table) => ({ ...table, rank: isDated(table.name) }))
      .sort((a, b) => b.rank - a.rank || b.creationTime - a.creationTime || compareText(b.name, a.name))
      .map(({ name }) => name);
  }

  /** A binary search, as a dataset may have thousands of tables and of wildcards. */
  private firstFrom(name: string): number {
    let [low, high] = [0, this.tables.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.tables[middle]?.name ?? '') < name) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
