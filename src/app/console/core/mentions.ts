import type { Knowledge, Letter } from './knowledge.js';
import { firstOf, type Some } from './paging.js';
import type { Finding } from './run-log.js';

export const MENTIONS = 10;

export interface Mentions {
  gaps: Some<Finding>;
  letters: Some<Letter>;
}

export function lettersIn(live: Knowledge['live'], matches: (text: string) => boolean): Letter[] {
  return (live?.letters() ?? []).filter(({ text }) => matches(text)).map(({ letter }) => letter);
}

export function mentionsIn(
  { runs, live }: Knowledge,
  concerns: (gap: Finding) => boolean,
  matches: (text: string) => boolean,
): Mentions {
  return {
    gaps: firstOf(runs.findings().filter(concerns), MENTIONS),
    letters: firstOf(lettersIn(live, matches), MENTIONS),
  };
}
