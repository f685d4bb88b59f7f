/** The part of the lineage graph that a page draws. It is bounded, and counts or reports all that it leaves out. */
import { groupBy } from '../../../model/collections.js';
import { EVERY_COLUMN } from '../../../model/columns.js';
import {
  type LineageGraph,
  linksOf,
  namedOf,
  neighboursOf,
  type Node,
  statementOf,
} from '../../../model/graph/graph.js';
import type { ColumnEdge, Direction, Named, Statement } from '../../../model/graph/summary.js';
import { type Rows, Tables } from './rows.js';
import { type Hidden, type More, surroundingsOf } from './surroundings.js';
import { Traced } from './traced.js';

/**
 * How many edges the graph follows in each direction. Four reach two tables and their jobs. A column's lineage has few
 * branches, so it is followed further.
 */
const HOPS = { table: 4, job: 3, column: 12 };
const MOST_EDGES = 600;

export interface GraphQuestion {
  more: More[];
  /** The ids of the tables whose columns are shown, or `all`. */
  open: string[];
  /** A table's id, once for each request for more of its columns. */
  rows: string[];
  /** A column of the focused table. If set, the graph shows only that column's lineage. */
  column?: string;
  withIndirect: boolean;
}

export interface GraphNode extends Named, Hidden, Rows {
  isOpen: boolean;
  checkCount: number;
  /** Why a trace cannot be followed through this job or view. */
  unknown?: string;
}

export interface GraphEdge {
  from: string;
  to: string;
  statedBy: Statement[];
}

/** An end with no column is the row that stands for the table's folded columns. */
export type RowEdge = Omit<ColumnEdge, 'fromColumn' | 'toColumn'> & {
  fromColumn?: string;
  toColumn?: string;
};

export interface Graph {
  /** The traced column, as its table spells it. */
  column?: string;
  nodes: GraphNode[];
  edges: GraphEdge[];
  columnEdges: RowEdge[];
  /** Whether columns are used in filters and joins, even if those edges are left out. */
  hasIndirect: boolean;
  /** Whether the graph has reached its limit on nodes. */
  isFull: boolean;
  /** Whether edges were left out for being too many. */
  isCut: boolean;
}

export function graphOf(graph: LineageGraph, focus: Node, question: GraphQuestion): Graph {
  const { more, open, rows, withIndirect } = question;
  const tables = new Tables(graph);
  const column = question.column === undefined ? undefined : tables.columnOf(focus.id, question.column);
  const traced =
    question.column === undefined
      ? undefined
      : new Traced(graph, tables, { node: focus, column: question.column }, withIndirect);
  const { shown, isFull } = traced
    ? surroundingsOf(focus, (node, direction) => traced.neighboursOf(node, direction), HOPS.column, more)
    : surroundingsOf(focus, neighboursToDraw, focus.type === 'job' ? HOPS.job : HOPS.table, more);

  const links = [...shown.keys()].flatMap((node) => linksOf(node, 'down').filter(({ to }) => shown.has(to)));
  const edges = Array.from(groupBy(links, ({ from, to }) => from.id + to.id).values(), (alike) => ({
    from: alike[0].from.id,
    to: alike[0].to.id,
    statedBy: alike.map(statementOf),
  }));

  const isOpen = ({ id, type }: Node): boolean =>
    type === 'dataset' && (open.includes(id) || open.includes('all'));
  const withRows = new Set([...shown.keys()].filter((node) => traced ?? isOpen(node)).map(({ id }) => id));
  const isBetweenRows = ({ from, to }: ColumnEdge): boolean => withRows.has(from) && withRows.has(to);
  const owners = withRows.size > 0 ? [...new Set(links.map(({ owner }) => owner))] : [];
  const stated =
    traced?.edges.filter(isBetweenRows) ??
    owners.flatMap((owner) => graph.columnEdgesOf(owner).filter(isBetweenRows)).map(spelledBy(tables));
  const candidates = stated.filter(({ isIndirect }) => withIndirect || !isIndirect);
  for (const { from, fromColumn, to, toColumn, isIndirect } of candidates) {
    tables.link(from, fromColumn, isIndirect ? 'INDIRECT' : 'DIRECT');
    tables.link(to, toColumn, isIndirect ? 'INDIRECT' : 'DIRECT');
  }

  const nodes = Array.from(shown, ([node, hidden]): GraphNode => ({
    ...namedOf(node),
    ...hidden,
    ...(node.type === 'job'
      ? { columnCount: 0, rows: [] }
      : tables.rowsOf(node.id, {
          isOpen: isOpen(node),
          isTrace: traced !== undefined,
          steps: rows.filter((id) => id === node.id).length,
          pinned: node === focus ? column : undefined,
        })),
    isOpen: isOpen(node),
    checkCount: graph.checksOf(node).length,
    unknown: traced?.unknown.get(node),
  }));
  const columnEdges = rowEdgesOf(candidates, nodes);
  return {
    column,
    nodes,
    edges: edges.slice(0, MOST_EDGES),
    columnEdges: columnEdges.slice(0, MOST_EDGES),
    hasIndirect: traced ? traced.indirect.size > 0 : stated.some(({ isIndirect }) => isIndirect),
    isFull,
    isCut: Math.max(edges.length, columnEdges.length) > MOST_EDGES || traced?.isCut === true,
  };
}

/** Jobs that lead nowhere, as assertions do, come last, so that they do not take the room of the lineage. */
function neighboursToDraw(node: Node, direction: Direction): Node[] {
  const isDeadEnd = (one: Node): number => Number(one.type === 'job' && one[direction].length === 0);
  return neighboursOf(node, direction).sort((a, b) => isDeadEnd(a) - isDeadEnd(b));
}

function spelledBy(tables: Tables): (edge: ColumnEdge) => ColumnEdge {
  return (edge) => ({
    ...edge,
    fromColumn: tables.columnOf(edge.from, edge.fromColumn),
    toColumn: tables.columnOf(edge.to, edge.toColumn),
  });
}

/** One edge for each pair of rows and each job that joins them, the direct ones first. */
function rowEdgesOf(edges: readonly ColumnEdge[], nodes: readonly GraphNode[]): RowEdge[] {
  const rows = new Map(nodes.map(({ id, rows }) => [id, new Set(rows.map(({ name }) => name))]));
  // The row of the columns that a filter reaches also takes the filter's own edge.
  const filtered = new Set(nodes.filter(({ folded }) => folded?.traced === 'INDIRECT').map(({ id }) => id));
  const rowOf = (table: string, column: string): string | undefined => {
    const hasRow = column === EVERY_COLUMN ? !filtered.has(table) : rows.get(table)?.has(column);
    return hasRow ? column : undefined;
  };
  const onRows = edges
    .map((edge) => ({
      ...edge,
      fromColumn: rowOf(edge.from, edge.fromColumn),
      toColumn: rowOf(edge.to, edge.toColumn),
    }))
    .sort((a, b) => Number(a.isIndirect) - Number(b.isIndirect));
  const alike = groupBy(onRows, ({ from, fromColumn, to, toColumn, statedBy: { owner, definition } }) =>
    JSON.stringify([from, fromColumn, to, toColumn, owner.id, definition]),
  );
  return Array.from(alike.values(), (copies) => ({
    ...copies[0],
    transformations: [...new Set(copies.flatMap(({ transformations }) => transformations))],
  }));
}
