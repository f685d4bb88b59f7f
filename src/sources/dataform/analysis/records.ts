/** A crawl as it goes through Kafka: a record per table, then one per action, then a closing one. Each stands alone. */
import { z } from 'zod';
import { CrawlSummary } from '../../../model/crawl.js';
import { Gap } from '../../../model/gaps.js';
import { Action, Descriptor } from './action.js';
import { AssertionResult, BigQueryField, LastRun, TableMetadata } from './reading.js';
import { Environment } from '../../../model/environment.js';

const TableItem = z.object({
  type: z.literal('table'),
  table: z.string().describe('`project.dataset.table`.'),
  metadata: TableMetadata.optional(),
  whyUnavailable: z.string().optional().describe('BigQuery was asked for metadata, and gave none.'),
  inferred: z.array(BigQueryField).optional().describe('Its columns by the SQL, where no store has them.'),
  builder: Action.pick({ kind: true, tags: true, descriptor: true }).optional(),
  declaration: Descriptor.optional(),
  isCrawlComplete: z.boolean().describe('If so, and it has no builder or declaration here, it has none.'),
});
export type TableItem = z.infer<typeof TableItem>;

const ActionItem = z.object({
  type: z.literal('action'),
  environment: Environment,
  isEnvironmentComplete: z.boolean(),
  mayLackColumns: z
    .boolean()
    .describe('A table that it reads has none, and what went unread might have given them.'),
  defaultProject: z.string(),
  action: Action,
  reads: z.array(z.string()),
  writes: z.array(z.string()),
  schemas: z
    .record(z.string(), z.array(BigQueryField))
    .describe('Of those tables, as far as they are known.'),
  results: z.array(AssertionResult).optional(),
  lastRun: LastRun.optional(),
});
export type ActionItem = z.infer<typeof ActionItem>;

const Closing = z.object({ type: z.literal('closing'), summary: CrawlSummary, gaps: z.array(Gap) });

export const CrawlItem = z.discriminatedUnion('type', [TableItem, ActionItem, Closing]);
export type CrawlItem = z.infer<typeof CrawlItem>;

export const CrawlRecord = z.object({
  crawl: z.string().describe('The id of the crawl, and of its report.'),
  at: z.number().describe('When the crawl began, in microseconds since 1970.'),
  dryRun: z.boolean(),
  index: z.number(),
  size: z.number().describe('How many records the crawl has.'),
  item: CrawlItem,
});
export type CrawlRecord = z.infer<typeof CrawlRecord>;
