/** Which descriptions of a subject, and which of their sightings, the join keeps. */
import { MOST_OF_A_KIND, patternOf, withinBounds } from './bounds.js';
import { compareText, getOrAdd, groupBy } from './collections.js';
import { slotsOf } from './describe.js';
import { refKey } from './ref.js';
import { isInterim, latestOf, newestFirst, RUNS_REMEMBERED_PER_JOB, seriesOf } from './sightings.js';
import { type ContentOf, oldestFirst, type Sighting, type Statement } from './statement.js';

type Description = Statement<ContentOf<'description'>>;

/** The newest descriptions are kept even if overridden, so that alternating producers add only sightings. */
export const DESCRIPTIONS_REMEMBERED = 8;

/**
 * Keeps what can still decide an attribute or a column. `isCut` says that a removal has taken older ones away. From
 * then on, as from the first bound that is reached, a sighting is kept only for a reason. Otherwise the state would
 * depend on whether the sighting arrived before the others were forgotten.
 */
export function descriptionsThatCount(descriptions: Description[], isCut: boolean): Description[] {
  const jobsSince = jobBoundOf(descriptions);
  if (descriptions.length < DESCRIPTIONS_REMEMBERED && !isCut && jobsSince === -Infinity) return descriptions;

  const latest = oldestFirst(descriptions.map((one) => ({ ...one, seen: latestOf(one.seen) }))).reverse();
  const kept = new Set([
    ...[...latest.slice(0, DESCRIPTIONS_REMEMBERED), ...slotWinners(latest)].map(({ seen }) => seen[0]),
    ...latestOfEachJob(latest).filter(({ at }) => at >= jobsSince),
  ]);
  return latest
    .map((one) => ({ ...one, seen: one.seen.filter((sighting) => kept.has(sighting)) }))
    .filter(({ seen }) => seen.length > 0);
}

/** What was said of another name has slots of its own, because it may not count for the subject. */
function slotWinners(latest: readonly Description[]): Description[] {
  const winners = new Map<string, Map<string, Description>>();
  for (const one of latest) {
    const via = one.content.via ? refKey(one.content.via) : '';
    for (const [kind, name = ''] of slotsOf(one.content)) {
      const ofSlotKind = getOrAdd(winners, kind, () => new Map<string, Description>());
      if (!ofSlotKind.has(via + name)) ofSlotKind.set(via + name, one);
    }
  }
  return [...winners].flatMap(([kind, slots]) =>
    // A signature's slot is named by hashes, which have no pattern, so all signatures count as alike.
    withinBounds([...slots], ([name]) => (kind === 'signature' ? '' : patternOf(name))).map(([, one]) => one),
  );
}

/** Each job's latest sightings of each sort that the rules for columns tell apart. */
function latestOfEachJob(descriptions: readonly Description[]): Sighting[] {
  const sightings = descriptions
    .flatMap(({ hash, content, seen }) =>
      seen.flatMap((sighting) => (sighting.job ? { hash, content, sighting } : [])),
    )
    .sort((a, b) => newestFirst(a.sighting, b.sighting) || compareText(a.hash, b.hash));
  const sorts = groupBy(sightings, ({ content: { attributes, written, replaces }, sighting: { job } }) =>
    [job, Boolean(attributes.columns), attributes.columnsArePartial, written, replaces].join(),
  );
  return [...sorts.values()].flatMap((sort) => {
    const seen = sort.map(({ sighting }) => sighting);
    const completion = seen.findIndex(({ completed }) => completed);
    const counting = seen.filter((one, index) => !(isInterim(one) && completion >= 0 && index > completion));
    return [...groupBy(counting, seriesOf).values()].flatMap((series) =>
      series.slice(0, RUNS_REMEMBERED_PER_JOB),
    );
  });
}

/** If too many jobs have named the subject, when the last that is within the bound did so. Else minus infinity. */
function jobBoundOf(descriptions: readonly Description[]): number {
  const seen = descriptions.flatMap((one) => one.seen).filter(({ job }) => job);
  if (seen.length < MOST_OF_A_KIND) return -Infinity;
  const byJob = groupBy(seen.sort(newestFirst), ({ job }) => job);
  return [...byJob.values()][MOST_OF_A_KIND - 1]?.[0].at ?? -Infinity;
}
