/** The topics and stages of the Blindata sink. Its connections share the topics, and each has its own groups. */
import type { Definition } from '../../../engine/definition.js';
import { cleanDescription } from '../../../engine/migration.js';
import type { StageDeclaration, TopicDeclaration } from '../../../engine/plugin.js';
import type { StageInput } from '../../../engine/progress.js';
import { keptFor } from '../../../engine/topics.js';
import { cleanRepositorySql, cleanSourceCode, cleanSql, cleanTag } from '../../../model/texts.js';
import { type Documented, EntityChange, FlowsChange, type WantedEntity } from './changes.js';
import { PROPERTY_PREFIX } from './stamps.js';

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
