/** What the answers share: the reading of a question's parameters. */
import type { Node } from '../../../model/graph/graph.js';
import type { Knowledge } from './knowledge.js';

export class NotFound extends Error {}

export function queryIn(asked: URLSearchParams): string {
  return asked.get('q')?.trim() ?? '';
}

export function nodeIn({ graph }: Knowledge, asked: URLSearchParams): Node {
  const node = graph.nodes.get(asked.get('id') ?? '');
  if (!node) throw new NotFound('The catalog has no such table or job.');
  return node;
}
