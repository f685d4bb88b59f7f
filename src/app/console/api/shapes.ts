/** The parameters and replies of the public API. The OpenAPI document is made from them. */
import { z } from 'zod';
import type * as answer from '../../../model/graph/answer.js';
import { MOST_ITEMS_A_PAGE } from '../core/walk-pages.js';

const offset = z.coerce.number().int().min(0).default(0);

const PageParameters = {
  limit: z.coerce
    .number()
    .int()
    .min(1)
    .max(MOST_ITEMS_A_PAGE)
    .default(100)
    .describe('The most items in the page.'),
  from: offset.describe('How many items to skip.'),
  unknownFrom: offset.describe('How many entries of `unknown` to skip.'),
};

export const TraceParameters = z.strictObject({
  table: z.string().describe('A table or a job, by any unambiguous end of its name.'),
  column: z.string().optional().describe("Only this column. A STRUCT's field is dotted."),
  tablesOnly: z.stringbool().optional().describe('`true` leaves the columns out.'),
  ...PageParameters,
});

export const ImpactParameters = TraceParameters.partial({ table: true }).extend({
  tag: z.string().optional().describe('Starts at the columns that have this tag, and follows their values.'),
});

export const UnusedParameters = z.strictObject({
  pattern: z.string().optional().describe("A part of the tables' names. `*` matches any characters."),
  ...PageParameters,
});

const Described = z.object({
  system: z.string(),
  schema: z.string(),
  name: z.string(),
  role: z.enum(['DATASET', 'JOB', 'CHECK']),
  field: z.string().optional().describe('Present if the item is a column.'),
  id: z.string(),
  namespace: z.string(),
  fullName: z.string().describe('The OpenLineage name.'),
  owners: z.array(z.string()),
  gone: z.literal(true).optional(),
});

const Job = z.object({ id: z.string(), name: z.string() });

const Made = Described.extend({
  job: Job.extend({ owners: z.array(z.string()) })
    .optional()
    .describe('The job that writes it.'),
  lastRun: z
    .object({ state: z.enum(['RUNNING', 'COMPLETE', 'FAIL', 'ABORT']), at: z.iso.datetime() })
    .optional()
    .describe('Of a job or a check, its own. Otherwise that of `job`.'),
});

const Item = Made.extend({
  depth: z.int().describe('How many jobs or views lie on its path.'),
  kind: z
    .enum(['DIRECT', 'INDIRECT'])
    .describe('INDIRECT: every path to it goes through a filter, a join or the like.'),
  path: z
    .array(Described.pick({ id: true, fullName: true, field: true }).extend({ job: Job.optional() }))
    .describe('From the start to the item.'),
  isPathCut: z
    .literal(true)
    .optional()
    .describe('Only the end of the path is given. Its first step is an item too.'),
});

const Page = z.object({
  unknown: z
    .array(Described.extend({ table: z.string(), why: z.string() }))
    .describe('The jobs on the way whose column lineage is not known.'),
  total: z.int().describe('How many items have been found so far.'),
  unknownTotal: z.int(),
  isTotalFinal: z
    .boolean()
    .describe('If not, the search has yet to go on, and later pages may have higher totals.'),
  next: z
    .string()
    .optional()
    .describe('The address of the next page, relative to this one. Absent on the last.'),
});

const LineagePage = Page.extend({
  starts: z.array(Described).describe('What was asked about.'),
  items: z.array(Item),
}) satisfies z.ZodType<answer.Answer>;

const UnusedPage = Page.extend({
  items: z.array(
    Made.extend({ caveat: z.string().optional().describe('Why it might be read all the same.') }),
  ),
  reach: z
    .object({
      tables: z.int(),
      jobs: z.int(),
      tablesWithUnknownColumns: z.int(),
      queriesSince: z.iso.datetime().optional(),
      summary: z.string(),
    })
    .describe('How far the knowledge of readers reaches. It is final when the totals are.'),
}) satisfies z.ZodType<answer.UnusedAnswer>;

export const ROUTES = {
  impact: { summary: 'All that is downstream', parameters: ImpactParameters, reply: LineagePage },
  trace: { summary: 'All that is upstream', parameters: TraceParameters, reply: LineagePage },
  unused: {
    summary: 'The tables and columns that nothing known reads',
    parameters: UnusedParameters,
    reply: UnusedPage,
  },
};
