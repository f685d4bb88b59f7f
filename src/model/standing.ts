/** Whether a subject, or a column of it, still stands by what one definition has said. */
import { distinct, greatest } from './collections.js';
import { lastSeen, lastSeenOf, ofKind, type Statement } from './statement.js';
import type { EventTime } from './time.js';

export interface Standing {
  seenAt: EventTime;
  /** Set if nothing has named the dataset since it was dropped. */
  droppedAt?: EventTime;
}

/** Nothing if the subject was never described, or has been removed since. */
export function standingOf(statements: readonly Statement[]): Standing | undefined {
  const [seenAt, droppedAt] = [lastSeenOf(statements, 'description'), lastSeenOf(statements, 'drop')];
  if (seenAt === -Infinity) return undefined;
  return droppedAt > seenAt ? { seenAt, droppedAt } : { seenAt };
}

export function wasEverRemoved(statements: readonly Statement[]): boolean {
  return ofKind(statements, 'removed').length > 0;
}

/** In lower case: the columns that some schema listed, and a newer, whole one does not. */
export function outdatedColumns(statements: readonly Statement[]): string[] {
  const schemas = ofKind(statements, 'description').filter(({ content }) => content.attributes.columns);
  if (schemas.length < 2) return [];
  const newest = greatest(
    schemas.filter(({ content }) => !content.attributes.columnsArePartial).map(lastSeen),
  );
  const namesIn = (some: typeof schemas): string[] =>
    some.flatMap(({ content }) => content.attributes.columns ?? []).map(({ name }) => name.toLowerCase());
  const current = new Set(namesIn(schemas.filter((one) => lastSeen(one) >= newest)));
  return distinct(namesIn(schemas).filter((name) => !current.has(name)));
}
