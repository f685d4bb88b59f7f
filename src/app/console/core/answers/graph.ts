import { type Graph, graphOf } from '../graph.js';
import type { Knowledge } from '../knowledge.js';
import { nodeIn } from '../question.js';
import type { More } from '../surroundings.js';

export function graph(known: Knowledge, asked: URLSearchParams): Graph {
  return graphOf(known.graph, nodeIn(known, asked), {
    more: asked.getAll('more').flatMap(moreIn),
    open: asked.getAll('open'),
    rows: asked.getAll('rows'),
    column: asked.get('column') || undefined,
    withIndirect: asked.get('indirect') !== 'no',
  });
}

/** Parses a request for more neighbours: `up.<id>` or `down.<id>`. */
function moreIn(text: string): More[] {
  const [direction, id = ''] = text.split('.');
  return direction === 'up' || direction === 'down' ? [[direction, id]] : [];
}
