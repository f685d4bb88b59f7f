/** Whether a subject, or a column of it, still exists according to one definition's statements. */
import { distinct, greatest } from './collections.js';
import { tablesByPath } from './links.js';
import { type Ref, refKey } from './ref.js';
import { type ActionPart, lastSeen, lastSeenOf, ofKind, type Statement } from './statement.js';
import { saidBy, type Subject } from './subject.js';
import type { EventTime } from './time.js';

export interface Standing {
  seenAt: EventTime;
  /** Set if nothing has named the dataset since it was dropped. */
  droppedAt?: EventTime;
}

/** When the subject was last seen or dropped. Undefined if it was never described, or has been removed since. */
export function standingOf(subject: Subject, definition: string): Standing | undefined {
  const statements = saidBy(subject, [definition]);
  const tables = tablesByPath(subject);
  // A statement about a storage path counts only for the table that the path holds now.
  const counts = ({ content: { via } }: { content: { via?: Ref } }): boolean => {
    const table = via && tables.get(refKey(via));
    return !via || (table !== undefined && refKey(table) === refKey(subject.ref));
  };
  const seenAt = greatest(ofKind(statements, 'description').filter(counts).map(lastSeen));
  if (seenAt === -Infinity) return undefined;
  const drops = ofKind(statements, 'drop')
    .filter(counts)
    .filter((drop) => (drop.content.isLastWord ? lastSeen(drop) >= seenAt : lastSeen(drop) > seenAt));
  return drops.length > 0 ? { seenAt, droppedAt: greatest(drops.map(lastSeen)) } : { seenAt };
}

/** Whether the newest description came from an export. Exports send only changes, so it never goes stale. */
export function isFromExport(statements: readonly Statement[]): boolean {
  const seenAt = lastSeenOf(statements, 'description');
  return ofKind(statements, 'description').some((one) => one.content.exported && lastSeen(one) === seenAt);
}

/** The parts of an action that have been retired since it was last seen. */
export function retiredParts(statements: readonly Statement[]): ActionPart[] {
  return ofKind(statements, 'retired')
    .filter((one) => lastSeen(one) >= lastSeenOf(statements, 'description'))
    .map(({ content }) => content.part)
    .sort();
}

export function wasEverRemoved(statements: readonly Statement[]): boolean {
  return ofKind(statements, 'removed').length > 0;
}

/** Whether the definition may have given the subject an entity, now or earlier. */
export function wasEverClaimed(subject: Subject, definition: string): boolean {
  return saidBy(subject, [definition]).some(({ content }) =>
    ['description', 'removed'].includes(content.kind),
  );
}

/**
 * The columns, in lower case, that some schema listed and the newest complete schema does not. A removal makes the
 * subject forget its earlier schemas, so after one, the columns that lineage names are checked too.
 */
export function outdatedColumns(statements: readonly Statement[]): string[] {
  const schemas = ofKind(statements, 'description').filter(({ content }) => content.attributes.columns);
  const used = wasEverRemoved(statements)
    ? ofKind(statements, 'usage').flatMap(({ content }) => content.columns)
    : [];
  const newest = greatest(
    schemas.filter(({ content }) => !content.attributes.columnsArePartial).map(lastSeen),
  );
  if (newest === -Infinity || (schemas.length === 1 && used.length === 0)) return [];
  const namesIn = (some: typeof schemas): string[] =>
    some.flatMap(({ content }) => content.attributes.columns ?? []).map(({ name }) => name.toLowerCase());
  const current = new Set(namesIn(schemas.filter((one) => lastSeen(one) >= newest)));
  return distinct(
    [...namesIn(schemas), ...used.map((name) => name.toLowerCase())].filter((name) => !current.has(name)),
  );
}
