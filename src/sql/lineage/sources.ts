import { getOrAdd } from '../../model/collections.js';
import { spend } from '../common/limits.js';
import type { ColumnRef, Field } from '../common/types.js';

/** BigQuery stores no STRUCT that is nested deeper. It also keeps `SET x = x.a` in a loop from going on for ever. */
const DEEPEST_PATH = 16;

/** A column of a real table, or a field within one. With an empty path, it is the row of an unknown table. */
export class Source {
  readonly ref: ColumnRef;
  private children?: Map<string, Source>;

  /** `field` is undefined if the table's schema is not known. */
  constructor(
    table: string,
    column: string,
    private readonly field?: Field,
    private readonly depth = 0,
  ) {
    this.ref = { table, column };
  }

  /** The source of one field. BigQuery matches STRUCT fields by position, and the inside of JSON has no path. */
  narrowed(name: string, position?: number): Source | undefined {
    const { field, ref, depth } = this;
    if (field ? !field.fields?.length : depth >= DEEPEST_PATH) return this;
    const inner = position === undefined ? named(field?.fields, name) : field?.fields?.[position];
    if (field ? !inner : name === '') return undefined;
    const spelled = inner?.name ?? name;
    const column = ref.column === '' ? spelled : `${ref.column}.${spelled}`;
    this.children ??= new Map();
    return getOrAdd(
      this.children,
      spelled.toLowerCase(),
      () => new Source(ref.table, column, inner, depth + 1),
    );
  }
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

export function setOf(members: readonly Source[]): Sources {
  return members.length === 0 ? NONE : { members };
}

export function membersOf(sources: Sources): readonly Source[] {
  if (sources.parts) {
    const members = new Set<Source>();
    // Iterating a Set also visits what is added meanwhile.
    const reached = new Set([sources]);
    for (const part of reached) {
      spend(2 + part.members.length);
      for (const member of part.members) members.add(member);
      if (part.parts) for (const inner of part.parts) reached.add(inner);
    }
    sources.members = [...members];
    sources.parts = undefined;
  }
  spend(sources.members.length);
  return sources.members;
}
