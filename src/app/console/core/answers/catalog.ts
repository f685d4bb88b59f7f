import type { Knowledge } from '../knowledge.js';
import { PAGE_SIZE, type Some, startIn } from '../paging.js';
import { queryIn } from '../question.js';
import { type Result, search } from '../search.js';

export function catalog({ graph }: Knowledge, asked: URLSearchParams): Some<Result> {
  return search(graph, queryIn(asked), startIn(asked), PAGE_SIZE);
}
