/** What the lineage of one job or view says of its tables. It is worked out once, since a job can have thousands. */
import { getOrAdd, groupBy } from '../collections.js';
import { byName, isCurrent, type LineageGraph, type Node } from './graph.js';
import type { Detail, Direction } from './summary.js';

export class JobUses {
  /** The ids of the tables at the ends of its column lineage, whether or not they are gone. */
  readonly sources = new Set<string>();
  readonly targets = new Set<string>();
  /** By table id: the columns that it reads and makes no column of, as an assertion or for a table that was dropped. */
  readonly mereReads = new Map<string, string[]>();
  readonly hasIndirectEdges: boolean;
  /** By the near end of its links, the tables at their far ends. */
  private readonly farTables = new Map<Node, Node[]>();

  constructor(
    graph: LineageGraph,
    private readonly owner: Node,
    detail: Detail | undefined,
    direction: Direction,
  ) {
    const { analysis, ends = [], columnLinks = [] } = detail ?? {};
    const idOf = (end: number): string => ends[end] as string;
    const noteMereRead = (end: number, column: string): void => {
      getOrAdd(this.mereReads, idOf(end), () => []).push(column);
    };
    for (const [end, columns] of analysis?.tests ?? [])
      for (const column of columns) noteMereRead(end, column);
    for (const [from, column, to] of columnLinks) {
      this.sources.add(idOf(from));
      this.targets.add(idOf(to));
      if (graph.nodes.get(idOf(to))?.isRemoved) noteMereRead(from, column);
    }
    this.hasIndirectEdges = columnLinks.some(([, , , , , , isIndirect]) => isIndirect);

    const [near, far] = direction === 'down' ? (['from', 'to'] as const) : (['to', 'from'] as const);
    const links = owner.states.filter((link) => isCurrent(link) && link[far].type === 'dataset');
    for (const [node, own] of groupBy(links, (link) => link[near]))
      this.farTables.set(node, distinctByName(own.map((link) => link[far])));
  }

  /** Downstream, the tables that it fills from this one. Upstream, those from which it fills this one. */
  tablesBeyond(table: Node): Node[] {
    const throughJob = this.farTables.get(this.owner) ?? [];
    const direct = this.farTables.get(table);
    return direct ? distinctByName([...throughJob, ...direct]) : throughJob;
  }
}

function distinctByName(nodes: readonly Node[]): Node[] {
  return [...new Set(nodes)].sort(byName);
}
