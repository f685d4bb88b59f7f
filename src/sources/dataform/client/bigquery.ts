import { z } from 'zod';
import { bigQueryService, type DatasetName, datasetPath } from '../../../clients/google/bigquery.js';
import { type Listing, segment, type Service, type Session } from '../../../clients/google/service.js';
import { BigQueryField, type TableMetadata } from '../analysis/reading.js';

const Identity = z.object({
  tableReference: z.object({ tableId: z.string() }),
  type: z.string().default('TABLE'),
});

const ListedTable = Identity.extend({ creationTime: z.coerce.number().catch(0) }).transform(
  ({ tableReference, type, creationTime }) => ({ name: tableReference.tableId, type, creationTime }),
);
export type ListedTable = z.infer<typeof ListedTable>;

const Partitioning = z.object({ field: z.string().optional() }).optional();

export const Table = Identity.extend({
  schema: z.object({ fields: z.array(BigQueryField).optional() }).optional(),
  description: z.string().optional(),
  labels: z.record(z.string(), z.string()).optional(),
  timePartitioning: Partitioning,
  rangePartitioning: Partitioning,
  clustering: z.object({ fields: z.array(z.string()).optional() }).optional(),
}).transform((table): TableMetadata => {
  const { type, schema, description, labels, timePartitioning, rangePartitioning, clustering } = table;
  // With no field, a table is partitioned by the time of ingestion.
  const partitionBy = timePartitioning
    ? (timePartitioning.field ?? '_PARTITIONTIME')
    : rangePartitioning?.field;
  return {
    type,
    fields: schema?.fields ?? [],
    ...(description && { description }),
    ...(labels && { labels }),
    ...(partitionBy && { partitionBy }),
    ...(clustering?.fields && { clusterBy: clustering.fields }),
  };
});

const tablesPath = (dataset: DatasetName): string => `${datasetPath(dataset)}/tables`;

/** The metadata reads of BigQuery's v2 API. No query is run, so nothing is billed. */
export class BigQuery {
  private readonly service: Service;

  constructor(session: Session) {
    this.service = bigQueryService(session);
  }

  table(dataset: DatasetName, name: string): Promise<TableMetadata> {
    return this.service.get(
      { path: `${tablesPath(dataset)}/${segment(name)}`, query: { view: 'BASIC' } },
      Table,
    );
  }

  tables(dataset: DatasetName, limit: number): Promise<Listing<ListedTable>> {
    const call = { path: tablesPath(dataset), field: 'tables', sizeParameter: 'maxResults', limit };
    return this.service.list(call, ListedTable);
  }
}
