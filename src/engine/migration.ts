/**
 * Brings stored records up to today's rules as they are read. Format version 1 masked SQL by pattern, kept source
 * code unasked, and bounded no text. A statement keeps its hash, because times and facts refer to it by that.
 */
import type { Notes } from '../model/notes.js';
import { withoutSourceCode } from '../model/source-code.js';
import type { Attributes, Content } from '../model/statement.js';
import { cleanRepositorySql, cleanSourceCode, cleanSql, cleanTag, cleanText } from '../sql/masking/texts.js';
import type { Definition } from './definition.js';
import type { CatalogRecord, FactsRecord, ResultRecord } from './records.js';

export function migrateFacts(
  record: FactsRecord,
  version: number,
  definitions: readonly Definition[],
): FactsRecord {
  for (const { statements } of record.facts) migrateStatements(statements, version, definitions);
  return record;
}

export function migrateCatalog(
  record: CatalogRecord,
  version: number,
  definitions: readonly Definition[],
): CatalogRecord {
  migrateStatements(record.subject?.statements ?? [], version, definitions);
  return record;
}

export function migrateResult(record: ResultRecord, version: number): ResultRecord {
  return version === 1 ? { ...record, check: cleanDescription(record.check) } : record;
}

/** Source code goes from a record of any version, since its definition may have stopped asking for it. */
function migrateStatements(
  statements: { content?: Content }[],
  version: number,
  definitions: readonly Definition[],
): void {
  for (const one of statements) {
    if (!one.content) continue;
    const { definition } = one.content;
    if (!definitions.some(({ name, rules }) => rules.storeSourceCode && name === definition))
      one.content = withoutSourceCode(one.content);
    if (version === 1) one.content = cleanContent(one.content);
  }
}

function cleanContent(content: Content): Content {
  if (content.kind === 'description') return { ...content, attributes: cleanAttributes(content.attributes) };
  return 'check' in content ? { ...content, check: cleanDescription(content.check) } : content;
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

export function cleanDescription<T extends { description?: string | null }>(described: T): T {
  return described.description ? { ...described, description: cleanText(described.description) } : described;
}
