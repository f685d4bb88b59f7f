import { findNodes, plainName } from '../../../model/graph/find.js';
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

export interface Result extends Named {
  /** The storage path that matched the query, if it led to this table. */
  path?: Named;
}

interface Match {
  node: Node;
  rank: number;
  path?: Node;
}

/** A whole name ranks above all that only contain the words of the query. */
const WHOLE_NAME = 4;

/** Sorts by closeness of the match, then by number of edges. An empty query gives the best-connected nodes. */
export function search(graph: LineageGraph, query: string, from: number, count: number): Some<Result> {
  const matches = matchesOf(graph, query);
  // A catalog is large, so only the matches up to the end of the page are kept in order.
  const end = from + count;
  let best: Match[] = [];
  for (const match of matches.values())
    if (best.push(match) > 4 * end) best = best.sort(byRank).slice(0, end);
  const items = best
    .sort(byRank)
    .slice(from, end)
    .map(({ node, path }) => ({ ...namedOf(node), path: path && namedOf(path) }));
  return { items, total: matches.size };
}

function matchesOf(graph: LineageGraph, query: string): Map<Node, Match> {
  const named = new Set(findNodes(graph, query));
  const plain = plainName(query) || query;
  const [hasTyped, hasPlain] = [matcherOf(query), matcherOf(plain)];
  const last = literal(wordsOf(plain).at(-1) ?? '');
  const closeness = [`^${last}$`, `^${last}`, last].map((source) => new RegExp(source, 'i'));

  const matches = new Map<Node, Match>();
  for (const node of graph.nodes.values()) {
    const { name, namespace, title, isRemoved } = node;
    if (!named.has(node) && !hasTyped(name, namespace) && !(plain !== query && hasPlain(name, namespace)))
      continue;
    const closest = named.has(node)
      ? WHOLE_NAME
      : closeness.filter((pattern) => pattern.test(title) || pattern.test(name)).length;
    const rank = closest - (isRemoved ? 0.5 : 0);
    const table = graph.nodes.get(node.table ?? '');
    const match = table ? { node: table, rank, path: node } : { node, rank };
    if (rank >= (matches.get(match.node)?.rank ?? rank)) matches.set(match.node, match);
  }
  return matches;
}

function byRank(a: Match, b: Match): number {
  return (
    b.rank - a.rank ||
    Number(a.node.type === 'job') - Number(b.node.type === 'job') ||
    degreeOf(b.node) - degreeOf(a.node) ||
    byName(a.node, b.node)
  );
}

function degreeOf({ up, down, isRemoved }: Node): number {
  return isRemoved ? 0 : up.length + down.length;
}
