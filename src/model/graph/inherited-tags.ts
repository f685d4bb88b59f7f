/** Carries sensitive tags down the column edges that reveal a value: direct ones, and the tests of a CASE or an IF. */
import { getOrAdd, groupBy, sortBy } from '../collections.js';
import { type InheritedByColumn, MOST_ORIGINS } from '../inherited.js';
import type { Ref } from '../ref.js';
import { DEFAULT_SENSITIVE_TAGS, taggedColumns } from '../sensitive.js';
import { parentsOf } from './column-paths.js';
import { ColumnSteps, isCondition } from './column-steps.js';
import type { LineageGraph, Node } from './graph.js';
import type { ColumnEdge } from './summary.js';

/** A tagged column, or a tagged table with the columns for which its tag counts. */
interface TagOrigin {
  tag: string;
  table: Node;
  dataset: Ref;
  column?: string;
  paths: Set<string>;
  /** Its place in the order by name. */
  rank: number;
}

/** One path of one table. */
interface Vertex {
  table: Node;
  path: string;
  successors?: { vertex: Vertex; isDirect: boolean }[];
}

type OriginsByColumn = Map<string, Set<TagOrigin>>;

/** One more tells that there are more, and another allows for the column being an origin itself. */
const ORIGINS_FOLLOWED = MOST_ORIGINS + 2;

/** The tags that columns inherit, by the id of their table. A tag that the patterns do not name is not carried. */
export function inheritedTags(
  graph: LineageGraph,
  patterns: readonly string[] = DEFAULT_SENSITIVE_TAGS,
): Map<string, InheritedByColumn[]> {
  const flows = new ValueFlows(new ColumnSteps(graph, 'down'));
  const inherited = new Map<string, InheritedByColumn[]>();
  for (const [tag, origins] of groupBy(originsIn(graph, patterns), (origin) => origin.tag)) {
    const directly = flows.spread(origins, { directOnly: true });
    for (const [table, columns] of flows.spread(origins, { directOnly: false })) {
      for (const [column, found] of columns) {
        const first = [...found].sort((a, b) => a.rank - b.rank).slice(0, MOST_ORIGINS);
        getOrAdd(inherited, table.id, () => []).push({
          column,
          tag,
          origins: first.map((origin) => ({ dataset: origin.dataset, column: origin.column })),
          hasMoreOrigins: found.size > MOST_ORIGINS || undefined,
          isIndirect: !directly.get(table)?.has(column) || undefined,
        });
      }
    }
  }
  return inherited;
}

function originsIn(graph: LineageGraph, patterns: readonly string[]): TagOrigin[] {
  const origins = [...graph.nodes.values()].flatMap((table) => {
    const detail = table.type === 'dataset' && !table.isRemoved ? graph.detailOf(table) : undefined;
    if (!detail) return [];
    const alike = groupBy(taggedColumns(detail, patterns), ({ tag, column, isOfTable }) =>
      JSON.stringify([tag, isOfTable ?? column]),
    );
    return Array.from(alike.values(), (columns) => {
      const [{ tag, column, isOfTable }] = columns;
      const paths = new Set(columns.map((one) => one.column));
      return { tag, table, dataset: detail.ref, column: isOfTable ? undefined : column, paths };
    });
  });
  return sortBy(origins, ({ dataset, column }) => [dataset.name, dataset.namespace, column].join('\0')).map(
    (origin, rank) => ({ ...origin, rank }),
  );
}

/** The edges that carry tags. Each step is worked out once, for all tags and origins. */
class ValueFlows {
  private readonly vertices = new Map<Node, Map<string, Vertex>>();

  constructor(private readonly steps: ColumnSteps) {}

  /**
   * The origins that reach each column, by table. They set out in their order, and stop at a path that enough earlier
   * ones have passed, as those have also reached all that lies behind it. So the cost does not grow with their number.
   */
  spread(origins: readonly TagOrigin[], { directOnly }: { directOnly: boolean }): Map<Node, OriginsByColumn> {
    const passed = new Map<Vertex, number>();
    const reached = new Map<Node, OriginsByColumn>();
    for (const origin of origins) {
      const queue = new Set(Array.from(origin.paths, (path) => this.vertexOf(origin.table, path)));
      for (const vertex of queue) {
        const earlier = passed.get(vertex) ?? 0;
        if (earlier === ORIGINS_FOLLOWED) continue;
        passed.set(vertex, earlier + 1);
        for (const next of this.successorsOf(vertex))
          if (next.isDirect || !directOnly) queue.add(next.vertex);
        if (isWithin(vertex, origin)) continue;
        const columns = getOrAdd(reached, vertex.table, (): OriginsByColumn => new Map());
        const column = this.steps.columnsOf(vertex.table).columnOf(vertex.path);
        getOrAdd(columns, column, () => new Set<TagOrigin>()).add(origin);
      }
    }
    return reached;
  }

  /** What is in a STRUCT is in its fields too. */
  private successorsOf(vertex: Vertex): NonNullable<Vertex['successors']> {
    const { table, path } = vertex;
    return (vertex.successors ??= [
      ...this.steps
        .columnsOf(table)
        .fieldsOf(path)
        .map((field) => ({ vertex: this.vertexOf(table, field), isDirect: true })),
      ...this.steps
        .from(table, path)
        .filter(({ edge }) => !edge.isIndirect || isCondition(edge))
        .map((step) => ({ vertex: this.vertexOf(step.table, step.path), isDirect: passesValue(step.edge) })),
    ]);
  }

  private vertexOf(table: Node, path: string): Vertex {
    const ofTable = getOrAdd(this.vertices, table, () => new Map<string, Vertex>());
    return getOrAdd(ofTable, path, () => ({ table, path }));
  }
}

/** Some producers call a condition direct, and a column can be both tested and passed on. */
function passesValue(edge: ColumnEdge): boolean {
  if (!isCondition(edge)) return true;
  return edge.transformations.some((label) => label.startsWith('DIRECT') && !label.includes('CONDITIONAL'));
}

/** A column does not inherit from itself, nor from the STRUCT or the table that it is part of. */
function isWithin({ table, path }: Vertex, origin: TagOrigin): boolean {
  return table === origin.table && [path, ...parentsOf(path)].some((one) => origin.paths.has(one));
}
