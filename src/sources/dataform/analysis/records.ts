/**
 * A crawl as it goes through Kafka: a record per table, one per action, one for each thing that has gone, and a closing
 * one. Each record stands alone.
 */
import { z } from 'zod';
import { CrawlSummary } from '../../../model/crawl.js';
import { Gap } from '../../../model/gaps.js';
import { Ref } from '../../../model/ref.js';
import { Check, Output, SqlAnalysis } from '../../../model/statement.js';
import { Action, Descriptor } from './action.js';
import { AssertionResult, BigQueryField, LastRun, TableMetadata } from './reading.js';
import { Environment } from '../../../model/environment.js';

const TableItem = z.object({
  type: z.literal('table'),
  table: z.string().describe('`project.dataset.table`, or the label of a folder.'),
  folder: Ref.optional(),
  isModel: z.literal(true).optional(),
  isGone: z.literal(true).optional().describe('BigQuery no longer has it, though an action names it.'),
  metadata: TableMetadata.optional(),
  whyUnavailable: z.string().optional().describe('BigQuery was asked for metadata, and gave none.'),
  inferred: z.array(BigQueryField).optional().describe('Its columns by the SQL, where no store has them.'),
  isInferredWhole: z.literal(true).optional().describe('It has no other columns than the inferred ones.'),
  builder: Action.pick({ kind: true, tags: true, descriptor: true }).optional(),
  declaration: Descriptor.optional(),
  isCrawlComplete: z.boolean().describe('If so, and it has no builder or declaration here, it has none.'),
});
export type TableItem = z.infer<typeof TableItem>;

const Traced = z
  .object({
    inputs: z.array(Ref),
    outputs: z.array(Output),
    used: z.array(z.object({ dataset: Ref, columns: z.array(z.string()) })),
    isPartial: z.literal(true).optional().describe('The SQL may use tables that it does not show.'),
    hasUnreadSql: z.literal(true).optional(),
    problem: z.string().optional().describe('Why its lineage is incomplete.'),
    analysis: SqlAnalysis.optional(),
  })
  .describe('What the analysis of the whole project found for the action.');
export type Traced = z.infer<typeof Traced>;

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
    .optional()
    .describe('The columns of those tables. Only a record with no `traced` has them.'),
  traced: Traced.optional(),
  results: z.array(AssertionResult).optional(),
  lastRun: LastRun.optional(),
});
export type ActionItem = z.infer<typeof ActionItem>;

const DropItem = z
  .object({ type: z.literal('drop'), ref: Ref })
  .describe('A table that BigQuery no longer has, or an action of a deleted repository.');

const RetiredCheckItem = z
  .object({ type: z.literal('retired-check'), check: Check })
  .describe('The check of an assertion that no longer runs.');

const Closing = z.object({ type: z.literal('closing'), summary: CrawlSummary, gaps: z.array(Gap) });

export const CrawlItem = z.discriminatedUnion('type', [
  TableItem,
  ActionItem,
  Closing,
  DropItem,
  RetiredCheckItem,
]);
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
