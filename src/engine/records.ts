/** The records on Tributary's own topics. `schemas/` is generated from these declarations. */
import { z } from 'zod';
import { CrawlSummary } from '../model/crawl.js';
import { Gap } from '../model/gaps.js';
import { Omission } from '../model/omission.js';
import { Past } from '../model/past.js';
import { Ref } from '../model/ref.js';
import { Removal } from '../model/removal.js';
import { Effects, GapOrigin, Report } from '../model/report.js';
import { Check, Content, Sighting } from '../model/statement.js';
import { Subject } from '../model/subject.js';

export const Cause = z
  .object({
    definition: z.string().optional().describe('Absent if a stage asked for the recheck.'),
    run: z.string().optional().describe('The run that wants to hear the outcome. Absent: the open window.'),
    recheck: z
      .enum(['ends', 'entity', 'all'])
      .optional()
      .describe(
        '`entity`, `all`: compare that with what the sink has stored, past the cache. `ends`: an end of the flows has come or gone.',
      ),
  })
  .meta({ id: 'Cause', description: 'Why a record was written.' });
export type Cause = z.infer<typeof Cause>;

export const SubjectId = z.string().describe('The digest of a Ref.');

export const FactsRecord = z.object({
  cause: Cause,
  facts: z.array(
    z.object({
      subject: SubjectId,
      ref: Ref.optional().describe('Present whenever some content is.'),
      statements: z.array(
        z.object({
          hash: z.string(),
          seen: z.array(Sighting),
          content: Content.optional(),
          contentAt: z.number().optional().describe('The offset in this partition that has the content.'),
        }),
      ),
      past: Past.optional(),
    }),
  ),
});
export type FactsRecord = z.infer<typeof FactsRecord>;

export const CatalogRecord = z.object({
  subject: Subject.optional().describe('Under the key `<subject>/<generation>`: all that is known of it.'),
  causes: z.array(Cause).optional(),
  seen: z
    .array(z.object({ hash: z.string(), seen: z.array(Sighting) }))
    .optional()
    .describe('Under the key `<subject>/<generation>/seen`: newer times for the same statements.'),
});
export type CatalogRecord = z.infer<typeof CatalogRecord>;

export const ResultRecord = z.object({
  causes: z.array(Cause),
  definition: z.string(),
  check: Check,
  run: z.string(),
  at: z.number().describe('The eventTime, in microseconds since 1970.'),
  metric: z.number().optional().describe('Absent if the record only defines the check.'),
  replaces: z.array(z.number()).describe('The times of what the same run said earlier.'),
  mayBeStored: z.boolean().describe('The sink may have stored a result of this run already.'),
  isWithdrawn: z.literal(true).optional().describe('A replay no longer finds it, and it is to be deleted.'),
});
export type ResultRecord = z.infer<typeof ResultRecord>;

export const RemovalsRecord = z.object({
  definition: z.string(),
  run: z.string(),
  removals: z.array(Removal),
});

export const Sizes = z
  .record(z.string(), z.number())
  .describe('How many jobs and datasets the last snapshot listed, or how many actions each environment had.');
export type Sizes = z.infer<typeof Sizes>;

export const Decision = z.object({
  removals: z.array(Removal),
  held: z.array(Removal),
  gaps: z.array(Gap),
  snapshotAt: z.number().optional(),
  sweptAt: z.number().optional(),
  sizes: Sizes.optional(),
  ripeBefore: z
    .number()
    .optional()
    .describe('The drops that began their grace period by then have been dealt with.'),
});
export type Decision = z.infer<typeof Decision>;

export const BatchLabel = z.object({
  id: z.string(),
  size: z.number(),
  newestEventAt: z.number().optional(),
  members: z.array(z.string()).optional().describe('The subjects named, if the batch may be a snapshot.'),
  isCrawl: z.literal(true).optional(),
  summary: CrawlSummary.optional().describe('From the closing record of a crawl.'),
});
export type BatchLabel = z.infer<typeof BatchLabel>;

const Read = z.object({
  type: z.literal('read'),
  source: z.string().describe('The topic, the partition and the pass over it.'),
  windowLimit: z.number(),
  batches: z.array(BatchLabel),
  events: z.array(
    z.object({
      offset: z.number(),
      batch: z.number().optional().describe('An index into `batches`.'),
      index: z.number().optional().describe('The position of the event in its batch.'),
      rejected: z.literal(true).optional(),
      skipped: z.literal(true).optional(),
      gaps: z.array(Gap).optional(),
      origin: GapOrigin.optional(),
      omissions: z.array(Omission).optional(),
    }),
  ),
});
export type Read = z.infer<typeof Read>;

const isShortLived = z
  .literal(true)
  .optional()
  .describe('The dataset was already dropped when it was first seen, so no entity was created for it.');

export const RunEntry = z.discriminatedUnion('type', [
  Read,
  z.object({ type: z.literal('effects'), run: z.string().optional(), effects: Effects }),
  z
    .object({
      type: z.literal('drop'),
      run: z.string().optional(),
      subject: z.string(),
      isDropped: z.boolean(),
      isShortLived,
    })
    .describe('A dataset was dropped, or has been created again.'),
  z
    .object({
      type: z.literal('names'),
      run: z.string().optional(),
      shapes: z.array(z.object({ namespace: z.string(), shape: z.string(), count: z.number() })),
    })
    .describe('New subjects whose names hold a date or an id.'),
  z
    .object({ type: z.literal('baseline'), fingerprint: z.string() })
    .describe('The rules and mappings with which the definition started.'),
  z
    .object({
      type: z.literal('open'),
      run: z.string(),
      kind: z.enum(['sweep', 'reconcile', 'replay', 'removal']),
      fingerprint: z.string().optional(),
      approved: z.array(Removal).optional(),
      approves: Report.shape.approves,
    })
    .describe('A run that reads no events from the stream.'),
  z
    .object({
      type: z.literal('replayed'),
      run: z.string(),
      accepted: z.number(),
      rejected: z.number(),
      skipped: z.number(),
      effects: Effects,
      removals: z.array(Removal),
    })
    .describe('A replay has sent all its corrections, and found these subjects to be no longer in history.'),
  z.object({ type: z.literal('decide'), run: z.string(), decision: Decision }),
  z.object({ type: z.literal('seal'), run: z.string() }).describe('The run takes no more events.'),
  z.object({ type: z.literal('close'), run: z.string() }).describe('Every stage is past the run.'),
]);
export type RunEntry = z.infer<typeof RunEntry>;

export const RunsRecord = z.object({
  definition: z.string(),
  dryRun: z.boolean(),
  at: z.number().describe('When it was written, in milliseconds since 1970.'),
  entry: RunEntry,
});
export type RunsRecord = z.infer<typeof RunsRecord>;

export const DeadLetter = z.object({
  ...Gap.shape,
  definition: z.string().optional(),
  destination: z
    .string()
    .optional()
    .describe('The destination that refused it. The value is then what was sent there.'),
  source: z.object({ topic: z.string(), partition: z.number(), offset: z.number(), timestamp: z.number() }),
  item: z
    .string()
    .optional()
    .describe('What was set aside: an object, or the record that first failed. Its letters count as one.'),
  since: z.number().optional().describe('When it was set aside, in milliseconds since 1970.'),
  hasCrashed: z
    .literal(true)
    .optional()
    .describe('The record killed the process, and is sent again only on request.'),
});
export type DeadLetter = z.infer<typeof DeadLetter>;

export const RetriesRecord = z.object({
  offsets: z.array(z.number()).describe('The dead letters that were sent again, or dismissed.'),
  isDismissed: z.literal(true).optional(),
  due: z
    .array(z.number())
    .optional()
    .describe('Dead letters that are tried again by themselves, and whose next try is asked for now.'),
});
export type RetriesRecord = z.infer<typeof RetriesRecord>;

/** A set of whole numbers that mostly come in order, as stretches with both ends included. */
export const Ranges = z.array(z.object({ from: z.number(), to: z.number() }));
export type Ranges = z.infer<typeof Ranges>;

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
  hasNewRules: z
    .literal(true)
    .optional()
    .describe('A reconcile that a change of rules or mappings has opened.'),
  notInHistory: z.array(Removal).optional().describe('What a replay proposes to remove.'),
  decision: Decision.optional(),
  ...Report.pick({ gapOrigins: true, rejectedOffsets: true, approves: true }).shape,
});
export type Run = z.infer<typeof Run>;

const PendingDrop = z.object({
  subject: z.string(),
  since: z.number().describe('When its grace period began.'),
  run: z.string().optional(),
  isShortLived,
  isUnproven: z
    .boolean()
    .optional()
    .describe('It came in a batch that was not whole, and counts only once it is stated again.'),
});

/** The open runs of one definition, live or dry, and what its runs remember. The `runs` topic folds into this. */
export const RunState = z.object({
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
  ripeBefore: z.number().optional().describe('That of the last decision which dealt with drops.'),
  sizes: Sizes.optional(),
  goodAt: z
    .number()
    .optional()
    .describe(
      'When the last run that accepted an event ended without an error; until one has, the time of the first entry.',
    ),
  reconciled: z.object({ at: z.number(), fingerprint: z.string() }).optional(),
});
export type RunState = z.infer<typeof RunState>;
