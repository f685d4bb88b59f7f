/** Places a graph from left to right. The sizes here are those of `styles/graph.css`. */
import {
  Graph as Dagre,
  type EdgeLabel,
  type GraphLabel,
  layout,
  type NodeLabel,
  type Point,
} from '@dagrejs/dagre';
import { greatest, groupBy } from '../../../../model/collections.js';
import { type Direction, DIRECTIONS } from '../../../../model/graph/summary.js';
import { EVERY_COLUMN } from '../../../../model/columns.js';
import type { Graph, GraphNode, RowEdge } from '../../core/graph.js';
import { type Labels, labelsOf } from './labels.js';

const HEAD = 50;
const ROW = 24;
const FOOT = 26;
const STUB_WIDTH = 84;
/** Tables of nearly one height get boxes of one height, so that their heads line up. */
const SLACK = 3 * ROW;

type Link = [from: string, to: string];

export interface Box extends Point {
  width: number;
  height: number;
}

export interface Layout {
  width: number;
  height: number;
  labelsOf: (id: string) => Labels;
  boxOf: (id: string) => Box;
  /** The box of a column's row, or of the table's head if that column has no row. */
  rowBoxOf: (id: string, column?: string) => Box;
  pathOf: (from: string, to: string) => string;
  columnPathOf: (edge: RowEdge) => string;
}

/** The id of the button that stands for a node's hidden neighbours. The same text requests them from the server. */
export function stubId(direction: Direction, id: string): string {
  return `${direction}.${id}`;
}

export function stubEnds(direction: Direction, id: string): Link {
  return direction === 'up' ? [stubId(direction, id), id] : [id, stubId(direction, id)];
}

export function stubsOf({ nodes }: Graph): { node: GraphNode; direction: Direction }[] {
  return nodes.flatMap((node) =>
    DIRECTIONS.filter((one) => node.more[one] > 0).map((direction) => ({ node, direction })),
  );
}

export function layOut(graph: Graph): Layout {
  const labels = labelsOf(graph.nodes);
  const stubs = stubsOf(graph);
  const links = [
    ...graph.edges.map(({ from, to }): Link => [from, to]),
    ...stubs.map(({ node, direction }) => stubEnds(direction, node.id)),
  ];
  const heights = boxHeights(graph.nodes, links);
  const dagre = new Dagre<GraphLabel, NodeLabel, EdgeLabel>();
  const add = (id: string, width: number): unknown =>
    dagre.setNode(id, { width, height: heights.get(id) ?? HEAD });
  for (const node of graph.nodes) add(node.id, labels(node.id).width);
  for (const { node, direction } of stubs) add(stubId(direction, node.id), STUB_WIDTH);
  // Where nothing else decides, dagre puts the last edge on top.
  for (const link of links.toReversed()) dagre.setEdge(...link, {});
  // A job that reads the table which it writes, as a MERGE does, belongs before that table.
  for (const { id } of graph.nodes.filter(({ type }) => type === 'job'))
    for (const output of dagre.successors(id) ?? []) dagre.removeEdge(output, id);
  // Edges that fan out need room to bend.
  const fan = greatest(dagre.nodes().map((id) => dagre.nodeEdges(id)?.length ?? 0));
  dagre.setGraph({ rankdir: 'LR', ranksep: Math.min(90, 14 + 7 * fan), nodesep: 12, edgesep: 12 });
  layout(dagre);

  // The tables of one rank get one width, so that their sides line up.
  const tables = graph.nodes.filter(({ type }) => type === 'dataset').map(({ id }) => dagre.node(id));
  for (const rank of groupBy(tables, ({ x }) => x).values()) {
    const widest = greatest(rank.map(({ width }) => width));
    for (const table of rank) table.width = widest;
  }

  const boxOf = (id: string): Box => {
    const { x = 0, y = 0, width, height } = dagre.node(id);
    return { x: x - width / 2, y: y - height / 2, width, height };
  };
  const rows = new Map(graph.nodes.map(({ id, rows }) => [id, rows.map(({ name }) => name)]));
  // An edge that bears on every column ends at the head. The row of the folded columns comes after all others.
  const rowOffset = (id: string, column?: string): number => {
    if (column === EVERY_COLUMN) return HEAD - ROW / 2;
    const names = rows.get(id) ?? [];
    return HEAD + ROW * ((column === undefined ? names.length : names.indexOf(column)) + 0.5);
  };
  const { width = 0, height = 0 } = dagre.graph();
  return {
    width,
    height,
    labelsOf: labels,
    boxOf,
    rowBoxOf: (id, column) => {
      const box = boxOf(id);
      const index = rows.get(id)?.indexOf(column ?? '') ?? -1;
      return index < 0 ? { ...box, height: HEAD } : { ...box, y: box.y + HEAD + ROW * index, height: ROW };
    },
    pathOf: (from, to) => {
      // An edge between neighbouring ranks has three points. A longer one has more, which lead around nodes.
      const { points = [] } = dagre.hasEdge(from, to) ? dagre.edge(from, to) : {};
      return connect(boxOf(from), HEAD / 2, boxOf(to), HEAD / 2, points.slice(2, -2));
    },
    columnPathOf: ({ from, fromColumn, to, toColumn }) =>
      connect(boxOf(from), rowOffset(from, fromColumn), boxOf(to), rowOffset(to, toColumn)),
  };
}

/**
 * A job's box is as high as those of its tables, and is empty below its head, where the column edges pass. A box that
 * is the only neighbour on one side of a node gets that node's height, so that the two line up.
 */
function boxHeights(nodes: readonly GraphNode[], links: readonly Link[]): Map<string, number> {
  const own = ({ rows, folded, columnCount }: GraphNode): number =>
    HEAD + (rows.length + (folded ? 1 : 0)) * ROW + (columnCount > 0 ? FOOT : 0);
  const tables = nodes.filter(({ type }) => type === 'dataset');
  const highest = greatest(tables.map(own));
  const heights = new Map(
    tables.map((one) => [
      one.id,
      Math.min(highest, own(one) + (one.rows.length > 0 || one.folded ? SLACK : 0)),
    ]),
  );
  const highestOf = (ids: string[]): number => greatest([HEAD, ...ids.map((id) => heights.get(id) ?? 0)]);
  const before = (id: string): string[] => links.filter(([, to]) => to === id).map(([from]) => from);
  const after = (id: string): string[] => links.filter(([from]) => from === id).map(([, to]) => to);

  const others = [...new Set(links.flat())].filter((id) => !heights.has(id));
  for (const id of others) heights.set(id, Math.min(highestOf(before(id)), highestOf(after(id))));
  for (const id of others) {
    const [inputs, outputs] = [before(id), after(id)];
    if (inputs.length > 0 && outputs.length > 0) continue;
    const siblings = new Set([...inputs.flatMap(after), ...outputs.flatMap(before)]);
    if (siblings.size === 1) heights.set(id, highestOf([...inputs, ...outputs]));
  }
  return heights;
}

/** A smooth line between the facing sides of two boxes, at these distances below their tops. */
function connect(from: Box, fromOffset: number, to: Box, toOffset: number, via: Point[] = []): string {
  const [fromY, toY] = [from.y + fromOffset, to.y + toOffset];
  if (from.x === to.x) {
    const side = from.x + from.width;
    return `M${side},${fromY}C${side + 28},${fromY} ${side + 28},${toY} ${to.x + to.width},${toY}`;
  }
  // An edge that closes a cycle runs a little lower, so that it does not cover the edge in the other direction.
  const [start, end] =
    from.x < to.x
      ? [
          { x: from.x + from.width, y: fromY },
          { x: to.x, y: toY },
        ]
      : [
          { x: from.x, y: fromY + 8 },
          { x: to.x + to.width, y: toY + 8 },
        ];
  let [path, last] = [`M${start.x},${start.y}`, start];
  for (const point of [...via, end]) {
    const middle = (last.x + point.x) / 2;
    path += `C${middle},${last.y} ${middle},${point.y} ${point.x},${point.y}`;
    last = point;
  }
  return path;
}
