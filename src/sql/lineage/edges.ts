import { getOrAdd } from '../../model/collections.js';
import { figure, LimitExceeded, LIMITS, spend } from '../common/limits.js';
import type { Problems } from '../common/problems.js';
import type { ColumnEdge, ColumnRef } from '../common/types.js';
import { fieldName } from './data-types.js';
import { unknownColumns } from './fields.js';
import { membersOf, NONE, setOf, type Sources, union } from './sources.js';
import { changed, UNKNOWN, type Value } from './values.js';

type Kind = ColumnEdge['kind'];

/**
 * Where the edges into one column are. At first that is a range of the list. If the column is written again, which is
 * rare, they are indexed by source to find duplicates.
 */
type Written = { start: number; end: number } | Map<string, ColumnEdge>;

const TOO_MANY = `There are more than ${figure(LIMITS.edges)} edges`;

const keyOf = ({ table, column }: ColumnRef): string => `${table}\0${column.toLowerCase()}`;

/** The edges found so far. INDIRECT ones multiply, so they are the first to go when there are too many. */
export class Edges {
  private readonly edges: ColumnEdge[] = [];
  /** By table, and by column in lower case. */
  private readonly written = new Map<string, Map<string, Written>>();
  private directCount = 0;
  private keepsIndirect = true;

  constructor(private readonly problems: Problems) {}

  list(): ColumnEdge[] {
    return this.keepsIndirect ? this.edges : this.edges.filter(({ kind }) => kind === 'DIRECT');
  }

  /** Records that the value is written to a column, in the rows that `filters` choose. */
  add(to: ColumnRef, value: Value, filters: Sources, at: number): void {
    const { copied, derived, indirect, struct } = value;
    if (!struct?.isBuilt) return this.link(to, [copied, derived], [indirect, filters], at);
    this.link(to, [copied], [], at);
    struct.columns.forEach(({ name, value: inner, rest }, position) => {
      spend(10);
      if (rest) return this.reportUnknown(inner, at);
      const field = { table: to.table, column: `${to.column}.${fieldName(name, position)}` };
      const sources = { derived: union(inner.derived, derived), indirect: union(inner.indirect, indirect) };
      this.add(field, changed(inner, sources), filters, at);
    });
  }

  /** Reports unknown columns, unless a `*` in the statement has already done so at a more exact position. */
  reportUnknown(value: Value, at: number): void {
    if (value.copied !== NONE && !this.problems.hasFrom('UNKNOWN_SCHEMA', at))
      this.problems.report('UNKNOWN_SCHEMA', at, unknownColumns(value));
  }

  private link(to: ColumnRef, direct: readonly Sources[], indirect: readonly Sources[], at: number): void {
    const columns = getOrAdd(this.written, to.table, () => new Map<string, Written>());
    const name = to.column.toLowerCase();
    const earlier = columns.get(name);
    const start = this.edges.length;
    const bySource = this.indexed(earlier);
    const linkAll = (sources: Sources, kind: Kind): void => {
      for (const source of membersOf(sources)) {
        if (source.ref.column === '') this.reportUnknown(changed(UNKNOWN, { copied: setOf([source]) }), at);
        else this.linkOne({ from: source.ref, to, kind }, bySource, at);
      }
    };
    for (const sources of direct) linkAll(sources, 'DIRECT');
    for (const sources of indirect) if (this.keepsIndirect) linkAll(sources, 'INDIRECT');
    columns.set(name, earlier ? bySource : { start, end: this.edges.length });
  }

  private indexed(written: Written | undefined): Map<string, ColumnEdge> {
    if (written instanceof Map) return written;
    return new Map(
      written && this.edges.slice(written.start, written.end).map((edge) => [keyOf(edge.from), edge]),
    );
  }

  /** A pair of columns has one edge. If it is found both as DIRECT and as INDIRECT, it is DIRECT. */
  private linkOne(edge: ColumnEdge, bySource: Map<string, ColumnEdge>, at: number): void {
    const key = keyOf(edge.from);
    const known = bySource.get(key);
    if (known && (known.kind === 'DIRECT' || edge.kind === 'INDIRECT')) return;
    if (edge.kind === 'DIRECT' && this.directCount++ >= LIMITS.edges) throw new LimitExceeded(TOO_MANY);
    if (known) known.kind = 'DIRECT';
    else {
      bySource.set(key, edge);
      this.edges.push(edge);
    }
    if (this.keepsIndirect && this.edges.length > LIMITS.edges) {
      this.keepsIndirect = false;
      this.problems.report('LIMIT_EXCEEDED', at, `${TOO_MANY}, so the INDIRECT ones are left out`);
    }
  }
}
