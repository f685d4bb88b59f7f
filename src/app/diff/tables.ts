/** Which columns each table has on one side of a change, also where a `*` reads a table whose schema is missing. */
import { tableRef } from '../../model/names/bigquery.js';
import { type Ref, refKey } from '../../model/ref.js';
import type { Column } from '../../model/statement.js';
import type { Star } from '../../sql/lineage/inspection.js';

/** The star of a table of which nothing tells where its other columns come from. */
export const ANY_COLUMNS: Star = { except: [] };
const ANYWHERE = '';
const MAY_HAVE_FIELDS = /RECORD|STRUCT|JSON|MAP|ROW|OBJECT|VARIANT|SUPER/i;

export const tableKey = (name: string): string => refKey(tableRef(name));

/** Whether the dotted path is that of the column, or of a field within it. */
export function isWithin(path: string, column: string): boolean {
  return `${path}.`.toLowerCase().startsWith(`${column}.`.toLowerCase());
}

export class Table {
  /** By dotted name in lower case. */
  readonly columns: ReadonlyMap<string, Column>;
  private readonly parents: ReadonlySet<string>;

  /** `origin` is `side` for a table that the base or the head builds, and `given` for one from `--schemas`. */
  constructor(
    readonly ref: Ref,
    readonly origin: 'side' | 'downstream' | 'given' | 'catalog',
    columns: readonly Column[],
    readonly stars: readonly Star[] = [],
  ) {
    this.columns = new Map(columns.map((column) => [column.name.toLowerCase(), column]));
    this.parents = new Set([...this.columns.keys()].flatMap(ancestorsOf));
  }

  hasFields(path: string): boolean {
    return this.parents.has(path.toLowerCase());
  }
}

/** Whether a table has a column: yes, no, or only if one of these tables has it, whose schemas are missing. */
export type Presence = boolean | ReadonlySet<string>;

/** The tables by `refKey`. */
export class Tables extends Map<string, Table> {
  presence(key: string, column: string): Presence {
    const path = column.toLowerCase();
    const [topLevel = ''] = path.split('.');
    const sources = new Set<string>();
    const reached = new Set([key]);
    for (const next of reached) {
      const table = this.get(next);
      if (!table) {
        sources.add(next);
        continue;
      }
      if (table.columns.has(path)) return true;
      const parent = ancestorsOf(path).findLast((one) => table.columns.has(one));
      if (parent !== undefined) {
        const { type = 'RECORD' } = table.columns.get(parent) ?? {};
        return !table.hasFields(parent) && MAY_HAVE_FIELDS.test(type) && new Set([ANYWHERE]);
      }
      for (const star of table.stars.filter(({ except }) => !except.includes(topLevel))) {
        const source = star.table === undefined ? ANYWHERE : tableKey(star.table);
        if (source === next) sources.add(ANYWHERE);
        else reached.add(source);
      }
    }
    return sources.size > 0 && sources;
  }

  /** The columns that the table is known to have, with those that its stars pass on, by dotted name in lower case. */
  knownColumns(key: string): Map<string, Column> {
    const known = new Map<string, Column>();
    for (const table of this.passedInto(key))
      for (const [path, column] of table.columns)
        if (!known.has(path) && this.presence(key, path) === true) known.set(path, column);
    return known;
  }

  /** The names that an EXCEPT leaves out on the way into the table. */
  exceptedNames(key: string): string[] {
    return this.passedInto(key).flatMap(({ stars }) => stars.flatMap(({ except }) => except));
  }

  /** Whether a `*` would bring a column of this name from each of the sources into the table, if they had one. */
  passesOn(key: string, column: string, sources: ReadonlySet<string>): boolean {
    const name = column.toLowerCase();
    const reached = new Set([key]);
    for (const next of reached)
      for (const { table, except } of this.get(next)?.stars ?? [])
        if (table !== undefined && !except.includes(name)) reached.add(tableKey(table));
    return [...sources].every((source) => reached.has(source));
  }

  /** The table, and those from which stars lead into it. */
  private passedInto(key: string): Table[] {
    const reached = new Set([key]);
    for (const next of reached)
      for (const { table } of this.get(next)?.stars ?? [])
        if (table !== undefined) reached.add(tableKey(table));
    return [...reached].flatMap((one) => this.get(one) ?? []);
  }
}

/** Whether the column, which the table has or may have `before`, is certainly missing `after`. */
export function isLost(before: Tables, after: Tables, key: string, column: string): boolean {
  const was = before.presence(key, column);
  const is = after.presence(key, column);
  if (typeof is === 'boolean') return was !== false && !is;
  // `SELECT *, 1 AS c FROM source` shows that the source has no `c`, since BigQuery refuses two columns of one name.
  return was === true && before.passesOn(key, column, is);
}

function ancestorsOf(path: string): string[] {
  return Array.from(path.matchAll(/\./g), ({ index }) => path.slice(0, index));
}
