/** One step along column edges. It unpacks each table and job once, so an instance serves one question. */
import { getOrAdd, groupBy } from '../collections.js';
import { EVERY_COLUMN } from '../columns.js';
import { ColumnTree, parentsOf, PathIndex } from './column-paths.js';
import { byName, type LineageGraph, linksOf, type Node } from './graph.js';
import { JobUses } from './job-uses.js';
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
  /** The fields at the far end that the STRUCT at the near end lacks, once they have been looked for. */
  otherFields?: string[];
}

const COPY = /^DIRECT(?: IDENTITY)?$/;

export class ColumnSteps {
  private readonly details = new Map<Node, Detail | undefined>();
  private readonly trees = new Map<Node, ColumnTree>();
  private readonly stated = new Map<Node, Map<string, ColumnEdge[]>>();
  private readonly indexes = new Map<Node, PathIndex<OwnedEdge>>();
  private readonly uses = new Map<Node, JobUses>();
  private readonly mereReads = new Map<Node, PathIndex<Node>>();

  constructor(
    readonly graph: LineageGraph,
    readonly direction: Direction,
  ) {}

  /**
   * The steps from a path, which must be spelled as `columnsOf(table).spell` does. The steps from the table's rows are
   * the same for all its paths, so a caller that has taken them can leave them out.
   */
  from(table: Node, path: string, { withRows = true } = {}): ColumnStep[] {
    const edges = this.indexOf(table);
    const whole = [...edges.under(path), ...(withRows ? edges.exactlyAt(EVERY_COLUMN) : [])];
    return [
      ...whole.flatMap((owned) => this.stepsAlong(owned, table, '')),
      ...parentsOf(path).flatMap((parent) =>
        edges.exactlyAt(parent).flatMap((owned) => this.stepsAlong(owned, table, path.slice(parent.length))),
      ),
    ];
  }

  /** The jobs that read the path and make no column of it: assertions, and jobs whose output has been dropped. */
  mereReadersOf(table: Node, path: string): Node[] {
    return getOrAdd(this.mereReads, table, () => {
      const readers = new PathIndex<Node>();
      for (const job of this.ownersOf(table))
        for (const column of this.usesOf(job).mereReads.get(table.id) ?? [])
          readers.add(this.columnsOf(table).spell(column), job);
      return readers;
    }).overlapping(path);
  }

  usesOf(owner: Node): JobUses {
    return getOrAdd(
      this.uses,
      owner,
      () => new JobUses(this.graph, owner, this.detailOf(owner), this.direction),
    );
  }

  /** Downstream, the jobs and views that read the table. Upstream, those that write it. */
  ownersOf(table: Node, direction = this.direction): Node[] {
    return [...new Set(linksOf(table, direction).map(({ owner }) => owner))].sort(byName);
  }

  /** The column edges of a job or a view, by the id of the table at their near end. */
  private edgesOf(owner: Node): Map<string, ColumnEdge[]> {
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
  private stepsAlong(owned: OwnedEdge, nearTable: Node, field: string): ColumnStep[] {
    const { edge, by } = owned;
    const { near, far } = this.endsOf(edge);
    const table = this.graph.nodes.get(far.table) as Node;
    const tree = this.columnsOf(table);
    const column = tree.spell(far.column);
    if (field === '' || edge.isIndirect || isCondition(edge)) return [{ edge, by, table, path: column }];

    // A CAST can rename fields, and a computation can add some.
    const carried = tree.carry(column, field);
    const isThere = tree.mayHave(carried) || !tree.has(column);
    const isCopy = edge.transformations.every((label) => COPY.test(label));
    const others =
      isThere && isCopy
        ? []
        : (owned.otherFields ??= tree.fieldsUnlike(column, this.columnsOf(nearTable), near.column));
    return [...(isThere ? [carried] : []), ...others].map((path) => ({ edge, by, table, path }));
  }

  private indexOf(table: Node): PathIndex<OwnedEdge> {
    return getOrAdd(this.indexes, table, () => {
      const index = new PathIndex<OwnedEdge>();
      // A writer can fill one column of its table from another, with no link that reads the table.
      for (const by of new Set([...this.ownersOf(table), ...this.ownersOf(table, 'up'), table])) {
        for (const edge of this.edgesOf(by).get(table.id) ?? []) {
          const column = this.columnsOf(table).spell(this.endsOf(edge).near.column);
          index.add(column, { edge, by });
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
