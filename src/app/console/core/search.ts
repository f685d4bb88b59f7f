import { byName, type LineageGraph, namedOf, type Node } from '../../../model/graph/graph.js';
import type { Named } from '../../../model/graph/summary.js';
import type { Some } from './paging.js';

const MOST_WORDS = 8;

function literal(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
}

function wordsOf(query: string): string[] {
  return query.split(/\s+/).filter(Boolean).slice(0, MOST_WORDS);
}

/** Makes a test of whether each word of the query occurs in one of the texts, ignoring case. */
export function matcherOf(query: string): (...texts: string[]) => boolean {
  const words = wordsOf(query).map((word) => new RegExp(literal(word), 'i'));
  return (...texts) => words.every((word) => texts.some((text) => word.test(text)));
}

/** Makes a test of whether a text has this exact name, and not only a longer name that contains it. */
export function mentionOf(name: string): (text: string) => boolean {
  const pattern = new RegExp(String.raw`(?<![\w./-])${literal(name)}(?![\w/-]|\.\w)`, 'i');
  return (text) => pattern.test(text);
}

/** Sorts by closeness of the match, then by number of edges. An empty query gives the best-connected nodes. */
export function search({ nodes }: LineageGraph, query: string, count: number): Some<Named> {
  const matches = matcherOf(query);
  const last = literal(wordsOf(query).at(-1) ?? '');
  const closeness = [`^${last}$`, `^${last}`, last].map((source) => new RegExp(source, 'i'));
  const rankOf = ({ name, title, isRemoved }: Node): number =>
    closeness.filter((pattern) => pattern.test(title) || pattern.test(name)).length - (isRemoved ? 0.5 : 0);
  const degreeOf = ({ up, down, isRemoved }: Node): number => (isRemoved ? 0 : up.length + down.length);

  let best: { node: Node; rank: number }[] = [];
  const trim = (): typeof best =>
    best
      .sort(
        (a, b) =>
          b.rank - a.rank ||
          Number(a.node.type === 'job') - Number(b.node.type === 'job') ||
          degreeOf(b.node) - degreeOf(a.node) ||
          byName(a.node, b.node),
      )
      .slice(0, count);
  let total = 0;
  for (const node of nodes.values()) {
    if (!matches(node.name, node.namespace)) continue;
    total += 1;
    if (best.push({ node, rank: rankOf(node) }) > 4 * count) best = trim();
  }
  return { items: trim().map(({ node }) => namedOf(node)), total };
}
