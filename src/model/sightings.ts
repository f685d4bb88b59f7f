/**
 * What a statement remembers of the times at which it was seen: its latest job runs, its first, and the days of those
 * in between. Each is a function of the set of sightings, so the order of their arrival does not matter.
 */
import { compareText, getOrAdd, greatest, groupBy } from './collections.js';
import type { Sighting } from './statement.js';
import { DAY, type EventTime } from './time.js';

/** A statement remembers this many job runs that completed with it, and as many other job runs. */
export const RUNS_REMEMBERED = 16;
/** The same for each job, where sightings name their job. A table can have a thousand readers. */
export const RUNS_REMEMBERED_PER_JOB = 3;
/** Enough to see the gap between the runs of a yearly job. */
const DAYS_REMEMBERED = 400;

/** A UTC day, counted from 1970. */
export type Day = number;

export function dayOf(at: EventTime): Day {
  return Math.floor(at / DAY);
}

/** Newest first. */
export function joinSightings(sightings: Sighting[], runs?: number): Sighting[] {
  if (sightings.length < 2) return sightings;
  const { latest, firsts, forgotten } = sortOut(sightings, runs);
  const days = [...forgottenDays(sightings), ...forgotten.map(({ at }) => dayOf(at))];
  return withDays([...latest, ...firsts], days);
}

/** The sightings of the latest runs alone. */
export function latestOf(seen: readonly Sighting[]): Sighting[] {
  return withDays(sortOut(seen).latest, []);
}

/**
 * Forgets the sightings up to a time, apart from those that `spares` lets through. The first sighting goes in any case,
 * because the first after that time may have been forgotten already.
 */
export function seenAfter(
  seen: readonly Sighting[],
  time: EventTime,
  spares: (sighting: Sighting) => boolean = () => false,
): Sighting[] {
  const { latest, firsts } = sortOut(seen);
  const days = [...forgottenDays(seen), ...firsts.map(({ at }) => dayOf(at))];
  return withDays(
    latest.filter((sighting) => sighting.at > time || spares(sighting)),
    days.filter((day) => day > dayOf(time)),
  );
}

/** When the sightings that have been forgotten may have been made. Nothing if all runs are remembered. */
export function forgottenSpan(seen: readonly Sighting[]): { from: EventTime; until: EventTime } | undefined {
  if (seen.length < RUNS_REMEMBERED) return undefined;
  const full = [...groupBy(sortOut(seen).latest, seriesOf).values()].flatMap(
    (series) => series[RUNS_REMEMBERED - 1] ?? [],
  );
  if (full.length === 0) return undefined;
  const first = Math.min(...seen.map(({ at }) => at));
  const until = greatest(full.map(({ at }) => at));
  return { from: first < until ? first : -Infinity, until };
}

/** For each job that has more completed runs than are remembered, or may have, the oldest of its latest. */
export function oldestOfFullSeries(seen: readonly Sighting[]): Sighting[] {
  const completed = sortOut(seen.filter(({ completed, job }) => completed && job)).latest;
  return [...groupBy(completed, seriesOf).values()].flatMap(
    (series) => series[RUNS_REMEMBERED_PER_JOB - 1] ?? [],
  );
}

export function daysOf(seen: readonly Sighting[]): Day[] {
  return [...forgottenDays(seen), ...seen.map(({ at }) => dayOf(at))];
}

/** The most days between one day and the next, which is 0 for a single day. */
export function longestGap(days: readonly Day[]): number {
  const oldest = greatest(days) - DAYS_REMEMBERED;
  const sorted = days.map((day) => Math.max(day, oldest)).sort((a, b) => a - b);
  return greatest([0, ...sorted.map((day, index) => day - (sorted[index - 1] ?? day))]);
}

/** A series is the sightings of one job in one state. Each has its own memory. */
export function seriesOf(sighting: Sighting): string {
  const { job = '', completed, started } = sighting;
  return (completed ? 'c' : started ? 's' : !job || isInterim(sighting) ? 'i' : 'o') + job;
}

export function newestFirst(a: Sighting, b: Sighting): number {
  return (
    b.at - a.at ||
    compareText(a.run ?? '', b.run ?? '') ||
    compareText(seriesOf(a), seriesOf(b)) ||
    compareText(b.parent ?? '', a.parent ?? '') ||
    (b.rows ?? -1) - (a.rows ?? -1)
  );
}

interface Series {
  runs: Set<string | undefined>;
  /** The oldest of the latest runs, and the oldest sighting of all if that is another. */
  last?: Sighting;
  first?: Sighting;
}

function sortOut(
  sightings: readonly Sighting[],
  runs?: number,
): Record<'latest' | 'firsts' | 'forgotten', Sighting[]> {
  const latest: Sighting[] = [];
  const forgotten: Sighting[] = [];
  const all = new Map<string, Series>();
  const completing = new Set<string>();
  for (const sighting of sightings.toSorted(newestFirst)) {
    const { at, run, job, completed } = sighting;
    const series = getOrAdd(all, seriesOf(sighting), (): Series => ({ runs: new Set() }));
    const limit = runs ?? (job ? RUNS_REMEMBERED_PER_JOB : RUNS_REMEMBERED);
    if (job && completed) completing.add(job);
    // That a job said this on the way adds nothing once it has said it on completing.
    const isOvertaken = job !== undefined && isInterim(sighting) && completing.has(job);
    if (!isOvertaken && series.runs.size < limit && !series.runs.has(run)) {
      series.runs.add(run);
      latest.push(sighting);
      series.last = sighting;
      series.first = undefined;
    } else if (run !== undefined) {
      forgotten.push(sighting);
      const before = series.first ?? series.last;
      if (before?.at !== at || before.run !== run) series.first = sighting;
    }
  }
  const firsts = [...all.values()]
    .flatMap(({ first }) => first ?? [])
    .filter((first) => !(first.job && isInterim(first) && completing.has(first.job)));
  return { latest, forgotten, firsts };
}

/** Whether the sighting tells no more than that its run was under way. */
export function isInterim({ run, completed, started, rows }: Sighting): boolean {
  return run !== undefined && !completed && !started && rows === undefined;
}

export function forgottenDays(seen: readonly Sighting[]): Day[] {
  const days: Day[] = [];
  for (const { at, days: hex } of seen) {
    const bits = hex ? BigInt(`0x${hex}`).toString(2) : '';
    for (let index = 0; index < bits.length; index += 1)
      if (bits[index] === '1') days.push(dayOf(at) - (bits.length - 1 - index));
  }
  return days;
}

/** Sorts the sightings, and notes on the newest the days that none of their runs has. */
export function withDays(seen: Sighting[], days: readonly Day[]): Sighting[] {
  const sorted = seen.sort(newestFirst).map((one) => (one.days ? withoutDays(one) : one));
  const [newest] = sorted;
  if (!newest || days.length === 0) return sorted;
  const unknown = new Set(days);
  for (const { at, run } of sorted) if (run !== undefined) unknown.delete(dayOf(at));
  let bits = 0n;
  for (const day of unknown) {
    const age = dayOf(newest.at) - day;
    if (age >= 0 && age <= DAYS_REMEMBERED) bits |= 1n << BigInt(age);
  }
  return bits ? sorted.with(0, { ...newest, days: bits.toString(16) }) : sorted;
}

function withoutDays(sighting: Sighting): Sighting {
  const copy = { ...sighting };
  delete copy.days;
  return copy;
}
