import { distinctBy, groupBy } from '../../../model/collections.js';
import { columnFinder } from '../../../model/columns.js';
import {
  type LineageGraph,
  linksOf,
  namedOf,
  neighboursOf,
  type Node,
  statementOf,
} from '../../../model/graph/graph.js';
import {
  type ColumnEdge,
  type Direction,
  DIRECTIONS,
  type Named,
  type Statement,
} from '../../../model/graph/summary.js';
import type { Column } from '../../../model/statement.js';
import { columnKey, traceOf } from './trace.js';

/**
 * How many edges the graph follows in each direction. Four reach two tables and their jobs. A column's lineage has few
 * branches, so it is followed further.
 */
const HOPS = { table: 4, job: 3, column: 12 };
const MOST_ROWS = 16;
const MOST_EDGES = 600;

export interface GraphQuestion {
  more: More[];
  /** The ids of the tables whose columns are shown, or `all`. */
  open: string[];
  /** A column of the focused table. If set, the graph shows only that column's lineage. */
  column?: string;
}

export interface Row extends Pick<Column, 'name' | 'type'> {
  isTraced: boolean;
}

export interface GraphNode extends Named {
  more: Record<Direction, number>;
  columnCount: number;
  isOpen: boolean;
  rows: Row[];
}

export interface GraphEdge {
  from: string;
  to: string;
  statedBy: Statement[];
}

export interface Graph {
  nodes: GraphNode[];
  edges: GraphEdge[];
  columnEdges: ColumnEdge[];
  /** Whether the graph has reached its limit on nodes. */
  isFull: boolean;
  /** Whether edges were left out for being too many. */
  isCut: boolean;
}

export function graphOf(graph: LineageGraph, focus: Node, { more, open, column }: GraphQuestion): Graph {
  const trace = column === undefined ? undefined : traceOf(graph, focus, column);
  const hops = HOPS[trace ? 'column' : focus.type === 'job' ? 'job' : 'table'];
  const { shown, isFull } = surroundingsOf(focus, trace?.neighboursOf ?? neighboursOf, hops, more);
  const links = [...shown.keys()].flatMap((node) => linksOf(node, 'down').filter(({ to }) => shown.has(to)));
  const edges = Array.from(groupBy(links, ({ from, to }) => from.id + to.id).values(), (alike) => ({
    from: alike[0].from.id,
    to: alike[0].to.id,
    statedBy: alike.map(statementOf),
  }));

  const isOpen = ({ id, type }: Node): boolean =>
    type === 'dataset' && (open.includes(id) || open.includes('all'));
  const withRows = new Set([...shown.keys()].filter((node) => trace ?? isOpen(node)).map(({ id }) => id));
  const owners = withRows.size > 0 ? [...new Set(links.map(({ owner }) => owner))] : [];
  const candidates = (trace?.edges ?? owners.flatMap((owner) => graph.columnEdgesOf(owner))).filter(
    ({ from, to }) => withRows.has(from) && withRows.has(to),
  );
  const linked = new Set(column === undefined ? [] : [columnKey(focus.id, column)]);
  for (const { from, fromColumn, to, toColumn } of candidates)
    linked.add(columnKey(from, fromColumn)).add(columnKey(to, toColumn));

  const nodes = Array.from(shown, ([node, unshown]): GraphNode => {
    const columns = node.type === 'dataset' ? (graph.detailOf(node)?.columns ?? []) : [];
    const isLinked = ({ name }: Column): boolean => linked.has(columnKey(node.id, name));
    // If not all columns fit, those with edges are preferred.
    const others = isOpen(node) ? columns.filter((one) => !isLinked(one)) : [];
    const chosen = new Set([...columns.filter(isLinked), ...others].slice(0, MOST_ROWS));
    const rows = columns
      .filter((one) => chosen.has(one))
      .map((one) => ({ name: one.name, type: one.type, isTraced: trace !== undefined && isLinked(one) }));
    return { ...namedOf(node), more: unshown, columnCount: columns.length, isOpen: isOpen(node), rows };
  });
  const columnEdges = betweenRows(candidates, nodes);
  return {
    nodes,
    edges: edges.slice(0, MOST_EDGES),
    columnEdges: columnEdges.slice(0, MOST_EDGES),
    isFull,
    isCut: Math.max(edges.length, columnEdges.length) > MOST_EDGES || trace?.isCut === true,
  };
}

/** The edges whose two columns are shown, spelled as their tables spell them. */
function betweenRows(edges: readonly ColumnEdge[], nodes: readonly GraphNode[]): ColumnEdge[] {
  const finders = new Map(nodes.map(({ id, rows }) => [id, columnFinder(rows)]));
  const spelled = edges.flatMap((edge) => {
    const fromColumn = finders.get(edge.from)?.(edge.fromColumn)?.name;
    const toColumn = finders.get(edge.to)?.(edge.toColumn)?.name;
    return fromColumn === undefined || toColumn === undefined ? [] : { ...edge, fromColumn, toColumn };
  });
  // A trace finds the edges of a cycle twice, once in each direction.
  return distinctBy(spelled, (edge) => JSON.stringify(edge));
}

// Chooses a graph's nodes: a bounded walk from the focused node, and then those that the user has expanded.

/** How many neighbours of one node are shown at first. */
const FAN = 6;
/** How many nodes on each side of the focus are shown at first. */
const SIDE = 20;
/** The neighbours that each request for more adds. */
const STEP = 10;
/** A larger graph can be neither laid out quickly nor read. */
const MOST_NODES = 150;

export type More = [direction: Direction, id: string];

export interface Surroundings {
  /** The nodes to show, each with the number of its hidden neighbours on the side away from the focus. */
  shown: Map<Node, Record<Direction, number>>;
  isFull: boolean;
}

function surroundingsOf(
  focus: Node,
  neighboursOf: (node: Node, direction: Direction) => Node[],
  hops: number,
  more: readonly More[],
): Surroundings {
  const sides = { up: new Set([focus]), down: new Set([focus]) };
  const all = new Map([[focus.id, focus]]);
  const reveal = (node: Node, direction: Direction, count: number): Node[] => {
    const next = neighboursOf(node, direction)
      .filter((one) => !sides[direction].has(one))
      .slice(0, Math.max(0, Math.min(count, MOST_NODES - all.size)));
    for (const one of next) {
      sides[direction].add(one);
      all.set(one.id, one);
    }
    return next;
  };

  for (const direction of DIRECTIONS) {
    const room = (): number => Math.min(FAN, SIDE + 1 - sides[direction].size);
    let frontier = [focus];
    for (let hop = 0; hop < hops; hop += 1)
      frontier = frontier.flatMap((node) => reveal(node, direction, room()));
  }
  for (const [direction, id] of more) {
    const node = all.get(id);
    const revealed = node ? reveal(node, direction, STEP) : [];
    // A job alone says little, so it comes with some of its tables.
    for (const job of revealed.filter(({ type }) => type === 'job'))
      reveal(job, direction, Math.ceil(FAN / revealed.length));
  }

  const unshown = (node: Node, direction: Direction): number =>
    sides[direction].has(node) ? neighboursOf(node, direction).filter(({ id }) => !all.has(id)).length : 0;
  return {
    shown: new Map(
      Array.from(all.values(), (node) => [node, { up: unshown(node, 'up'), down: unshown(node, 'down') }]),
    ),
    isFull: all.size >= MOST_NODES,
  };
}
