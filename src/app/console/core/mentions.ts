import { standingGaps } from './advice.js';
import type { Finding } from './gap-log.js';
import type { Knowledge, Letter } from './knowledge.js';
import { firstOf, type Some } from './paging.js';
import type { Run } from './run-log.js';

export const MENTIONS = 10;

export type LinkedLetter = Letter & { run?: Run };

export interface Mentions {
  gaps: Some<Finding>;
  letters: Some<LinkedLetter>;
}

/** The pending dead letters whose text passes the test, newest first. */
export function lettersIn({ live }: Knowledge, matches: (text: string) => boolean): Letter[] {
  return (live?.letters.latest() ?? []).filter(({ text }) => matches(text)).map(({ letter }) => letter);
}

export function withRuns({ runs }: Knowledge, { items, total }: Some<Letter>): Some<LinkedLetter> {
  return { items: items.map((letter) => ({ ...letter, run: runs.runOf(letter) })), total };
}

export function mentionsIn(
  known: Knowledge,
  concerns: (gap: Finding) => boolean,
  matches: (text: string) => boolean,
): Mentions {
  return {
    gaps: firstOf(standingGaps(known).filter(concerns), MENTIONS),
    letters: withRuns(known, firstOf(lettersIn(known, matches), MENTIONS)),
  };
}
