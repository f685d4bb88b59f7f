/** The records on Tributary's own topics. `schemas/` is generated from these declarations. */
import { z } from 'zod';
import { Gap } from '../model/gaps.js';
import { Ref } from '../model/ref.js';
import { Effects } from '../model/report.js';
import { Content, Sighting } from '../model/statement.js';
import { Subject } from '../model/subject.js';

export const Cause = z
  .object({
    definition: z.string().optional().describe('Absent if a stage asked for the recheck.'),
    run: z.string().optional().describe('The run that wants to hear the outcome. Absent: the open window.'),
    recheck: z
      .enum(['entity', 'all'])
      .optional()
      .describe('What to compare with Blindata itself, whatever the cache says.'),
  })
  .meta({ id: 'Cause', description: 'Why a record was written.' });
export type Cause = z.infer<typeof Cause>;

const subjectId = z.string().describe('The digest of a Ref.');

export const FactsRecord = z.object({
  cause: Cause,
  facts: z.array(
    z.object({
      subject: subjectId,
      ref: Ref.optional().describe('Present whenever some content is.'),
      statements: z.array(
        z.object({
          hash: z.string(),
          seen: z.array(Sighting),
          content: Content.optional(),
          contentAt: z.number().optional().describe('The offset in this partition that has the content.'),
        }),
      ),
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

export const Place = z.object({
  system: z.object({ uuid: z.string(), name: z.string() }),
  schema: z.string(),
  name: z.string(),
  ignoresCase: z.boolean(),
  database: z.string().optional().describe('The start of `schema`, which a crawler may have left out.'),
  isDatabaseMapped: z.boolean().optional(),
});
export type Place = z.infer<typeof Place>;

const Documented = z.object({
  description: z.string().optional(),
  properties: z.array(z.object({ name: z.string(), value: z.string() })),
});
export type Documented = z.infer<typeof Documented>;

const WantedEntity = Documented.extend({
  tableType: z.string(),
  fields: z.array(
    Documented.extend({ name: z.string(), type: z.string().optional(), position: z.number().optional() }),
  ),
  removedFields: z.array(z.string()),
  routine: Documented.extend({ definition: z.string() }).optional(),
});
export type WantedEntity = z.infer<typeof WantedEntity>;

const change = { causes: z.array(Cause), subject: subjectId, connection: z.string() };

export const EntityChange = z.object({
  ...change,
  ref: Ref,
  definitions: z.array(z.string()).describe('Those that put the subject at this place.'),
  place: Place.optional().describe('Absent if the subject has no System.'),
  entity: WantedEntity.optional().describe('Absent if the definitions withdraw their claim.'),
  mayCreate: z.boolean(),
  mayReplaceDocumentation: z.boolean(),
});
export type EntityChange = z.infer<typeof EntityChange>;

export const FlowsChange = z.object({
  ...change,
  definition: z.string(),
  scope: z.string(),
  ends: z.array(Ref),
  flows: z
    .array(
      z.object({
        from: z.number().describe('An index into `ends`.'),
        to: z.number(),
        columns: z
          .object({ from: z.string(), to: z.string(), transformations: z.array(z.string()) })
          .optional(),
      }),
    )
    .describe('Every flow that the scope should hold.'),
});
export type FlowsChange = z.infer<typeof FlowsChange>;

export const BatchLabel = z.object({ id: z.string(), size: z.number() });
export type BatchLabel = z.infer<typeof BatchLabel>;

const Read = z.object({
  type: z.literal('read'),
  source: z.string().describe('The topic and partition.'),
  windowLimit: z.number(),
  batches: z.array(BatchLabel),
  events: z.array(
    z.object({
      offset: z.number(),
      batch: z.number().optional().describe('An index into `batches`.'),
      index: z.number().optional().describe('The position of the event in its batch.'),
      rejected: z.literal(true).optional(),
      gaps: z.array(Gap).optional(),
    }),
  ),
});
export type Read = z.infer<typeof Read>;

export const RunEntry = z.discriminatedUnion('type', [
  Read,
  z.object({ type: z.literal('effects'), run: z.string().optional(), effects: Effects }),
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
  source: z.object({ topic: z.string(), partition: z.number(), offset: z.number(), timestamp: z.number() }),
});
export type DeadLetter = z.infer<typeof DeadLetter>;
