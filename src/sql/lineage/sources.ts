import { getOrAdd } from '../../model/collections.js';
import { spend } from '../common/limits.js';
import type { ColumnRef, Field, Subtype } from '../common/types.js';
import type { Shown } from './evidence.js';

/** BigQuery stores no STRUCT that is nested deeper. It also keeps `SET x = x.a` in a loop from going on for ever. */
const DEEPEST_PATH = 16;

/** A column of a real table, or a field within one. With an empty path, it is the row of an unknown table. */
export class Source {
  private children?: Map<string, Source>;
  /** The source that this is a field of, if only the SQL says so. */
  private parent?: Source;
  private uses?: Map<Subtype, Source>;

  /** `field` is undefined if the table's schema is not known. An indirect source has a `subtype`. */
  constructor(
    readonly ref: ColumnRef,
    readonly shown: Shown,
    private readonly field?: Field,
    private readonly depth = 0,
    readonly subtype?: Subtype,
  ) {}

  /** The source of one field. BigQuery matches STRUCT fields by position, and the inside of JSON has no path. */
  narrowed(name: string, position?: number): Source | undefined {
    const { field, ref, shown, depth } = this;
    if (field?.fields?.length) {
      const inner = position === undefined ? named(field.fields, name) : field.fields[position];
      return inner && this.child(inner.name, inner);
    }
    if (depth >= DEEPEST_PATH || (field?.type && field.type !== 'RECORD')) return this;
    if (ref.column !== '' && shown.isScalar()) return this;
    if (name === '') return field && this;
    // If a schema lists a STRUCT without its fields, edges end at the column, which is all that a catalog has.
    // A column of no known type is as open as one of a table with no schema.
    return field?.type ? this.child(name, field, ref) : this.child(name);
  }

  /**
   * For a source that is used as JSON: the column that holds it. Any step of `a.b.c` could be a key within the JSON,
   * so the path is kept only as far as it is shown to lead through STRUCTs.
   */
  jsonColumn(): Source {
    return this.parent && !this.parent.shown.isStruct() ? this.parent.jsonColumn() : this;
  }

  /** The same column, used indirectly. */
  usedAs(subtype: Subtype): Source {
    if (combined(this.subtype, subtype) === this.subtype) return this;
    this.uses ??= new Map();
    return getOrAdd(
      this.uses,
      subtype,
      () => new Source(this.ref, this.shown, this.field, this.depth, subtype),
    );
  }

  private child(name: string, field?: Field, sameRef?: ColumnRef): Source {
    const { table, column } = this.ref;
    this.children ??= new Map();
    return getOrAdd(this.children, name.toLowerCase(), () => {
      const ref = sameRef ?? { table, column: column === '' ? name : `${column}.${name}` };
      const child = new Source(ref, this.shown.field(name), field, this.depth + 1);
      if (!field && column !== '') child.parent = this;
      return child;
    });
  }
}

/** The subtype of a source that is used in one way, within a value that is used in another. Choosing rows prevails. */
function combined(inner: Subtype | undefined, outer: Subtype): Subtype {
  return inner === undefined || inner === 'CONDITIONAL' ? outer : inner;
}

function named(fields: readonly Field[] | undefined, name: string): Field | undefined {
  const key = name.toLowerCase();
  spend(fields?.length ?? 0);
  return fields?.find((field) => field.name.toLowerCase() === key);
}

/**
 * A set of sources. A large one only points to its parts until it is listed,
 * so that a long chain of unions takes linear time.
 */
export interface Sources {
  members: readonly Source[];
  parts?: readonly Sources[];
  /** The members of the parts are used indirectly, in this way. */
  subtype?: Subtype;
}

export const NONE: Sources = { members: [] };

const SMALL = 12;

export function union(a: Sources, b: Sources): Sources {
  if (a === b || b === NONE) return a;
  if (a === NONE) return b;
  if (a.parts || b.parts || Math.max(a.members.length, b.members.length) > SMALL)
    return { members: [], parts: [a, b] };
  const added = b.members.filter((source) => !a.members.includes(source));
  return added.length === 0 ? a : { members: a.members.concat(added) };
}

export function unionOf<T>(items: readonly T[], sourcesOf: (item: T) => Sources): Sources {
  let all = NONE;
  for (const item of items) all = union(all, sourcesOf(item));
  return all;
}

/** Marks the sources as indirect ones of this subtype. */
export function usedAs(sources: Sources, subtype: Subtype): Sources {
  if (sources.parts || sources.members.length > SMALL) return { members: [], parts: [sources], subtype };
  const members = sources.members.map((source) => source.usedAs(subtype));
  return setOf(members.length > 1 ? [...new Set(members)] : members);
}

export function setOf(members: readonly Source[]): Sources {
  return members.length === 0 ? NONE : { members };
}

export function membersOf(sources: Sources): readonly Source[] {
  if (sources.parts) {
    sources.members = listed(sources);
    sources.parts = undefined;
    sources.subtype = undefined;
  }
  spend(sources.members.length);
  return sources.members;
}

/** A part is visited once for each subtype under which it is reached. */
function listed(sources: Sources): Source[] {
  const members = new Set<Source>();
  const reached = new Map<Subtype | undefined, Set<Sources>>();
  const pending: { part: Sources; outer?: Subtype }[] = [{ part: sources }];
  // Iterating an array also visits what is added meanwhile.
  for (const { part, outer } of pending) {
    const subtype = outer ? combined(part.subtype, outer) : part.subtype;
    const visited = getOrAdd(reached, subtype, () => new Set());
    if (visited.has(part)) continue;
    visited.add(part);
    spend(2 + part.members.length);
    for (const member of part.members) members.add(subtype ? member.usedAs(subtype) : member);
    for (const inner of part.parts ?? []) pending.push({ part: inner, outer: subtype });
  }
  return [...members];
}
