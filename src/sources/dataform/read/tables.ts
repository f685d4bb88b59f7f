import type { DatasetName } from '../../../clients/google/bigquery.js';
import { GoogleError, isNotFound, outcomeOf } from '../../../clients/google/errors.js';
import { compareText, distinct, getOrAdd, groupBy, sortBy } from '../../../model/collections.js';
import { inParallel } from '../../../runtime/waiting.js';
import { partsOf } from '../../../model/names/bigquery.js';
import type { DataformConfiguration } from '../analysis/configuration.js';
import type { TableLookup } from '../analysis/reading.js';
import type { BigQuery, ListedTable } from '../client/bigquery.js';

const PROGRESS_EVERY = 500;

/** BigQuery's metadata during one crawl. What it learns of a dataset serves later calls too. */
export class Tables {
  private readonly datasets = new Map<string, Dataset>();

  constructor(
    private readonly bigQuery: BigQuery,
    private readonly limits: DataformConfiguration['limits'],
    private readonly tell: (progress: string) => void,
  ) {}

  async read(names: readonly string[]): Promise<Map<string, TableLookup>> {
    const wanted = distinct(names);
    const lookups = new Map<string, TableLookup>();
    const lookUp = async (table: string, dataset: Dataset | undefined): Promise<void> => {
      const lookup = await dataset?.lookUp(partsOf(table).name);
      lookups.set(table, lookup ?? unreadable('The name is not project.dataset.table'));
      if (lookups.size % PROGRESS_EVERY === 0 || lookups.size === wanted.length)
        this.tell(`Looked up ${lookups.size} of ${wanted.length} tables in BigQuery`);
    };

    const { maxParallelism } = this.limits;
    const byDataset = groupBy(wanted, (table) => this.datasetOf(table));
    await inParallel(byDataset, maxParallelism, async ([dataset, tables]) => {
      for (const table of tables) if (!dataset?.isAccessKnown) await lookUp(table, dataset);
    });
    const rest = wanted.filter((table) => !lookups.has(table));
    await inParallel(rest, maxParallelism, (table) => lookUp(table, this.datasetOf(table)));
    return new Map(sortBy(lookups, ([table]) => table));
  }

  private datasetOf(table: string): Dataset | undefined {
    const { project, dataset, name } = partsOf(table);
    // In a URL, a project of dots alone would be a step along the path.
    if (/^\.*$/.test(project) || !dataset || !name) return undefined;
    const create = (): Dataset =>
      new Dataset({ project, dataset }, this.bigQuery, this.limits.maxTablesListedPerDataset);
    return getOrAdd(this.datasets, `${project}.${dataset}`, create);
  }
}

/** More than one, as access can be granted table by table. */
const DENIALS_TO_GIVE_UP = 5;
/** A shard can expire between the listing and the call for it. */
const SHARDS_TRIED = 3;

const unreadable = (reason: string): TableLookup => ({ outcome: 'unreadable', reason });

/** Looks up the tables of one dataset, and stops asking if it is only ever denied. */
class Dataset {
  private listing?: Promise<{ shards: Shards; isCapped: boolean }>;
  private hasAnswered = false;
  private denials = 0;

  constructor(
    private readonly name: DatasetName,
    private readonly bigQuery: BigQuery,
    private readonly maxListed: number,
  ) {}

  /** Until then its tables are asked for one by one, so that which of them are tried is no matter of timing. */
  get isAccessKnown(): boolean {
    return this.hasAnswered || this.denials >= DENIALS_TO_GIVE_UP;
  }

  async lookUp(table: string): Promise<TableLookup> {
    if (this.isAccessKnown && !this.hasAnswered)
      return unreadable(
        `BigQuery denied the first ${DENIALS_TO_GIVE_UP} tables of the dataset (403), so it was not asked`,
      );
    const lookup = await outcomeOf(
      table.endsWith('*') ? this.wildcard(table.slice(0, -1)) : this.table(table),
    );
    if (!(lookup instanceof GoogleError)) return lookup;
    return isNotFound(lookup) ? { outcome: 'absent' } : unreadable(lookup.message);
  }

  private async table(table: string): Promise<TableLookup> {
    const metadata = await outcomeOf(this.bigQuery.table(this.name, table));
    if (metadata instanceof GoogleError && !isNotFound(metadata)) {
      if (metadata.particulars.status === 403 && !metadata.particulars.isTransient) this.denials += 1;
      return unreadable(metadata.message);
    }
    this.hasAnswered = true;
    return metadata instanceof GoogleError ? { outcome: 'absent' } : { outcome: 'found', metadata };
  }

  private async wildcard(prefix: string): Promise<TableLookup> {
    const { shards, isCapped } = await (this.listing ??= this.bigQuery
      .tables(this.name, this.maxListed)
      .then(({ items, isCapped }) => ({ shards: new Shards(items), isCapped })));
    const matches = shards.matching(prefix);
    for (const match of matches.slice(0, SHARDS_TRIED)) {
      const lookup = await this.table(match);
      if (lookup.outcome !== 'absent') return lookup;
    }
    if (matches.length > SHARDS_TRIED)
      return unreadable('Its newest shards were deleted while they were read');
    return isCapped
      ? unreadable(
          `No match among the ${this.maxListed} tables that were listed (limits.maxTablesListedPerDataset)`,
        )
      : { outcome: 'absent' };
  }
}

/**
 * The tables of a dataset that a name with `*` stands for. A wildcard query covers only plain tables, but the catalog
 * also gives that name to a dated snapshot, view or external table.
 */
class Shards {
  private readonly tables: ListedTable[];

  constructor(listed: readonly ListedTable[]) {
    this.tables = sortBy(listed, ({ name }) => name);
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
      .map((table) => ({ ...table, rank: 2 * isDated(table.name) + Number(table.type === 'TABLE') }))
      .filter(({ rank }) => rank > 0)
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
