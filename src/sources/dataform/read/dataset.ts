import type { DatasetName } from '../../../clients/google/bigquery.js';
import { GoogleError, isNotFound, outcomeOf } from '../../../clients/google/errors.js';
import type { TableLookup } from '../analysis/reading.js';
import type { BigQuery } from '../client/bigquery.js';
import { Shards } from './shards.js';

/** More than one, as access can be granted table by table. */
const DENIALS_TO_GIVE_UP = 5;
/** A shard can expire between the listing and the call for it. */
const SHARDS_TRIED = 3;

const unreadable = (reason: string): TableLookup => ({ outcome: 'unreadable', reason });

/** Looks up the tables of one dataset, and stops asking if it is only ever denied. */
export class Dataset {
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
