/** One step along column edges. It unpacks each table and job once, so an instance serves one question. */
import { getOrAdd, groupBy } from '../collections.js';
import { EVERY_COLUMN } from '../columns.js';
import { ColumnTree, overlap, parentsOf } from './column-paths.js';
import { byName, type LineageGraph, linksOf, type Node } from './graph.js';
import type { ColumnEdge, Detail, Direction } from './summary.js';

export interface ColumnStep {
  edge: ColumnEdge;
  /** The job, or the view, that states the edge. */
  by: Node;
  table: Node;
  /** The path at the far end. Downstream it is `EVERY_COLUMN` if the near one chooses the table's rows. */
  path: string;
}

interface OwnedEdge {
  edge: ColumnEdge;
  by: Node;
}

/** A table's edges in one direction: by the column at which they end, and by each STRUCT that holds that column. */
type EdgeIndex = Record<'at' | 'within', Map<string, OwnedEdge[]>>;

const COPY = /^DIRECT(?: IDENTITY)?$/;

export class ColumnSteps {
  private readonly details = new Map<Node, Detail | undefined>();
  private readonly trees = new Map<Node, ColumnTree>();
  private readonly stated = new Map<Node, Map<string, ColumnEdge[]>>();
  private readonly indexes = new Map<Node, EdgeIndex>();
  private readonly mereReads = new Map<Node, { job: Node; column: string }[]>();

  constructor(
    readonly graph: LineageGraph,
    readonly direction: Direction,
  ) {}

  /** The steps from a path, which must be spelled as `columnsOf(table).spell` does. */
  from(table: Node, path: string): ColumnStep[] {
    const { at, within } = this.indexOf(table);
    const whole = [...(at.get(path) ?? []), ...(within.get(path) ?? []), ...(at.get(EVERY_COLUMN) ?? [])];
    return [
      ...whole.flatMap((owned) => this.stepsAlong(owned, table, '')),
      ...parentsOf(path).flatMap((parent) =>
        (at.get(parent) ?? []).flatMap((owned) => this.stepsAlong(owned, table, path.slice(parent.length))),
      ),
    ];
  }

  /** The jobs that read the path and make no column of it: assertions, and jobs whose output has been dropped. */
  mereReadersOf(table: Node, path: string): Node[] {
    const reads = getOrAdd(this.mereReads, table, () =>
      this.ownersOf(table).flatMap((job) => {
        const { analysis, ends = [], columnLinks = [] } = this.detailOf(job) ?? {};
        const isGone = (end: number): boolean => this.graph.nodes.get(ends[end] ?? '')?.isRemoved === true;
        const columns = [
          ...(analysis?.tests ?? []).flatMap(([end, tested]) => (ends[end] === table.id ? tested : [])),
          ...columnLinks.flatMap(([from, column, to]) =>
            ends[from] === table.id && isGone(to) ? column : [],
          ),
        ];
        return columns.map((column) => ({ job, column: this.columnsOf(table).spell(column) }));
      }),
    );
    return reads.filter(({ column }) => overlap(column, path)).map(({ job }) => job);
  }

  /** Downstream, the jobs and views that read the table. Upstream, those that write it. */
  ownersOf(table: Node, direction = this.direction): Node[] {
    return [...new Set(linksOf(table, direction).map(({ owner }) => owner))].sort(byName);
  }

  /** The column edges of a job or a view, by the id of the table at their near end. */
  edgesOf(owner: Node): Map<string, ColumnEdge[]> {
    return getOrAdd(this.stated, owner, () =>
      groupBy(this.graph.columnEdgesOf(owner, this.detailOf(owner)), (edge) => this.endsOf(edge).near.table),
    );
  }

  columnsOf(table: Node): ColumnTree {
    return getOrAdd(this.trees, table, () => new ColumnTree(this.detailOf(table)?.columns ?? []));
  }

  detailOf(node: Node): Detail | undefined {
    return getOrAdd(this.details, node, () => this.graph.detailOf(node));
  }

  /** `field` is the rest of the near path, where the edge is from a STRUCT that holds it. */
  private stepsAlong({ edge, by }: OwnedEdge, nearTable: Node, field: string): ColumnStep[] {
    const { near, far } = this.endsOf(edge);
    const table = this.graph.nodes.get(far.table) as Node;
    const tree = this.columnsOf(table);
    const column = tree.spell(far.column);
    if (field === '' || edge.isIndirect || isCondition(edge)) return [{ edge, by, table, path: column }];

    // A CAST can rename fields, and a computation can add some.
    const carried = tree.carry(column, field);
    const isThere = tree.mayHave(carried) || !tree.has(column);
    const isCopy = edge.transformations.every((label) => COPY.test(label));
    const others = isThere && isCopy ? [] : tree.fieldsUnlike(column, this.columnsOf(nearTable), near.column);
    return [...(isThere ? [carried] : []), ...others].map((path) => ({ edge, by, table, path }));
  }

  private indexOf(table: Node): EdgeIndex {
    return getOrAdd(this.indexes, table, () => {
      const index: EdgeIndex = { at: new Map(), within: new Map() };
      // A writer can fill one column of its table from another, with no link that reads the table.
      for (const by of new Set([...this.ownersOf(table), ...this.ownersOf(table, 'up'), table])) {
        for (const edge of this.edgesOf(by).get(table.id) ?? []) {
          const column = this.columnsOf(table).spell(this.endsOf(edge).near.column);
          getOrAdd(index.at, column, () => []).push({ edge, by });
          for (const parent of parentsOf(column)) getOrAdd(index.within, parent, () => []).push({ edge, by });
        }
      }
      return index;
    });
  }

  private endsOf(edge: ColumnEdge): Record<'near' | 'far', { table: string; column: string }> {
    const source = { table: edge.from, column: edge.fromColumn };
    const target = { table: edge.to, column: edge.toColumn };
    return this.direction === 'down' ? { near: source, far: target } : { near: target, far: source };
  }
}

/** Whether the source is tested by a CASE or an IF, whose result reveals it. */
export function isCondition({ toColumn, transformations }: ColumnEdge): boolean {
  return toColumn !== EVERY_COLUMN && transformations.some((label) => label.includes('CONDITIONAL'));
}
