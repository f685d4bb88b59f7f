/**
 * Brings stored records up to today's rules as they are read. Format version 1 masked SQL by pattern, kept source
 * code unasked, and bounded no text. A statement keeps its hash, because times and facts refer to it by that.
 */
import type { Migrate } from '../clients/kafka/typed-topic.js';
import type { Notes } from '../model/notes.js';
import { withoutSourceCode } from '../model/source-code.js';
import type { Attributes, Content } from '../model/statement.js';
import type {
  Documented,
  EntityChange,
  FlowsChange,
  WantedEntity,
} from '../sinks/blindata/tenant/changes.js';
import { PROPERTY_PREFIX } from '../sinks/blindata/tenant/stamps.js';
import { cleanTag } from '../sources/openlineage/events/attributes.js';
import { cleanRepositorySql, cleanSourceCode, cleanSql, cleanText } from '../model/texts.js';
import type { Definition } from './definition.js';
import type { CatalogRecord, FactsRecord, ResultRecord } from './records.js';

/** By the name of the topic. */
interface Migrations {
  facts: Migrate<FactsRecord>;
  catalog: Migrate<CatalogRecord>;
  results: Migrate<ResultRecord>;
  changes: Migrate<EntityChange>;
  flows: Migrate<FlowsChange>;
}

type Routine = NonNullable<WantedEntity['routine']>;

export function migrationsFor(definitions: readonly Definition[]): Migrations {
  const askers = new Set(definitions.filter(({ rules }) => rules.storeSourceCode).map(({ name }) => name));
  /** Source code goes from a record of any version, since its definition may have stopped asking for it. */
  const migrate = (statements: { content?: Content }[], version: number): void => {
    for (const one of statements) {
      if (!one.content) continue;
      if (!askers.has(one.content.definition)) one.content = withoutSourceCode(one.content);
      if (version === 1) one.content = cleanContent(one.content);
    }
  };
  return {
    facts: (record, version) => {
      for (const { statements } of record.facts) migrate(statements, version);
      return record;
    },
    catalog: (record, version) => {
      migrate(record.subject?.statements ?? [], version);
      return record;
    },
    results: (record, version) =>
      version === 1 ? { ...record, check: cleanDescription(record.check) } : record,
    changes: (record, version) => {
      if (version > 1 || !record.entity) return record;
      const claimants = definitions.filter(({ name }) => record.definitions.includes(name));
      return { ...record, entity: cleanEntity(record.entity, claimants) };
    },
    flows: (record, version) => {
      const statement = record.action?.statement;
      if (version === 1 && statement?.text) statement.text = cleanRepositorySql(statement.text);
      return record;
    },
  };
}

function cleanContent(content: Content): Content {
  if (content.kind === 'description') return { ...content, attributes: cleanAttributes(content.attributes) };
  return 'check' in content ? { ...content, check: cleanDescription(content.check) } : content;
}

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
  if (claimants.some(({ dataform }) => dataform)) return cleanRepositorySql(definition);
  const language = properties.find(({ name }) => name === `${PROPERTY_PREFIX}language`)?.value ?? '';
  if (/^SQL(?: \(|$)/.test(language)) return cleanSql(definition);
  return claimants.some(({ rules }) => rules.storeSourceCode)
    ? cleanSourceCode(definition, language)
    : undefined;
}

/** Only a crawl states `fromAction`. */
function cleanAttributes(attributes: Attributes): Attributes {
  const { tags, columns, sql, sourceCode, queryText, fromAction, fromDeclaration, fromBigQuery } = attributes;
  return {
    ...cleanDescription(attributes),
    tags: tags && tags.map((tag) => ({ ...tag, value: cleanTag(tag.key, tag.value) })),
    columns: columns && columns.map(cleanDescription),
    sql: sql && { ...sql, text: fromAction ? cleanRepositorySql(sql.text) : cleanSql(sql.text) },
    sourceCode: sourceCode && { ...sourceCode, text: cleanSourceCode(sourceCode.text, sourceCode.language) },
    queryText: queryText && cleanRepositorySql(queryText),
    fromAction: fromAction && cleanNotes(fromAction),
    fromDeclaration: fromDeclaration && cleanNotes(fromDeclaration),
    fromBigQuery: fromBigQuery && cleanNotes(fromBigQuery),
  };
}

function cleanNotes(notes: Notes): Notes {
  return {
    ...cleanDescription(notes),
    properties: notes.properties.map(([name, value]) => [name, cleanText(value)]),
    columns: notes.columns?.map(cleanDescription),
  };
}

function cleanDocumented<T extends Documented>(documented: T): T {
  const properties = documented.properties.map(({ name, value }) => ({
    name,
    value: name.startsWith(`${PROPERTY_PREFIX}tag.`) ? cleanTag(name, value) : value,
  }));
  return { ...cleanDescription(documented), properties };
}

function cleanDescription<T extends { description?: string | null }>(described: T): T {
  return described.description ? { ...described, description: cleanText(described.description) } : described;
}
