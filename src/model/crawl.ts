import { z } from 'zod';

export const CLEANUP_IS_OFF = 'daysFromLastUpdate is not greater than 0';

/** What a report says of its crawl. */
export const CrawlReport = z.object({
  environments: z.array(
    z.object({
      name: z.string().describe('`project/location/repository/environment`.'),
      actions: z.number(),
      isComplete: z.boolean().describe('It was read whole, so what it lacks is gone.'),
    }),
  ),
  deleted: z
    .array(z.string())
    .optional()
    .describe('The cataloged environments whose repository or release configuration has been deleted.'),
  skipped: z
    .array(z.object({ reason: z.string(), count: z.number(), examples: z.array(z.string()) }))
    .describe('The repositories that were left out on purpose.'),
  cleanupSkipped: z.string().optional().describe('Which condition of `cleanupOptions` failed.'),
});
export type CrawlReport = z.infer<typeof CrawlReport>;

export const CrawlSummary = CrawlReport.extend({
  at: z.number().describe('When the crawl began, in microseconds since 1970.'),
  cleanup: z
    .object({
      before: z.number(),
      isLocal: z.boolean().describe('It is of one local project, and not of Google Cloud.'),
      forbidden: z
        .array(z.string())
        .optional()
        .describe(
          'Each `project/location` that a policy keeps from being read. Nothing in it is cleaned up.',
        ),
      entities: z.boolean(),
      tableFlows: z.boolean(),
      scripts: z.boolean(),
    })
    .optional()
    .describe('What goes of the actions that were last seen before that time.'),
}).meta({ id: 'CrawlSummary' });
export type CrawlSummary = z.infer<typeof CrawlSummary>;
