import { getOrAdd, groupBy } from '../../../model/collections.js';
import { type LineageGraph, byName, type Node } from '../../../model/graph/graph.js';
import { type ColumnEdge, type Direction, DIRECTIONS } from '../../../model/graph/summary.js';

/** The limit in each direction. It is needed because a key column can feed most of a catalog. */
const MOST_EDGES = 5000;

/** Everything upstream and downstream of one column. */
export interface Trace {
  edges: ColumnEdge[];
  /** The tables and jobs on the way. */
  neighboursOf: (node: Node, direction: Direction) => Node[];
  isCut: boolean;
}

export function columnKey(table: string, column: string): string {
  return `${table} ${column.toLowerCase()}`;
}

export function traceOf(graph: LineageGraph, table: Node, column: string): Trace {
  const found = { up: follow(graph, table, column, 'up'), down: follow(graph, table, column, 'down') };
  const next = { up: new Map<string, Set<string>>(), down: new Map<string, Set<string>>() };
  for (const direction of DIRECTIONS) {
    for (const { from, to, statedBy } of found[direction]) {
      const way = statedBy.owner.type === 'job' ? [from, statedBy.owner.id, to] : [from, to];
      if (direction === 'up') way.reverse();
      way.reduce((near, far) => (getOrAdd(next[direction], near, () => new Set()).add(far), far));
    }
  }
  return {
    edges: [...found.up, ...found.down],
    neighboursOf: ({ id }, direction) =>
      [...(next[direction].get(id) ?? [])].flatMap((far) => graph.nodes.get(far) ?? []).sort(byName),
    isCut: DIRECTIONS.some((direction) => found[direction].length >= MOST_EDGES),
  };
}

function follow(graph: LineageGraph, table: Node, column: string, direction: Direction): ColumnEdge[] {
  const endsOf = ({
    from,
    fromColumn,
    to,
    toColumn,
  }: ColumnEdge): Record<'near' | 'far', [string, string]> =>
    direction === 'up'
      ? { near: [to, toColumn], far: [from, fromColumn] }
      : { near: [from, fromColumn], far: [to, toColumn] };
  const stated = new Map<Node, Map<string, ColumnEdge[]>>();
  const statedBy = (owner: Node): Map<string, ColumnEdge[]> =>
    getOrAdd(stated, owner, () =>
      groupBy(graph.columnEdgesOf(owner), (edge) => columnKey(...endsOf(edge).near)),
    );

  const edges: ColumnEdge[] = [];
  // Iterating a Map also visits the entries that are added meanwhile, in order, so this walk is breadth first.
  const reached = new Map([[columnKey(table.id, column), table]]);
  for (const [key, node] of reached) {
    for (const owner of new Set(node[direction].map((link) => link.owner))) {
      for (const edge of statedBy(owner).get(key) ?? []) {
        if (edges.push(edge) === MOST_EDGES) return edges;
        const { far } = endsOf(edge);
        const farNode = graph.nodes.get(far[0]);
        if (farNode) reached.set(columnKey(...far), farNode);
      }
    }
  }
  return edges;
}
