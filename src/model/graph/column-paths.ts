/**
 * The columns of a table as a tree. A _path_ is a dotted name, and stands for that column with all the fields in it.
 * It need not be listed: a STRUCT whose fields the catalog does not know still carries them.
 */
import { getOrAdd } from '../collections.js';
import { columnFinder } from '../columns.js';
import type { DetailedColumn } from './summary.js';

/** A cycle that wraps a STRUCT in another would make paths grow for ever, so deeper ones stand for their column. */
const MOST_UNLISTED_LEVELS = 3;
/** A cycle through many fields multiplies the paths in each round, so a table has only this many that are not listed. */
const MOST_UNLISTED_PATHS = 5000;
const STRUCT = /struct|record|row\b|object/i;

export class ColumnTree {
  private readonly find: (name: string) => DetailedColumn | undefined;
  private readonly fields = new Map<string, string[]>();
  private readonly unlisted = new Set<string>();

  constructor(readonly columns: readonly DetailedColumn[]) {
    this.find = columnFinder(columns);
    for (const { name } of columns)
      for (const parent of parentsOf(name)) getOrAdd(this.fields, parent, () => []).push(name);
  }

  has(name: string): boolean {
    return this.find(name) !== undefined;
  }

  /** The path as the table spells it. A name in another case counts only if the table lacks the exact one. */
  spell(path: string): string {
    const listed = this.find(path)?.name;
    if (listed !== undefined) return listed;
    const dot = path.lastIndexOf('.');
    return (dot < 0 ? '' : `${this.spell(path.slice(0, dot))}.`) + path.slice(dot + 1).toLowerCase();
  }

  /** The listed column that is the path, or else the nearest that holds it. */
  columnOf(path: string): string {
    return this.has(path) ? path : (parentsOf(path).find((parent) => this.has(parent)) ?? path);
  }

  /** The listed fields within the path, at any depth. */
  fieldsOf(path: string): string[] {
    return this.fields.get(path) ?? [];
  }

  /** Whether the path is listed, or no schema rules it out. */
  mayHave(path: string): boolean {
    if (this.has(path) || this.fields.has(path)) return true;
    const holder = parentsOf(path).find((parent) => this.has(parent));
    if (holder === undefined) return this.columns.every(({ isFromLineage }) => isFromLineage);
    return !this.isScalar(holder) && this.fieldsOf(holder).every((name) => this.find(name)?.isFromLineage);
  }

  /** The fields of the column that the other table's column lacks. If one is made of the other, any field may feed these. */
  fieldsUnlike(column: string, other: ColumnTree, otherColumn: string): string[] {
    return this.fieldsOf(column).filter((name) => !other.has(otherColumn + name.slice(column.length)));
  }

  /** Where a field, such as `.city`, ends up if its STRUCT flows into the column. A text made of it has no fields. */
  carry(column: string, field: string): string {
    const path = this.spell(column + field);
    if (this.has(path) || this.fields.has(path)) return path;
    const holder = parentsOf(path).find((parent) => this.has(parent)) ?? this.spell(column);
    const isTooDeep = parentsOf(path).length - parentsOf(holder).length > MOST_UNLISTED_LEVELS;
    const isTooMany = this.unlisted.size === MOST_UNLISTED_PATHS && !this.unlisted.has(path);
    if (isTooDeep || isTooMany || this.isScalar(holder)) return holder;
    this.unlisted.add(path);
    return path;
  }

  private isScalar(column: string): boolean {
    const { type } = this.find(column) ?? {};
    return type !== undefined && !STRUCT.test(type) && !this.fields.has(column);
  }
}

/** The STRUCTs that hold the path, the nearest first. */
export function parentsOf(path: string): string[] {
  const parents: string[] = [];
  for (let dot = path.lastIndexOf('.'); dot > 0; dot = path.lastIndexOf('.', dot - 1))
    parents.push(path.slice(0, dot));
  return parents;
}

/** Items by the path that each is about. */
export class PathIndex<T> {
  private readonly at = new Map<string, T[]>();
  private readonly within = new Map<string, T[]>();

  add(path: string, item: T): void {
    getOrAdd(this.at, path, () => []).push(item);
    for (const parent of parentsOf(path)) getOrAdd(this.within, parent, () => []).push(item);
  }

  exactlyAt(path: string): T[] {
    return this.at.get(path) ?? [];
  }

  /** Those of the path and of the fields in it. */
  under(path: string): T[] {
    return [...this.exactlyAt(path), ...(this.within.get(path) ?? [])];
  }

  /** Those that share any data with the path, which includes those of the STRUCTs that hold it. */
  overlapping(path: string): T[] {
    return [...this.under(path), ...parentsOf(path).flatMap((parent) => this.exactlyAt(parent))];
  }
}
