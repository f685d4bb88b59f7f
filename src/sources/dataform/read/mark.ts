import { distinct } from '../../../model/collections.js';
import type { EventTime } from '../../../model/time.js';
import type { ImportMark } from '../analysis/reading.js';
import type { Run, Runs } from './history.js';

/** A run may show in the listing later than one that began after it. */
const LISTING_DELAY: EventTime = 3_600_000_000;

/** Whether the listing's cap may hide runs that the mark does not cover. */
export function hidesNewRuns({ items, isCapped, cameInOrder }: Runs, mark: ImportMark): boolean {
  return isCapped && !(cameInOrder && (items.at(-1)?.start ?? Infinity) <= mark.since);
}

interface Progress {
  imported: readonly Run[];
  /** Still running, beyond this crawl's share, or unreadable: a later crawl must come back to them. */
  owed: readonly Run[];
  startedAt: EventTime;
  maxDone: number;
}

/** Moves `since` by the times of the runs that were seen, so that our own clock cannot carry it past one. */
export function advance(
  mark: ImportMark,
  runs: Runs,
  { imported, owed, startedAt, maxDone }: Progress,
): ImportMark {
  const done = new Set([...mark.done, ...imported.map(({ name }) => name)]);
  const [newest, oldest] = [runs.items[0], runs.items.at(-1)];
  const mayLackAny = runs.unreachable.length > 0 || (runs.isCapped && !runs.cameInOrder);
  if (!newest || !oldest || mayLackAny) return { since: mark.since, done: distinct(done).slice(-maxDone) };

  const settled = Math.min(newest.start, startedAt) - LISTING_DELAY;
  // What lies behind the cap only recedes further, so waiting for it would hold the mark for ever.
  const reached = runs.isCapped ? Math.max(settled, oldest.start) : settled;
  const since = Math.max(
    mark.since,
    owed.reduce((earliest, { start }) => Math.min(earliest, start), reached),
  );
  const kept = runs.items.filter(({ name, start }) => start >= since && done.has(name));
  return { since, done: distinct(kept.map(({ name }) => name)) };
}
