import type { Named } from '../../../../model/graph/summary.js';
import type { Knowledge } from '../knowledge.js';
import { PAGE_SIZE, type Some } from '../paging.js';
import { queryIn } from '../question.js';
import { search } from '../search.js';

export function catalog({ graph }: Knowledge, asked: URLSearchParams): Some<Named> {
  return search(graph, queryIn(asked), PAGE_SIZE);
}
