/** What the graph draws of one column's lineage. The walk is the one that `impact` and `trace` use. */
import { getOrAdd } from '../../../model/collections.js';
import { EVERY_COLUMN } from '../../../model/columns.js';
import type { ColumnStep } from '../../../model/graph/column-steps.js';
import { byName, type LineageGraph, type Node } from '../../../model/graph/graph.js';
import { type ColumnEdge, type Direction, DIRECTIONS } from '../../../model/graph/summary.js';
import { isReached, type Reached, walkColumns } from '../../../model/graph/walk.js';
import type { Tables } from './rows.js';

/** The limit in each direction. It is needed because a key column can feed most of a catalog. */
const MOST_FOUND = 5000;

/** The order in which a node's neighbours are drawn, if there is no room for all. */
const RANKS = { DIRECT: 0, INDIRECT: 1, unknown: 2, assertion: 3 };

export class Traced {
  /** Their ends are the columns that the walk reached, so a field of a STRUCT that is passed on whole has its own. */
  readonly edges: ColumnEdge[] = [];
  /** The jobs and views at which the walk ends because their column lineage is unknown, with the reason. */
  readonly unknown = new Map<Node, string>();
  isCut = false;
  /** The directions in which there are uses in filters and joins, even if those are left out. */
  readonly indirect = new Set<Direction>();
  private readonly next = {
    up: new Map<Node, Map<Node, number>>(),
    down: new Map<Node, Map<Node, number>>(),
  };

  constructor(
    private readonly graph: LineageGraph,
    private readonly tables: Tables,
    start: { node: Node; column: string },
    private readonly withIndirect: boolean,
  ) {
    for (const direction of DIRECTIONS) this.follow(start, direction);
  }

  neighboursOf(node: Node, direction: Direction): Node[] {
    return [...(this.next[direction].get(node) ?? [])]
      .sort(([a, rankOfA], [b, rankOfB]) => rankOfA - rankOfB || byName(a, b))
      .map(([far]) => far);
  }

  private follow(start: { node: Node; column: string }, direction: Direction): void {
    const onStep = (from: Reached, step: ColumnStep, kind: Reached['kind']): void => {
      if (step.edge.isIndirect) this.indirect.add(direction);
      if (kind === 'DIRECT' || this.withIndirect) this.addStep(direction, from, step, kind);
    };
    let count = 0;
    for (const found of walkColumns(this.graph, [start], direction, { onStep })) {
      // The walk has found all that direct edges lead to before it takes an indirect one.
      if (!this.withIndirect && this.indirect.has(direction)) return;
      if ((count += 1) > MOST_FOUND) {
        this.isCut = true;
        return;
      }
      if (found.node.type === 'check') continue;
      if (!isReached(found)) {
        this.unknown.set(found.node, found.why);
        this.link(direction, found.table, found.node, RANKS.unknown);
      } else if (found.column !== undefined) this.tables.link(found.node.id, found.column, found.kind);
      // An assertion makes no column, so no step leads to it.
      else if (found.node.type === 'job' && found.from)
        this.link(direction, found.from.node, found.node, RANKS.assertion);
    }
  }

  private addStep(direction: Direction, from: Reached, step: ColumnStep, kind: Reached['kind']): void {
    const { edge, by, table, path } = step;
    const stated = this.tables.columnOf(from.node.id, direction === 'down' ? edge.fromColumn : edge.toColumn);
    // The edge may be that of a field within the reached column, or that of the STRUCT which holds it.
    const reached = from.column ?? stated;
    const near = stated === EVERY_COLUMN || stated.length > reached.length ? stated : reached;
    const far = this.tables.columnOf(table.id, path);
    const [fromColumn, toColumn] = direction === 'down' ? [near, far] : [far, near];
    this.edges.push({ ...edge, fromColumn, toColumn, isIndirect: kind === 'INDIRECT' });

    if (by.type === 'job') this.link(direction, from.node, by, RANKS[kind]);
    this.link(direction, by.type === 'job' ? by : from.node, table, RANKS[kind]);
  }

  private link(direction: Direction, near: Node, far: Node, rank: number): void {
    const ranks = getOrAdd(this.next[direction], near, () => new Map<Node, number>());
    if (far !== near) ranks.set(far, Math.min(rank, ranks.get(far) ?? rank));
  }
}
