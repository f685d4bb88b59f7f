/** The topics that exist only where there is a DATAFORM job. */
import { z } from 'zod';
import type { StageDeclaration, TopicDeclaration } from '../../engine/plugin.js';
import { compactedEvery, HOUR_MS, keptFor } from '../../engine/topics.js';
import { ImportMark } from './analysis/reading.js';
import { CrawlRecord } from './analysis/records.js';

const CrawlOrder = z.object({
  definition: z.string(),
  dueAt: z.number().describe('The time of the schedule, in milliseconds since 1970.'),
});

const CrawlMark = z.object({
  definition: z.string(),
  dryRun: z.boolean(),
  servedUntil: z.number().optional().describe('The orders that were due by then have had their crawl.'),
  failures: z
    .array(z.object({ subject: z.string(), message: z.string(), since: z.number() }))
    .optional()
    .describe('What the last crawl could not read, and since when in milliseconds.'),
  imported: z.object({ environment: z.string(), mark: ImportMark }).optional(),
});

export const CRAWLS: TopicDeclaration<CrawlRecord> = {
  name: 'crawls',
  shape: CrawlRecord,
  settings: keptFor(30),
};

export const CRAWL_ORDERS: TopicDeclaration<z.infer<typeof CrawlOrder>> = {
  name: 'crawl-orders',
  shape: CrawlOrder,
  settings: keptFor(7),
};

export const CRAWL_MARKS: TopicDeclaration<z.infer<typeof CrawlMark>> = {
  name: 'crawl-marks',
  shape: CrawlMark,
  settings: compactedEvery(HOUR_MS),
  isUnpartitioned: true,
};

export const CRAWL_STAGE: StageDeclaration = { name: 'crawl', role: 'crawl', topics: [CRAWL_ORDERS.name] };
