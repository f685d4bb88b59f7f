import { getOrAdd, groupBy } from '../../model/collections.js';
import { figure, LimitExceeded, LIMITS, spend } from '../common/limits.js';
import type { Problems } from '../common/problems.js';
import type { ColumnRef, RowUse, TracedEdge } from '../common/types.js';
import { fieldName } from './coercion.js';
import { requireKnown, unknownColumns } from './fields.js';
import { membersOf, NONE, setOf, type Source, type Sources, union } from './sources.js';
import { changed, type Column, UNKNOWN, type Value } from './values.js';

/** A column that ALTER TABLE renames, or else drops. */
export interface ColumnChange extends ColumnRef {
  renamedTo?: string;
}

/**
 * Where the edges into one column are. At first that is a range of the list. If the column is written again, which is
 * rare, they are indexed by source to find duplicates.
 */
type Written = { start: number; end: number } | Map<string, TracedEdge>;

const TOO_MANY = `There are more than ${figure(LIMITS.edges)} edges`;

export const keyOf = ({ table, column }: ColumnRef): string => `${table}\0${column.toLowerCase()}`;

/** A pair of columns has one edge. If it is found in several ways, the strongest counts. */
const strength = ({ kind, subtype }: TracedEdge): number =>
  kind === 'DIRECT' ? 2 : Number(subtype === 'CONDITIONAL');

/** The edges found so far. INDIRECT ones multiply, so they are the first to go when there are too many. */
export class Edges {
  readonly changes: ColumnChange[] = [];
  private edges: TracedEdge[] = [];
  /** By table, and by column in lower case. */
  private readonly written = new Map<string, Map<string, Written>>();
  /** By table: the sources that choose its rows. */
  private readonly filters = new Map<string, Set<Sources>>();
  private directCount = 0;
  private keepsIndirect = true;

  /** With `spreadsRowUses`, a source that chooses rows has an edge to each written column, and is no row use. */
  constructor(
    private readonly problems: Problems,
    private readonly spreadsRowUses = false,
  ) {}

  list(): TracedEdge[] {
    return this.keepsIndirect ? this.edges : this.edges.filter(({ kind }) => kind === 'DIRECT');
  }

  rowUses(): RowUse[] {
    return distinctRowUses(
      [...this.filters].flatMap(([table, sets]) =>
        [...sets].flatMap(({ members }) =>
          members.flatMap(({ ref, subtype = 'FILTER' }) =>
            ref.column === '' ? [] : { from: ref, table, subtype },
          ),
        ),
      ),
    );
  }

  /** Records that the value is written to a column, in the rows that `filters` choose. */
  add(to: ColumnRef, value: Value, filters: Sources, at: number): void {
    const { copied, derived, indirect, struct } = value;
    this.addRowUses(to.table, filters, at);
    if (!struct?.isBuilt)
      return this.link(to, [copied, derived], [indirect, this.spreadsRowUses ? filters : NONE], at);
    this.link(to, [copied], [], at);
    struct.columns.forEach((column, position) => {
      const { name, value: inner, rest } = column;
      spend(10);
      if (rest) return this.reportUnknown(column, at);
      const field = { table: to.table, column: `${to.column}.${fieldName(name, position)}` };
      const sources = { derived: union(inner.derived, derived), indirect: union(inner.indirect, indirect) };
      this.add(field, changed(inner, sources), filters, at);
    });
  }

  addRowUses(table: string, filters: Sources, at: number): void {
    if (filters === NONE || this.spreadsRowUses) return;
    const sets = getOrAdd(this.filters, table, () => new Set());
    if (sets.has(filters)) return;
    // Listing the members is charged to the budget, so it is done now and not when the result is read.
    for (const source of membersOf(filters)) this.isWholeRow(source, at);
    sets.add(filters);
  }

  /** Reports unknown columns: at their `*`, or else at the statement unless it already has such a problem. */
  reportUnknown(column: Column, at: number): void {
    requireKnown([column], this.problems);
    if (
      column.rest?.starAt === undefined &&
      column.value.copied !== NONE &&
      !this.problems.hasFrom('UNKNOWN_SCHEMA', at)
    )
      this.problems.report('UNKNOWN_SCHEMA', at, unknownColumns(column.value));
  }

  /** Makes the edges so far follow a column that is renamed or dropped. */
  follow(change: ColumnChange): void {
    this.changes.push(change);
    this.replace(afterChange(this.edges, change));
  }

  /** Makes the edges so far follow a table that is renamed. */
  move(table: string, name: string): void {
    const moved = (ref: ColumnRef): ColumnRef => (ref.table === table ? { ...ref, table: name } : ref);
    this.replace(
      distinctEdges(this.edges.map((edge) => ({ ...edge, from: moved(edge.from), to: moved(edge.to) }))),
    );
    const filters = [table, name].flatMap((one) => [...(this.filters.get(one) ?? [])]);
    this.filters.delete(table);
    this.filters.set(name, new Set(filters));
  }

  private replace(edges: TracedEdge[]): void {
    spend(5 * edges.length);
    this.edges = edges;
    this.written.clear();
    for (const edge of this.edges) {
      const columns = this.columnsOf(edge.to.table);
      const name = edge.to.column.toLowerCase();
      columns.set(name, this.indexed(columns.get(name)).set(keyOf(edge.from), edge));
    }
  }

  /** A whole row of a table with no schema is no column. It is reported instead. */
  private isWholeRow(source: Source, at: number): boolean {
    if (source.ref.column !== '') return false;
    this.reportUnknown({ name: undefined, value: changed(UNKNOWN, { copied: setOf([source]) }) }, at);
    return true;
  }

  private columnsOf(table: string): Map<string, Written> {
    return getOrAdd(this.written, table, () => new Map<string, Written>());
  }

  private link(to: ColumnRef, direct: readonly Sources[], indirect: readonly Sources[], at: number): void {
    const columns = this.columnsOf(to.table);
    const name = to.column.toLowerCase();
    const earlier = columns.get(name);
    const start = this.edges.length;
    const bySource = this.indexed(earlier);
    const linkAll = (sources: Sources, kind: TracedEdge['kind']): void => {
      for (const source of membersOf(sources)) {
        const { ref: from, subtype } = source;
        if (!this.isWholeRow(source, at))
          this.linkOne(subtype ? { from, to, kind, subtype } : { from, to, kind }, bySource, at);
      }
    };
    for (const sources of direct) linkAll(sources, 'DIRECT');
    for (const sources of indirect) if (this.keepsIndirect) linkAll(sources, 'INDIRECT');
    columns.set(name, earlier ? bySource : { start, end: this.edges.length });
  }

  private indexed(written: Written | undefined): Map<string, TracedEdge> {
    if (written instanceof Map) return written;
    return new Map(
      written && this.edges.slice(written.start, written.end).map((edge) => [keyOf(edge.from), edge]),
    );
  }

  private linkOne(edge: TracedEdge, bySource: Map<string, TracedEdge>, at: number): void {
    const key = keyOf(edge.from);
    const known = bySource.get(key);
    if (known && strength(known) >= strength(edge)) return;
    if (edge.kind === 'DIRECT' && this.directCount++ >= LIMITS.edges) throw new LimitExceeded(TOO_MANY);
    if (known) Object.assign(known, { kind: edge.kind, subtype: edge.subtype });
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

export function distinctEdges(edges: readonly TracedEdge[]): TracedEdge[] {
  const byPair = new Map<string, TracedEdge>();
  for (const edge of edges) {
    const key = `${keyOf(edge.from)}\0${keyOf(edge.to)}`;
    const known = byPair.get(key);
    if (!known || strength(edge) > strength(known)) byPair.set(key, edge);
  }
  return [...byPair.values()];
}

export function distinctRowUses(uses: readonly RowUse[]): RowUse[] {
  return [...new Map(uses.map((use) => [`${keyOf(use.from)}\0${use.table}\0${use.subtype}`, use])).values()];
}

/** Whether the column, or the STRUCT that holds it, is the one that changes. */
function isWithin(ref: ColumnRef, { table, column }: ColumnChange): boolean {
  return ref.table === table && `${ref.column.toLowerCase()}.`.startsWith(`${column.toLowerCase()}.`);
}

export function afterRename(ref: ColumnRef, change: ColumnChange): ColumnRef {
  const { table, column, renamedTo } = change;
  if (renamedTo === undefined || !isWithin(ref, change)) return ref;
  return { table, column: renamedTo + ref.column.slice(column.length) };
}

/** The edges once a column is renamed or dropped. What a dropped column fed is now fed by that column's own sources. */
export function afterChange(edges: readonly TracedEdge[], change: ColumnChange): TracedEdge[] {
  if (change.renamedTo !== undefined)
    return distinctEdges(
      edges.map((edge) => ({
        ...edge,
        from: afterRename(edge.from, change),
        to: afterRename(edge.to, change),
      })),
    );
  const isChanged = (ref: ColumnRef): boolean => isWithin(ref, change);
  const feeding = groupBy(
    edges.filter(({ from, to }) => isChanged(to) && !isChanged(from)),
    ({ to }) => keyOf(to),
  );
  const bridged: TracedEdge[] = [];
  for (const edge of edges) {
    if (isChanged(edge.to)) continue;
    const earlier = isChanged(edge.from) ? feeding.get(keyOf(edge.from)) : undefined;
    if (!earlier || bridged.length > LIMITS.edges) bridged.push(edge);
    else
      for (const first of earlier)
        bridged.push({ ...(strength(first) < strength(edge) ? first : edge), from: first.from, to: edge.to });
  }
  return distinctEdges(bridged);
}
