/** What resolve asks of the sink: the records of the `changes` and `flows` topics. */
import { z } from 'zod';
import type { Definition } from '../../../engine/definition.js';
import { cleanDescription } from '../../../engine/migration.js';
import type { StageDeclaration, TopicDeclaration } from '../../../engine/plugin.js';
import type { StageInput } from '../../../engine/progress.js';
import { Cause, SubjectId } from '../../../engine/records.js';
import { keptFor } from '../../../engine/topics.js';
import { Gap } from '../../../model/gaps.js';
import { Ref } from '../../../model/ref.js';
import { cleanRepositorySql, cleanSourceCode, cleanSql, cleanTag } from '../../../sql/masking/texts.js';
import { PROPERTY_PREFIX } from './stamps.js';

export const Place = z.object({
  system: z.object({ uuid: z.string(), name: z.string() }),
  schema: z.string(),
  name: z.string(),
  ignoresCase: z.boolean(),
  database: z.string().optional().describe('The start of `schema`, which a crawler may have left out.'),
  isDatabaseMapped: z.boolean().optional(),
  /** Another database, which a mapping gives the System to. */
  mappedRival: z.string().optional(),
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
  removedFields: z.array(z.string()).describe('The columns whose fields are to be deleted.'),
  goneFields: z
    .array(z.string())
    .optional()
    .describe('The columns that are gone, but whose fields may not be deleted. They are marked stale.'),
  hasWholeSchema: z
    .literal(true)
    .optional()
    .describe("A schema of the whole table lacks the `goneFields`, so a crawler's fields are marked too."),
  routine: Documented.extend({ definition: z.string() }).optional(),
});
export type WantedEntity = z.infer<typeof WantedEntity>;

const change = {
  causes: z.array(Cause),
  subject: SubjectId,
  connection: z.string(),
  predecessors: z
    .array(z.object({ name: z.string(), uuid: z.string() }))
    .optional()
    .describe('The definitions from which the subject was taken over. Their claims go with this change.'),
};

export const EntityChange = z.object({
  ...change,
  ref: Ref,
  definitions: z.array(z.string()).describe('Those that put the subject at this place.'),
  place: Place.optional().describe('Absent if the subject has no System.'),
  isSystemRefused: z.literal(true).optional().describe('It has none because Blindata refused to create it.'),
  systemFailure: Gap.optional().describe('Why it has no System, if trying again later may help.'),
  entity: WantedEntity.optional().describe('Absent if the definitions withdraw their claim.'),
  isDropped: z
    .literal(true)
    .optional()
    .describe(
      'With `entity`: a DROP waits for its grace period. The table is kept up to date, but not created.',
    ),
  staleMark: z
    .enum(['ALWAYS', 'IF_CREATED_BY_US'])
    .optional()
    .describe('Without `entity`: the policy forbids deleting the table, so it is marked stale instead.'),
  table: Ref.optional().describe('The table that the subject, a path, has turned out to be.'),
  misplaced: z.string().optional().describe('The uuid of the one entity to withdraw the claim from.'),
  mayCreate: z.boolean(),
  mayReplaceDocumentation: z.boolean(),
});
export type EntityChange = z.infer<typeof EntityChange>;

export const FlowsChange = z.object({
  ...change,
  definition: z.string(),
  scope: z.string(),
  ends: z.array(Ref),
  executedBy: z
    .array(z.string())
    .optional()
    .describe('The definitions that tell what the action really ran. An end may be known only to them.'),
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
    .describe('Every flow that the scope should hold, or with `action`, every flow of that action.'),
  action: z
    .object({
      owner: z.string().describe('Stands in the names of its flows, as other actions share the scopes.'),
      targets: z
        .array(z.number())
        .describe('The `ends` at which its flows can arrive, former ones included.'),
      bucket: z.string().describe('The query bucket, and the scope of the column flows.'),
      statement: z.object({
        name: z.string(),
        formerNames: z.array(z.string()).optional(),
        text: z.string().optional(),
      }),
    })
    .optional()
    .describe('Present for a Dataform action.'),
});
export type FlowsChange = z.infer<typeof FlowsChange>;

// The topics and stages of the Blindata sink. Its connections share the topics, and each has its own groups.

export const CHANGES: TopicDeclaration<EntityChange> = {
  name: 'changes',
  shape: EntityChange,
  settings: keptFor(30),
  subjectOf: ({ subject }) => subject,
  migrate(record, version, definitions) {
    if (version > 1 || !record.entity) return record;
    const claimants = definitions.filter(({ name }) => record.definitions.includes(name));
    return { ...record, entity: cleanEntity(record.entity, claimants) };
  },
};

export const FLOWS: TopicDeclaration<FlowsChange> = {
  name: 'flows',
  shape: FlowsChange,
  settings: keptFor(30),
  subjectOf: ({ subject }) => subject,
  migrate(record, version) {
    const statement = record.action?.statement;
    if (version === 1 && statement?.text) statement.text = cleanRepositorySql(statement.text);
    return record;
  },
};

export const STAGES = {
  resolve: { name: 'resolve', role: 'resolve', topics: ['catalog'] },
  entities: { name: 'sink', role: 'sink', topics: [CHANGES.name] },
  flows: { name: 'sink-flows', role: 'sink', topics: [FLOWS.name] },
  quality: { name: 'sink-quality', role: 'sink', topics: ['results'] },
} satisfies Record<string, StageDeclaration>;

/** The consumer groups of one connection. */
export type Inputs = Record<keyof typeof STAGES, StageInput>;

type Routine = NonNullable<WantedEntity['routine']>;

/** Format version 1 masked SQL by pattern, kept source code unasked, and bounded no text. */
function cleanEntity(entity: WantedEntity, claimants: Definition[]): WantedEntity {
  const { fields, routine } = entity;
  const definition = routine && textOf(routine, claimants);
  return {
    ...cleanDocumented(entity),
    fields: fields.map(cleanDocumented),
    routine: routine && definition ? { ...cleanDocumented(routine), definition } : undefined,
  };
}

/** Nothing for source code that none of the definitions asks for. */
function textOf({ definition, properties }: Routine, claimants: Definition[]): string | undefined {
  if (claimants.some(({ actions }) => actions)) return cleanRepositorySql(definition);
  const language = properties.find(({ name }) => name === `${PROPERTY_PREFIX}language`)?.value ?? '';
  if (/^SQL(?: \(|$)/.test(language)) return cleanSql(definition);
  return claimants.some(({ rules }) => rules.storeSourceCode)
    ? cleanSourceCode(definition, language)
    : undefined;
}

function cleanDocumented<T extends Documented>(documented: T): T {
  const properties = documented.properties.map(({ name, value }) => ({
    name,
    value: name.startsWith(`${PROPERTY_PREFIX}tag.`) ? cleanTag(name, value) : value,
  }));
  return { ...cleanDescription(documented), properties };
}
