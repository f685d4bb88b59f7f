/** The state that the `runs` topic folds into, as it is checkpointed. */
import { z } from 'zod';
import { CrawlSummary } from '../../model/crawl.js';
import { Effects, Report } from '../../model/report.js';
import { Removal } from '../../model/removal.js';
import { Decision, Sizes } from '../records.js';
import { Ranges } from './ranges.js';

const Run = z.object({
  id: z.string(),
  batchId: z
    .string()
    .optional()
    .describe('The id of a batch that was sent again. `id` then names only this run.'),
  kind: Report.shape.kind.exclude(['crawl']),
  startedAt: z.number(),
  size: z.number().optional().describe('How many events the batch has.'),
  indexes: Ranges.describe('Those of its events that have been counted.'),
  newestEventAt: z.number().optional(),
  members: z.array(z.string()).optional().describe('The subjects that a snapshot names.'),
  isCrawl: z.literal(true).optional().describe('The batch is the records of a crawl.'),
  summary: CrawlSummary.optional(),
  accepted: z.number(),
  rejected: z.number(),
  skipped: z.number().optional(),
  effects: Effects,
  isSealed: z.boolean(),
  approved: z
    .array(Removal)
    .optional()
    .describe('Removals that a person has asked for. The cap does not apply.'),
  notInHistory: z.array(Removal).optional().describe('What a replay proposes to remove.'),
  decision: Decision.optional(),
});
export type Run = z.infer<typeof Run>;

const PendingDrop = z.object({
  subject: z.string(),
  since: z.number().describe('When its grace period began.'),
  run: z.string().optional(),
  isUnproven: z
    .boolean()
    .optional()
    .describe('It came in a batch that was not whole, and counts only once it is stated again.'),
});

/** The bookkeeping of one definition, live or dry. */
export const Book = z.object({
  definition: z.string(),
  dryRun: z.boolean(),
  runs: z.array(Run).describe('Those that have no report yet, oldest first.'),
  counted: z.record(z.string(), z.number()).describe('For each source partition, the last offset counted.'),
  closed: z.array(z.string()).describe('The ids of the latest runs, windows apart, that have a report.'),
  carried: Effects.describe('Effects that came while no window was open, and are not worth opening one.'),
  drops: z.array(PendingDrop),
  shapes: z
    .array(z.object({ namespace: z.string(), shape: z.string(), count: z.number() }))
    .default([])
    .describe('How many names of each shape have come, the latest shape last.'),
  snapshotAt: z.number().optional().describe('The date of the newest snapshot applied.'),
  sweptAt: z.number().optional().describe("The definition's newest eventTime at its last sweep."),
  sizes: Sizes.optional(),
  goodAt: z
    .number()
    .optional()
    .describe(
      'When the last run that accepted an event ended without an error; until one has, when the book began.',
    ),
  reconciled: z.object({ at: z.number(), fingerprint: z.string() }).optional(),
});
export type Book = z.infer<typeof Book>;

export function reportIdOf({ id, batchId }: Run): string {
  return batchId ?? id;
}

/** Whether all the events of a batch have had their effect. */
export function isWhole({ kind, accepted, size, effects }: Run): boolean {
  return (
    kind !== 'batch' || (accepted === size && !effects.gaps.some(({ code }) => code === 'PROCESSING_FAILED'))
  );
}

export function reconciles({ kind }: Run): boolean {
  return kind === 'reconcile' || kind === 'replay';
}

/** The drops that are safe from a sweep: unproven, in their grace period, or in another batch that is still open. */
export function dropsInWaiting({ drops, runs }: Book, ripeBefore: number, sweeping?: Run): Book['drops'] {
  const isOpen = (id: string | undefined): boolean =>
    id !== sweeping?.id && runs.some((run) => run.id === id);
  return drops.filter(({ since, run, isUnproven }) => isUnproven || since > ripeBefore || isOpen(run));
}

export function hasRipeDrop(book: Book, ripeBefore: number, sweeping?: Run): boolean {
  return dropsInWaiting(book, ripeBefore, sweeping).length < book.drops.length;
}
