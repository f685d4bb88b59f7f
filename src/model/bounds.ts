/**
 * Bounds on what a subject remembers, for producers whose names change in every run.
 *
 * Each bound keeps the first N items of a fixed order, and a later fact can move an item only towards the front. So
 * dropping the rest loses nothing that could count again, and the join gives the same result in any order of facts.
 */
import { compareText, distinct, greatest, groupBy, sortBy } from './collections.js';
import { refKey } from './ref.js';
import { seenAfter } from './sightings.js';
import { type ContentOf, lastSeen, oldestFirst, type Sighting, type Statement } from './statement.js';

/** The most items that are kept among those whose names differ only in numbers, dates or ids. */
export const MOST_ALIKE = 100;
/** The most items that are kept of one kind, whatever their names. */
export const MOST_OF_A_KIND = 1000;

type Lineage = Statement<ContentOf<'lineage'>>;
type Usage = Statement<ContentOf<'usage'>>;

/** Replaces each word that has a digit or could be hexadecimal with `#`. Names with the same pattern are alike. */
export function patternOf(name: string): string {
  return name.replace(/[a-z\d]+/gi, (word) => (/\d|^[a-f]+$/i.test(word) ? '#' : word));
}

/** The leading items that are within both bounds. */
export function withinBounds<T>(items: readonly T[], patternOfItem: (item: T) => string): readonly T[] {
  if (items.length <= MOST_ALIKE) return items;
  const kept = new Set(
    [...groupBy(items, patternOfItem).values()].flatMap((alike) => alike.slice(0, MOST_ALIKE)),
  );
  return items.filter((item) => kept.has(item)).slice(0, MOST_OF_A_KIND);
}

/**
 * Keeps the newest lineage statements, and every declaration.
 *
 * A kept statement also loses its sightings that are older than the oldest statement within the bound. In another order
 * of arrival, the statement would have been dropped with those sightings and then seen again, and both orders must end
 * in the same state.
 */
export function boundedLineage(lineage: readonly Lineage[]): readonly Lineage[] {
  if (lineage.length < MOST_ALIKE) return lineage;
  const { kept, lastOf } = rank(lineage);
  const bounded = kept.map((one) => {
    const bounds = lastOf(one);
    if (bounds.length === 0) return one;
    const isWithin = ({ at }: Sighting): boolean =>
      bounds.every((last) => (at - lastSeen(last) || compareText(one.hash, last.hash)) >= 0);
    return { ...one, seen: seenAfter(one.seen, greatest(bounds.map(lastSeen)), isWithin) };
  });
  return [...lineage.filter(({ content }) => content.declared), ...bounded];
}

/** Whether a bound has been reached, so that each new lineage statement pushes an old one out. */
export function isLineageFull(lineage: readonly Lineage[]): boolean {
  if (lineage.length < MOST_ALIKE) return false;
  const { kept, lastOf } = rank(lineage);
  return kept.some((one) => lastOf(one).length > 0);
}

/**
 * `kept` is the lineage within the bounds. For each full bound that applies to a statement, `lastOf` gives the oldest
 * statement within it.
 */
function rank(lineage: readonly Lineage[]): {
  kept: readonly Lineage[];
  lastOf: (one: Lineage) => Lineage[];
} {
  const newestFirst = oldestFirst(lineage.filter(({ content }) => !content.declared)).reverse();
  const patterns = new Map(newestFirst.map((one) => [one, patternOfLineage(one)]));
  const patternOfOne = (one: Lineage): string => patterns.get(one) ?? '';
  const kept = withinBounds(newestFirst, patternOfOne);
  const alike = groupBy(kept, patternOfOne);
  return {
    kept,
    lastOf: (one) =>
      [alike.get(patternOfOne(one))?.[MOST_ALIKE - 1], kept[MOST_OF_A_KIND - 1]].flatMap(
        (last) => last ?? [],
      ),
  };
}

function patternOfLineage({ content: { inputs, outputs } }: Lineage): string {
  return JSON.stringify(
    [inputs, outputs.map(({ dataset }) => dataset)].map((refs) =>
      distinct(refs.map((ref) => patternOf(refKey(ref)))),
    ),
  );
}

/** Usage may have no time, so a job's newest is taken to be the one with the highest numbers in its column names. */
export function boundedUsage(usage: readonly Usage[]): readonly Usage[] {
  if (usage.length <= MOST_ALIKE) return usage;
  return [...groupBy(usage, ({ content: { by } }) => by && refKey(by)).values()].flatMap((ofJob) =>
    highestWithinBounds(
      sortBy(ofJob, ({ hash }) => hash),
      ({ content }) => JSON.stringify([content.columns, content.via]),
    ),
  );
}

export function highestWithinBounds<T>(items: readonly T[], nameOf: (item: T) => string): readonly T[] {
  if (items.length <= MOST_ALIKE) return items;
  const byNumber = (item: T): string =>
    nameOf(item).replace(/\d+/g, (digits) => digits.padStart(20, '0')) + nameOf(item);
  return withinBounds(sortBy(items, byNumber).reverse(), (item) => patternOf(nameOf(item)));
}
