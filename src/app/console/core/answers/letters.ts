import type { Knowledge, Letter } from '../knowledge.js';
import { lettersIn } from '../mentions.js';
import { pageOf, type Some } from '../paging.js';
import { queryIn } from '../question.js';
import { matcherOf } from '../search.js';

export function letters({ live }: Knowledge, asked: URLSearchParams): Some<Letter> & { hasOlder: boolean } {
  return {
    ...pageOf(lettersIn(live, matcherOf(queryIn(asked))), asked),
    hasOlder: live?.hasOlderLetters() ?? false,
  };
}
