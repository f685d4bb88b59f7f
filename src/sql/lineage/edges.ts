import { getOrAdd } from '../../model/collections.js';
import { figure, LimitExceeded, LIMITS, spend } from '../limits.js';
import type { Problems } from '../problems.js';
import type { ColumnEdge, ColumnRef } from '../types.js';
import { fieldName } from './data-types.js';
import { unknownColumns } from './fields.js';
import { keyOf, membersOf, NONE, setOf, type Sources, union } from './sources.js';
import { changed, UNKNOWN, type Value } from './values.js';

interface Output {
  ref: ColumnRef;
  /** By the source's table and column. */
  direct: Map<string, ColumnRef>;
  indirect: Map<string, ColumnRef>;
}

/** The edges found so far. INDIRECT ones multiply, so they are the first to go when there are too many. */
export class Edges {
  private readonly outputs = new Map<string, Output>();
  private readonly counts = { direct: 0, indirect: 0 };
  private keepsIndirect = true;

  constructor(private readonly problems: Problems) {}

  /** Records that the value is written to a column, in the rows that `filters` choose. */
  add(to: ColumnRef, value: Value, filters: Sources, at: number): void {
    const { copied, derived, indirect, struct } = value;
    if (!struct?.isBuilt) {
      this.link(to, 'direct', [copied, derived], at);
      this.link(to, 'indirect', [indirect, filters], at);
      return;
    }
    this.link(to, 'direct', [copied], at);
    struct.columns.forEach(({ name, value: inner, rest }, position) => {
      spend(10);
      if (rest) return this.reportUnknown(inner, at);
      const field = { table: to.table, column: `${to.column}.${fieldName(name, position)}` };
      const sources = { derived: union(inner.derived, derived), indirect: union(inner.indirect, indirect) };
      this.add(field, changed(inner, sources), filters, at);
    });
  }

  list(): ColumnEdge[] {
    const edges: ColumnEdge[] = [];
    for (const { ref, direct, indirect } of this.outputs.values()) {
      for (const from of direct.values()) edges.push({ from, to: ref, kind: 'DIRECT' });
      if (!this.keepsIndirect) continue;
      for (const [key, from] of indirect)
        if (!direct.has(key)) edges.push({ from, to: ref, kind: 'INDIRECT' });
    }
    return edges;
  }

  private link(to: ColumnRef, kind: 'direct' | 'indirect', sets: readonly Sources[], at: number): void {
    const output = getOrAdd(this.outputs, keyOf(to), () => ({
      ref: to,
      direct: new Map(),
      indirect: new Map(),
    }));
    for (const sources of sets) {
      if (kind === 'indirect' && !this.keepsIndirect) return;
      for (const source of membersOf(sources)) {
        if (source.ref.column === '') this.reportUnknown(changed(UNKNOWN, { copied: setOf([source]) }), at);
        else if (!output[kind].has(source.key)) {
          if (this.counts.direct + this.counts.indirect >= LIMITS.edges && this.overflows(kind, at)) return;
          output[kind].set(source.key, source.ref);
          this.counts[kind]++;
        }
      }
    }
  }

  /** Makes room, and tells whether the edge is to go too. */
  private overflows(kind: 'direct' | 'indirect', at: number): boolean {
    const message = `There are more than ${figure(LIMITS.edges)} edges`;
    if (this.counts.indirect === 0 && kind === 'direct') throw new LimitExceeded(message);
    this.problems.report('LIMIT_EXCEEDED', at, `${message}, so the INDIRECT ones are left out`);
    this.keepsIndirect = false;
    this.counts.indirect = 0;
    return kind === 'indirect';
  }

  /** A `*` in the statement may have said so already, at a better place. */
  reportUnknown(value: Value, at: number): void {
    if (value.copied !== NONE && !this.problems.hasFrom('UNKNOWN_SCHEMA', at))
      this.problems.report('UNKNOWN_SCHEMA', at, unknownColumns(value));
  }
}
