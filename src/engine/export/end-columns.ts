/** The columns that edges name, held against the fields of their ends. An end with no entity has no say. */
import { distinctBy, getOrAdd } from '../../model/collections.js';
import { columnFinder } from '../../model/columns.js';
import { type Ref, refKey } from '../../model/ref.js';
import type { End, ExportedEdge, ExportedField } from './destination.js';

export function hasLostColumn({ removedColumns }: End, column: string): boolean {
  return removedColumns.includes(column.toLowerCase());
}

export class EndColumns {
  private readonly finders = new Map<string, (column: string) => ExportedField | undefined>();

  /** `ends` are by `refKey`. */
  constructor(private readonly ends: ReadonlyMap<string, End>) {}

  /** A consumer joins lineage to a schema by exact names, while producers differ in case. */
  respelled(edge: ExportedEdge): ExportedEdge {
    const { columns } = edge;
    if (!columns) return edge;
    const from = this.fieldOf(edge.from, columns.from)?.name ?? columns.from;
    const to = this.fieldOf(edge.to, columns.to)?.name ?? columns.to;
    return { ...edge, columns: { ...columns, from, to } };
  }

  /** The ends that have yet to hear of a column which an edge names. */
  behind(edges: readonly ExportedEdge[]): Ref[] {
    const lacking = (ref: Ref, column: string): Ref[] => {
      const end = this.ends.get(refKey(ref));
      if (!end?.entity || this.fieldOf(ref, column)) return [];
      return hasLostColumn(end, column) ? [] : [ref];
    };
    const refs = edges.flatMap(({ from, to, columns }) =>
      columns ? [...lacking(from, columns.from), ...lacking(to, columns.to)] : [],
    );
    return distinctBy(refs, refKey);
  }

  private fieldOf(ref: Ref, column: string): ExportedField | undefined {
    const key = refKey(ref);
    return getOrAdd(this.finders, key, () => columnFinder(this.ends.get(key)?.entity?.fields ?? []))(column);
  }
}
