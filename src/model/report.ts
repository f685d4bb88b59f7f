import { z } from 'zod';
import { CrawlReport } from './crawl.js';
import { sortBy } from './collections.js';
import { Gap, GAPS } from './gaps.js';
import { addOmissions, Omission } from './omission.js';
import { OTHER_SUBJECTS } from './other-subjects.js';
import { Removal } from './removal.js';

export const OBJECT_KINDS = [
  'systems',
  'entities',
  'fields',
  'routines',
  'statements',
  'flows',
  'checks',
  'results',
] as const;
export type ObjectKind = (typeof OBJECT_KINDS)[number];

export const OUTCOMES = ['created', 'updated', 'unchanged', 'removed'] as const;
export type Outcome = (typeof OUTCOMES)[number];

const ObjectCounts = z.record(z.enum(OBJECT_KINDS), z.record(z.enum(OUTCOMES), z.number()));
const CountedGap = Gap.extend({ count: z.number() });

/** What some work did to the catalog, and what it had to leave out. */
export const Effects = z.object({
  objects: ObjectCounts,
  gaps: z.array(CountedGap),
  omissions: z.array(Omission).optional(),
});
export type Effects = z.infer<typeof Effects>;

/** The event that had a gap. A later job run that lacks the gap shows that it has been mended. */
export const GapOrigin = z.object({
  job: z.string().describe("The subject id of the event's job."),
  at: z.number().describe('The eventTime, in microseconds since 1970.'),
});
export type GapOrigin = z.infer<typeof GapOrigin>;

export const Report = z.object({
  id: z.string(),
  definition: z.string(),
  kind: z.enum(['batch', 'crawl', 'window', 'sweep', 'reconcile', 'replay', 'removal']),
  status: z.enum(['SUCCESS', 'WARNING', 'ERROR']),
  dryRun: z.boolean(),
  startedAt: z.string(),
  finishedAt: z.string(),
  events: z.object({ read: z.number(), accepted: z.number(), rejected: z.number() }),
  skippedEvents: z
    .number()
    .describe('Of the rejected events, those of other teams, which are no dead letter.'),
  objects: ObjectCounts,
  gaps: z.array(CountedGap.extend({ remedy: z.string() })),
  removals: z.array(Removal).describe('What the run removed.'),
  heldRemovals: z.array(Removal).describe('What it would have removed, but for the cap.'),
  crawl: CrawlReport.optional().describe('Absent if the crawl was interrupted.'),
  omissions: z
    .array(Omission)
    .optional()
    .describe('The names that rules left out or rewrote. A process records a name at most once a day.'),
  gapOrigins: z
    .array(Gap.pick({ code: true, subject: true }).extend(GapOrigin.shape))
    .optional()
    .describe('For each gap that accepted events had, the newest of those events.'),
  rejectedOffsets: z
    .record(z.string(), z.object({ from: z.number(), to: z.number() }))
    .optional()
    .describe('For each source `topic[partition]`, the first and the last offset that the run rejected.'),
  approves: z
    .string()
    .optional()
    .describe('The id of the run whose held removals this run was asked to make.'),
});
export type Report = z.infer<typeof Report>;

/** A report lists at most this many gaps of one code. The rest are counted in one row. */
const SUBJECTS_PER_CODE = 20;

export function noEffects(): Effects {
  const zeroes = OBJECT_KINDS.map((kind) => [kind, { created: 0, updated: 0, unchanged: 0, removed: 0 }]);
  return { objects: Object.fromEntries(zeroes) as Effects['objects'], gaps: [] };
}

export function addGap({ gaps }: Effects, { code, subject, message }: Gap, count = 1): void {
  const alike = gaps.filter((known) => known.code === code);
  const listed = alike.some((known) => known.subject === subject) || alike.length < SUBJECTS_PER_CODE;
  const rowSubject = listed ? subject : OTHER_SUBJECTS;
  const row = alike.find((known) => known.subject === rowSubject);
  if (row) row.count += count;
  else gaps.push({ code, subject: rowSubject, message: listed ? message : GAPS[code].meaning, count });
}

export function addEffects(total: Effects, more: Effects): void {
  for (const kind of OBJECT_KINDS) {
    for (const outcome of OUTCOMES) total.objects[kind][outcome] += more.objects[kind][outcome];
  }
  for (const gap of more.gaps) addGap(total, gap, gap.count);
  addOmissions(total, more.omissions);
}

/** Whether anything was written or left out. */
export function isNews({ objects, gaps }: Effects): boolean {
  return gaps.length > 0 || Object.values(objects).some((n) => n.created + n.updated + n.removed > 0);
}

export function reportedGaps({ gaps }: Effects): Report['gaps'] {
  return sortBy(gaps, ({ code }) => code).map((one) => ({ ...one, remedy: GAPS[one.code].remedy }));
}

export function statusOf({ gaps }: Effects): Report['status'] {
  if (gaps.some(({ code }) => GAPS[code].status === 'ERROR')) return 'ERROR';
  return gaps.length > 0 ? 'WARNING' : 'SUCCESS';
}
