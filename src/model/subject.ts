import { z } from 'zod';
import { boundedLineage, boundedUsage, MOST_OF_A_KIND } from './bounds.js';
import { distinct, greatest, groupBy, sortBy } from './collections.js';
import { descriptionsThatCount } from './old-descriptions.js';
import { Past } from './past.js';
import { boundedReads } from './reads.js';
import { Ref } from './ref.js';
import { resultsByRun } from './results.js';
import { joinSightings, latestOf, RUNS_REMEMBERED, seenAfter } from './sightings.js';
import { holdsSourceCode } from './source-code.js';
import {
  type ContentOf,
  lastSeen,
  lastSeenOf,
  ofKind,
  oldestFirst,
  type Sighting,
  Statement,
} from './statement.js';

/** All that is known of one dataset, job or check. A fact has the same shape, and holds only what one event says. */
export const Subject = z.object({ ref: Ref, statements: z.array(Statement), past: Past.optional() });
export interface Subject {
  ref: Ref;
  statements: Statement[];
  /** It is no part of the join. Merge keeps it up to date. */
  past?: Past;
}

/** Gives those of the subjects that exist. */
export type GetSubjects = (ids: string[]) => AsyncIterable<Subject> | Iterable<Subject>;

/** The most links, renames, drops or targets that a subject keeps. It is far above what a real job or table has. */
const RELATIONS_REMEMBERED = 5000;

/**
 * The join, which combines statements. It is commutative, associative and idempotent, so the order and repetition of
 * events do not matter.
 *
 * It takes the union, keeps the latest times, and then forgets what newer statements have replaced. Forgetting
 * preserves those laws, because no later fact can make the newer statements older.
 */
export function join(ref: Ref, statements: readonly Statement[]): Subject {
  const united = uniteWith(statements, joinSightings);
  const kept = [...groupBy(united, ({ content }) => content.definition).values()].flatMap(forgetOutranked);
  return { ref, statements: sortBy(kept, ({ hash }) => hash) };
}

/** One copy of each statement, with the latest sighting of each of its runs. */
export function unite(statements: readonly Statement[]): Statement[] {
  return uniteWith(statements, (seen) => joinSightings(seen, Infinity));
}

function uniteWith(
  statements: readonly Statement[],
  joinSeen: (seen: Sighting[]) => Sighting[],
): Statement[] {
  return Array.from(groupBy(statements, ({ hash }) => hash).values(), (copies) => ({
    ...(copies.find(({ content }) => holdsSourceCode(content)) ?? copies[0]),
    seen: joinSeen(copies.flatMap(({ seen }) => seen)),
  }));
}

export function definitionsOf({ statements }: Subject): string[] {
  return distinct(statements.map(({ content }) => content.definition));
}

export function saidBy({ statements }: Subject, definitions: readonly string[]): Statement[] {
  return statements.filter(({ content }) => definitions.includes(content.definition));
}

/**
 * Takes the statements of one definition. A reader may see only that definition, so no statement is forgotten because
 * of another definition's.
 */
function forgetOutranked(statements: Statement[]): Statement[] {
  const removedAt = lastSeenOf(statements, 'removed');
  const isCut = removedAt > -Infinity;
  const sinceRemoval = isCut ? withSeen(statements, (seen) => seenAfter(seen, removedAt)) : statements;
  return [
    ...statements.filter(({ content }) => ['removed', 'retired', 'succession'].includes(content.kind)),
    ...(['link', 'rename', 'drop', 'target'] as const).flatMap((kind) =>
      oldestFirst(ofKind(statements, kind)).slice(-RELATIONS_REMEMBERED),
    ),
    ...(['activity', 'failure'] as const).flatMap((kind) => ofLatestJobs(ofKind(statements, kind))),
    ...boundedUsage(ofKind(statements, 'usage')),
    ...boundedReads(ofKind(statements, 'reads')),
    ...descriptionsThatCount(
      ofKind(sinceRemoval, 'description').filter(({ content }) => !content.via),
      isCut,
    ),
    // A table that is renamed to a removed name brings along what was said of it before that removal.
    ...descriptionsThatCount(
      ofKind(statements, 'description').filter(({ content }) => content.via),
      false,
    ),
    ...boundedLineage(withoutOldDeclarations(ofKind(sinceRemoval, 'lineage'))),
    ...oldestFirst(ofKind(statements, 'rebuilt')).slice(-1),
    ...latestInherited(statements),
    ...oldestFirst(ofKind(statements, 'check')).slice(-1),
    ...latestResults(statements),
  ];
}

function withSeen<S extends Statement>(
  statements: readonly S[],
  change: (seen: Sighting[]) => Sighting[],
): S[] {
  return statements.map((one) => ({ ...one, seen: change(one.seen) })).filter(({ seen }) => seen.length > 0);
}

/** A table hears of the failures of each job that uses it. */
function ofLatestJobs(statements: Statement[]): Statement[] {
  const latest = oldestFirst(statements).slice(-MOST_OF_A_KIND);
  const [oldest] = latest;
  if (!oldest || latest.length < MOST_OF_A_KIND) return latest;
  return withSeen(latest, (seen) => seenAfter(seen, lastSeen(oldest) - 1));
}

function latestInherited(statements: Statement[]): Statement[] {
  const latest = oldestFirst(ofKind(statements, 'inherited')).slice(-1);
  return latest.map((one) => ({ ...one, seen: [{ at: lastSeen(one) }] }));
}

function latestResults(statements: Statement[]): Statement[] {
  const results = withSeen(ofKind(statements, 'result'), latestOf);
  const latest = new Set(
    resultsByRun(results)
      .slice(0, RUNS_REMEMBERED)
      .map(([{ sighting }]) => sighting),
  );
  return withSeen(results, (seen) => seen.filter((sighting) => latest.has(sighting)));
}

/** The lineage of runs before the last declaration does not count, but is kept to tell their datasets how they ended. */
function withoutOldDeclarations(lineage: Statement<ContentOf<'lineage'>>[]): typeof lineage {
  const declaredAt = greatest(lineage.filter(({ content }) => content.declared).map(lastSeen));
  return lineage.filter((one) => !one.content.declared || lastSeen(one) === declaredAt);
}
