import { z } from 'zod';
import { boundedLineage, boundedUsage, patternOf, withinBounds } from './bounds.js';
import { compareText, distinct, getOrAdd, greatest, groupBy, sortBy } from './collections.js';
import { slotsOf } from './describe.js';
import { Ref } from './ref.js';
import { resultsByRun } from './results.js';
import { holdsSourceCode } from './source-code.js';
import { lastSeen, lastSeenOf, ofKind, oldestFirst, type Sighting, Statement } from './statement.js';

/** All that is known of one dataset, job or check. A fact has the same shape, and holds only what one event says. */
export const Subject = z.object({ ref: Ref, statements: z.array(Statement) });
export interface Subject {
  ref: Ref;
  statements: Statement[];
}

/** A statement remembers this many job runs that completed with it, and as many other job runs. */
export const RUNS_REMEMBERED = 16;

/** The newest descriptions are kept even if overridden, so that alternating producers add only sightings. */
export const DESCRIPTIONS_REMEMBERED = 8;

/** The most links, drops or targets that a subject keeps. It is far above what a real job or table has. */
const RELATIONS_REMEMBERED = 5000;

/**
 * The join, which combines statements. It is commutative, associative and idempotent, so the order and repetition of
 * events do not matter.
 *
 * It takes the union, keeps the latest times, and then forgets what newer statements have replaced. Forgetting
 * preserves those laws, because no later fact can make the newer statements older.
 */
export function join(ref: Ref, statements: readonly Statement[]): Subject {
  const united = unite(statements, RUNS_REMEMBERED);
  const kept = [...groupBy(united, ({ content }) => content.definition).values()].flatMap(forgetOutranked);
  return { ref, statements: sortBy(kept, ({ hash }) => hash) };
}

/** One copy of each statement, with the latest sighting of each of its latest runs. */
export function unite(statements: readonly Statement[], runs = Infinity): Statement[] {
  return Array.from(groupBy(statements, ({ hash }) => hash).values(), (copies) => ({
    ...(copies.find(({ content }) => holdsSourceCode(content)) ?? copies[0]),
    seen: joinSightings(
      copies.flatMap(({ seen }) => seen),
      runs,
    ),
  }));
}

export function definitionsOf({ statements }: Subject): string[] {
  return distinct(statements.map(({ content }) => content.definition));
}

export function saidBy({ statements }: Subject, definitions: readonly string[]): Statement[] {
  return statements.filter(({ content }) => definitions.includes(content.definition));
}

/** Keeps the newest sighting of each of the latest runs: first of the completed runs, then of the others. */
export function joinSightings(sightings: Sighting[], runs = RUNS_REMEMBERED): Sighting[] {
  if (sightings.length < 2) return sightings;
  const completed = new Map<string | undefined, Sighting>();
  const others = new Map<string | undefined, Sighting>();
  for (const sighting of sightings.toSorted((a, b) => b.at - a.at || compareText(a.run ?? '', b.run ?? ''))) {
    const byRun = sighting.completed ? completed : others;
    if (byRun.size < runs && !byRun.has(sighting.run)) byRun.set(sighting.run, sighting);
  }
  return [...completed.values(), ...others.values()];
}

/**
 * Takes the statements of one definition. A reader may see only that definition, so no statement is forgotten because
 * of another definition's.
 */
function forgetOutranked(statements: Statement[]): Statement[] {
  const removedAt = lastSeenOf(statements, 'removed');
  const sinceRemoval = seenOnly(statements, ({ at }) => at > removedAt);
  return [
    ...statements.filter(({ content }) => ['removed', 'retired', 'succession'].includes(content.kind)),
    ...(['link', 'drop', 'target'] as const).flatMap((kind) =>
      oldestFirst(ofKind(statements, kind)).slice(-RELATIONS_REMEMBERED),
    ),
    ...boundedUsage(ofKind(statements, 'usage')),
    ...descriptionsThatCount(sinceRemoval),
    ...boundedLineage(ofKind(lineageSinceDeclaration(sinceRemoval), 'lineage')),
    ...oldestFirst(ofKind(statements, 'rebuilt')).slice(-1),
    ...oldestFirst(ofKind(statements, 'check')).slice(-1),
    ...latestResults(statements),
  ];
}

function seenOnly(statements: Statement[], counts: (sighting: Sighting) => boolean): Statement[] {
  return statements
    .map((one) => ({ ...one, seen: one.seen.filter(counts) }))
    .filter(({ seen }) => seen.length > 0);
}

function latestResults(statements: Statement[]): Statement[] {
  const latest = new Set(
    resultsByRun(statements)
      .slice(0, RUNS_REMEMBERED)
      .map(([{ sighting }]) => sighting),
  );
  return seenOnly(ofKind(statements, 'result'), (sighting) => latest.has(sighting));
}

function descriptionsThatCount(statements: Statement[]): Statement[] {
  const descriptions = ofKind(statements, 'description');
  if (descriptions.length <= DESCRIPTIONS_REMEMBERED) return descriptions;
  const newestFirst = oldestFirst(descriptions).reverse();
  const winners = new Map<string, Map<string, Statement>>();
  for (const one of newestFirst) {
    for (const [kind, name = ''] of slotsOf(one.content)) {
      const ofSlotKind = getOrAdd(winners, kind, () => new Map<string, Statement>());
      if (!ofSlotKind.has(name)) ofSlotKind.set(name, one);
    }
  }
  const needed = [...winners].flatMap(([kind, slots]) =>
    // A signature's slot is named by hashes, which have no pattern, so all signatures count as alike.
    withinBounds([...slots], ([name]) => (kind === 'signature' ? '' : patternOf(name))).map(([, one]) => one),
  );
  return [...new Set([...newestFirst.slice(0, DESCRIPTIONS_REMEMBERED), ...needed])];
}

function lineageSinceDeclaration(statements: Statement[]): Statement[] {
  const lineage = ofKind(statements, 'lineage');
  const declaredAt = greatest(lineage.filter(({ content }) => content.declared).map(lastSeen));
  return seenOnly(lineage, ({ at }) => at >= declaredAt);
}
