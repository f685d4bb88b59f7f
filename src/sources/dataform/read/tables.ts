import { distinct, getOrAdd, groupBy, sortBy } from '../../../model/collections.js';
import { inParallel } from '../../../runtime/waiting.js';
import { partsOf } from '../analysis/action.js';
import type { TableLookup } from '../analysis/reading.js';
import type { BigQuery } from '../client/bigquery.js';
import type { DataformConfiguration } from '../analysis/configuration.js';
import { Dataset } from './dataset.js';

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
      lookups.set(
        table,
        lookup ?? { outcome: 'unreadable', reason: 'The name is not project.dataset.table' },
      );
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
