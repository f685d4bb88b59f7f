import type { ChangeItem } from '../../../../model/history/answer.js';
import type { Knowledge } from '../knowledge.js';
import { pageOf, type Some } from '../paging.js';
import { nodeIn, queryIn } from '../question.js';
import { matcherOf } from '../search.js';

/** A page of a table's changes, newest first. */
export async function history(
  known: Knowledge,
  asked: URLSearchParams,
): Promise<Some<ChangeItem> & { limits: string[] }> {
  const { changes, limits } = await known.history(nodeIn(known, asked).id);
  const matches = matcherOf(queryIn(asked));
  const found = changes.filter(({ change, summary, job }) => matches(change, summary, job?.name ?? ''));
  return { ...pageOf(found, asked), limits };
}
