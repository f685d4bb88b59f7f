/** A crawl as it goes through Kafka, and the mark that it leaves. Neither holds unmasked SQL or a person's address. */
import { z } from 'zod';
import { Gap } from '../../model/gaps.js';
import { Ref } from '../../model/ref.js';
import { Output, ReadTotal } from '../../model/statement.js';
import { ActionLabels } from './origin.js';
import { TableCount } from './read-counter.js';

const Run = z.object({
  id: z.string().describe("A hash of the BigQuery job's location and id."),
  at: z.number().describe('When it ended, in microseconds since 1970.'),
});

const Execution = z.object({
  job: Ref,
  lineage: z.object({
    inputs: z.array(Ref),
    outputs: z.array(Output),
    used: z.array(z.object({ dataset: Ref, columns: z.array(z.string()) })),
  }),
  problem: z.string().optional().describe('Why some of the lineage is missing.'),
  runs: z.array(Run).describe('The latest runs of one day that had this lineage, newest first.'),
});

const JobItem = Execution.extend({
  type: z.literal('job'),
  kind: z.enum(['scheduled_query', 'query', 'load', 'copy', 'extract']),
  sql: z.string().optional(),
}).describe('A recurring statement.');
export type JobItem = z.infer<typeof JobItem>;

const ActionItem = Execution.extend({
  type: z.literal('action'),
  crawledBy: z.string().describe('The definition that crawls the action.'),
}).describe('What a Dataform action really ran.');
export type ActionItem = z.infer<typeof ActionItem>;

const GoneItem = z
  .object({ type: z.literal('gone'), subject: Ref, at: z.number() })
  .describe('A table that was dropped, or a job of ours that OpenLineage events now tell of.');
export type GoneItem = z.infer<typeof GoneItem>;

export const HistoryItem = z.discriminatedUnion('type', [
  JobItem,
  ActionItem,
  GoneItem,
  z.object({ type: z.literal('reads'), table: Ref, total: ReadTotal }),
  z.object({ type: z.literal('closing'), gaps: z.array(Gap) }),
]);
export type HistoryItem = z.infer<typeof HistoryItem>;

export const HistoryRecord = z.object({
  at: z.number().describe('When the crawl began, in microseconds since 1970.'),
  item: HistoryItem,
});
export type HistoryRecord = z.infer<typeof HistoryRecord>;

/** A job that a later crawl must look at again. `jobs.list` finds it by its time of creation. */
const Bookmark = z.object({ key: z.string(), createdAt: z.number() });
export type Bookmark = z.infer<typeof Bookmark>;

/** How far the history of one project has been read. Its parts are written together, so they agree after any crash. */
export const Mark = z.object({
  until: z
    .number()
    .describe('The jobs created before this time, in milliseconds since 1970, have been read.'),
  unfinished: z.array(Bookmark).describe('Those of them that had not ended by then.'),
  unmatched: z
    .array(Bookmark.extend({ labels: ActionLabels }))
    .describe('The last run of each Dataform action that the catalog did not have.'),
  counts: z.array(TableCount).describe('The reads so far on the UTC day of `until`.'),
});
export type Mark = z.infer<typeof Mark>;
