/** The whole list of what is upstream or downstream, as the page asks for it. */
import { type Answer, Describer } from '../../../../model/graph/answer.js';
import { farEnd, linksOf, statementOf } from '../../../../model/graph/graph.js';
import type { Direction, Statement } from '../../../../model/graph/summary.js';
import { type Reached, walk, walkTables } from '../../../../model/graph/walk.js';
import type { Knowledge } from '../knowledge.js';
import { PAGE_SIZE } from '../paging.js';
import { nodeIn, queryIn } from '../question.js';
import { matcherOf } from '../search.js';
import { MOST_ITEMS_A_PAGE, type Paging, WalkPages } from '../walk-pages.js';

export interface LineageList extends Answer, Paging {
  /** Who stated the edges to those items that are direct neighbours, by the item's id. */
  statedBy: Record<string, Statement[]>;
}

export function impact(known: Knowledge, asked: URLSearchParams): Promise<LineageList> {
  return lineageList(known, 'down', asked);
}

export function trace(known: Knowledge, asked: URLSearchParams): Promise<LineageList> {
  return lineageList(known, 'up', asked);
}

/**
 * It takes `id`, `column`, `q`, `from`, `unknownFrom` and `limit`. A table's list has columns only with `columns=true`.
 * With `fresh`, a later page does not continue an earlier search, so that an open list follows the pipeline.
 */
async function lineageList(
  known: Knowledge,
  direction: Direction,
  asked: URLSearchParams,
): Promise<LineageList> {
  const { graph } = known;
  const node = nodeIn(known, asked);
  const numberIn = (name: string): number => Math.max(0, Math.floor(Number(asked.get(name))) || 0);
  const range = {
    from: numberIn('from'),
    unknownFrom: numberIn('unknownFrom'),
    limit: Math.min(numberIn('limit') || PAGE_SIZE, MOST_ITEMS_A_PAGE),
  };
  const start = { node, column: asked.get('column') ?? undefined };
  const hasColumns = start.column !== undefined || asked.get('columns') === 'true';
  const query = queryIn(asked);
  const matches = matcherOf(query);

  const key = JSON.stringify([direction, node.id, start.column, hasColumns, query]);
  const search = (): WalkPages<Reached> =>
    new WalkPages<Reached>(
      hasColumns ? walk(graph, start, direction) : walkTables(graph, node, direction),
      ({ node: { name, namespace }, column = '' }) => matches(`${name}.${column}`, namespace),
    );
  const pages = asked.has('fresh') ? search() : known.searches.get(key, range, search);
  const { found, ...paging } = await pages.page(range);
  const answer = await new Describer(await known.answerContext()).lineage([start], found);
  const listed = new Set(answer.items.map(({ id }) => id));
  const statedBy: LineageList['statedBy'] = {};
  for (const link of start.column === undefined ? linksOf(node, direction) : []) {
    const { id } = farEnd(link, direction);
    if (listed.has(id)) (statedBy[id] ??= []).push(statementOf(link));
  }
  return { ...answer, ...paging, statedBy };
}
