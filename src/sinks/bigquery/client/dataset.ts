import { z } from 'zod';
import { unlessExists, unlessNotFound } from '../../../clients/google/errors.js';
import { type Session, segment, type Service } from '../../../clients/google/service.js';
import { bigQueryService, type DatasetName, datasetPath } from '../../../clients/google/bigquery.js';

/** Loose, because a patch must give back what it does not mean to drop, such as policy tags. */
const Field = z.looseObject({
  name: z.string(),
  type: z.string(),
  mode: z.string().optional(),
  description: z.string().optional(),
  maxLength: z.string().optional(),
  precision: z.string().optional(),
  scale: z.string().optional(),
  defaultValueExpression: z.string().optional(),
});
export type Field = z.infer<typeof Field>;

const StoredDataset = z.object({
  location: z.string(),
  defaultTableExpirationMs: z.coerce.number().default(0),
  defaultPartitionExpirationMs: z.coerce.number().default(0),
});
export type StoredDataset = z.infer<typeof StoredDataset>;

const requirePartitionFilter = z.boolean().optional();

const StoredTable = z
  .object({
    type: z.string().default('TABLE'),
    schema: z.object({ fields: z.array(Field).optional() }).optional(),
    numRows: z.coerce.number().default(0),
    requirePartitionFilter,
    timePartitioning: z
      .looseObject({ requirePartitionFilter, expirationMs: z.coerce.number().optional() })
      .optional(),
    creationTime: z.coerce.number().default(0),
    expirationTime: z.coerce.number().optional(),
    labels: z.record(z.string(), z.unknown()).default({}),
  })
  .transform((table) => ({
    type: table.type,
    fields: table.schema?.fields ?? [],
    rows: table.numRows,
    requiresPartitionFilter: Boolean(
      table.requirePartitionFilter ?? table.timePartitioning?.requirePartitionFilter,
    ),
    partitioning: table.timePartitioning,
    createdAt: table.creationTime,
    expiresAt: table.expirationTime,
    labels: table.labels,
  }));
export type StoredTable = z.infer<typeof StoredTable>;

/** What BigQuery deletes when its time has come: the whole table, or each old partition. */
export type Expiry = 'table' | 'partitions';

const TextPage = z.object({
  rows: z.array(z.object({ f: z.tuple([z.object({ v: z.string() })]) })).default([]),
  pageToken: z.string().optional(),
});

export interface NewTable {
  description: string;
  fields: Field[];
  /** A TIMESTAMP column, by whose day the table is partitioned. */
  partitionBy?: string;
  clusterBy?: string[];
  /** In milliseconds since 1970. */
  expiresAt?: number;
  labels?: Record<string, string>;
}

export interface TableReference {
  projectId: string;
  datasetId: string;
  tableId: string;
}

/** One dataset and its tables. Making what exists, and deleting what does not, are no errors. */
export class BigQueryDataset {
  private readonly service: Service;
  private readonly path: string;
  private readonly reference: Omit<TableReference, 'tableId'>;

  constructor(session: Session, name: DatasetName) {
    this.service = bigQueryService(session);
    this.path = datasetPath(name);
    this.reference = { projectId: name.project, datasetId: name.dataset };
  }

  referenceTo(tableId: string): TableReference {
    return { ...this.reference, tableId };
  }

  find(): Promise<StoredDataset | undefined> {
    return unlessNotFound(this.service.get({ path: this.path }, StoredDataset));
  }

  create(location: string, description: string): Promise<boolean> {
    const path = `projects/${segment(this.reference.projectId)}/datasets`;
    const body = { datasetReference: this.reference, location, description };
    return unlessExists(this.service.change({ method: 'POST', path, body }, StoredDataset));
  }

  findTable(name: string): Promise<StoredTable | undefined> {
    return unlessNotFound(this.service.get({ path: this.pathOf(name) }, StoredTable));
  }

  createTable(name: string, table: NewTable): Promise<boolean> {
    const { description, fields, partitionBy, clusterBy, expiresAt, labels } = table;
    const body = {
      tableReference: this.referenceTo(name),
      description,
      schema: { fields },
      timePartitioning: partitionBy && { type: 'DAY', field: partitionBy },
      clustering: clusterBy && { fields: clusterBy },
      expirationTime: expiresAt?.toFixed(),
      labels,
    };
    return unlessExists(
      this.service.change({ method: 'POST', path: `${this.path}/tables`, body }, StoredTable),
    );
  }

  async setFields(name: string, fields: Field[]): Promise<void> {
    await this.service.change(
      { method: 'PATCH', path: this.pathOf(name), body: { schema: { fields } } },
      StoredTable,
    );
  }

  /** Adds the labels in the same call. In a patch, `null` clears a field, and other labels stay. */
  async clearExpiries(
    name: string,
    { partitioning }: StoredTable,
    expiries: readonly Expiry[],
    labels: Record<string, string>,
  ): Promise<void> {
    const body = {
      labels,
      ...(expiries.includes('table') && { expirationTime: null }),
      ...(expiries.includes('partitions') && { timePartitioning: { ...partitioning, expirationMs: null } }),
    };
    await this.service.change({ method: 'PATCH', path: this.pathOf(name), body }, StoredTable);
  }

  async deleteTable(name: string): Promise<void> {
    await unlessNotFound(this.service.change({ method: 'DELETE', path: this.pathOf(name) }, z.unknown()));
  }

  /** The values of a STRING column that holds no null. No query is run, so nothing is billed. */
  async textsOf(table: string, column: string): Promise<Set<string>> {
    const texts = new Set<string>();
    let pageToken: string | undefined;
    do {
      const query = { selectedFields: column, ...(pageToken && { pageToken }) };
      const page = await this.service.get({ path: `${this.pathOf(table)}/data`, query }, TextPage);
      for (const { f } of page.rows) texts.add(f[0].v);
      pageToken = page.pageToken;
    } while (pageToken);
    return texts;
  }

  private pathOf(table: string): string {
    return `${this.path}/tables/${segment(table)}`;
  }
}
