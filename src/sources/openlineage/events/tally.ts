import { type Gap, gap, type GapCode } from '../../../model/gaps.js';

/**
 * A small event can state a great deal: every input feeds every output, and a nested column repeats the names of
 * its parents. These limits keep what one event states within the memory of the stages after normalize.
 */
export const STATED_LIMITS = {
  'jobs, datasets and checks': 20_000,
  'entries in its lists': 250_000,
  edges: 120_000,
  'characters in the names of its columns and edges': 20_000_000,
};

const MOST_GAPS = 50;

export class EventTooLarge extends Error {}

/** Counts what one event states while it is read, and collects its first gaps. */
export class Tally {
  readonly gaps: Gap[] = [];
  private readonly left = { ...STATED_LIMITS };

  /** To be called before the work is done. Throws `EventTooLarge` once a limit is passed. */
  count(what: keyof typeof STATED_LIMITS, amount: number): void {
    this.left[what] -= amount;
    if (this.left[what] < 0)
      throw new EventTooLarge(`The event has more than ${STATED_LIMITS[what]} ${what}`);
  }

  report(code: GapCode, subject: string, message: string): void {
    if (this.gaps.length < MOST_GAPS) this.gaps.push(gap(code, subject, message));
  }
}
