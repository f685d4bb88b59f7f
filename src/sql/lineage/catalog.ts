import { getOrAdd } from '../../model/collections.js';

import type { Problems } from '../common/problems.js';
import type { Path } from '../syntax/ast.js';
import type { Field, SqlInput } from '../common/types.js';
import { Source } from './sources.js';
import { blank, changed, structOf, UNKNOWN, type Value } from './values.js';

/** Metadata views, which do not count as tables. */
const METADATA = /(?:^|\.)(?:INFORMATION_SCHEMA\.[^.]+|__TABLES(?:_SUMMARY)?__)$/i;

/** The real tables: their names, and their columns as given or as the script has left them. */
export class Catalog {
  project: string | undefined;
  dataset: string | undefined;

  private readonly schemas: NonNullable<SqlInput['schemas']>;
  /** Undefined where the script has left a table with columns that are not known. */
  private readonly redefined = new Map<string, Field[] | undefined>();
  private readonly created = new Set<string>();
  private readonly rows = new Map<string, Value>();

  constructor(
    { schemas = {}, defaultProject, defaultDataset }: SqlInput,
    private readonly problems: Problems,
  ) {
    this.schemas = schemas;
    this.project = defaultProject;
    this.dataset = defaultDataset;
  }

  /** As `project.dataset.table`. It is split from the right, as `example.com:project` has a dot of its own. */
  qualify({ parts, at }: Path): string | undefined {
    const written = parts.join('.');
    if (METADATA.test(written)) return undefined;
    const pieces = written.split('.');
    const table = pieces.pop()?.replace(/\$\w+$/, '');
    const dataset = pieces.pop() ?? this.dataset;
    const project = pieces.length > 0 ? pieces.join('.') : this.project;
    if (project && dataset && table) return `${project}.${dataset}.${table}`;
    const message = `${written} names no ${dataset ? 'project' : 'dataset'}, and there is no default`;
    this.problems.report('UNQUALIFIED_TABLE', at, message);
    return undefined;
  }

  fields(table: string): readonly Field[] | undefined {
    if (this.redefined.has(table)) return this.redefined.get(table);
    if (Object.hasOwn(this.schemas, table)) return nonEmpty(this.schemas[table]);
    if (!table.endsWith('*')) return undefined;
    return this.newestShard(table.slice(0, -1)) ?? this.widerWildcard(table.slice(0, -1));
  }

  /** A row whose every column is a copy of the table's. */
  row(table: string): Value {
    return getOrAdd(this.rows, table, () => {
      const fields = this.fields(table);
      if (!fields) return changed(UNKNOWN, { copied: { members: [new Source(table, '')] } });
      return structOf(
        fields.map((field) => {
          const copied = { members: [new Source(table, field.name, field)] };
          return { name: field.name, value: changed(blank(field), { copied }) };
        }),
      );
    });
  }

  create(table: string, fields: Field[] | undefined): void {
    this.created.add(table);
    this.redefine(table, fields);
  }

  /** A dropped table keeps its columns, since the DROP may be in a branch that does not run. */
  drop(table: string): void {
    this.created.delete(table);
  }

  redefine(table: string, fields: Field[] | undefined): void {
    this.redefined.set(table, fields);
    this.rows.delete(table);
  }

  outputs(): Record<string, Field[]> {
    return Object.fromEntries(
      [...this.created].flatMap((table) => {
        const fields = this.redefined.get(table);
        return fields ? [[table, fields]] : [];
      }),
    );
  }

  /** The schema of `events_*` serves for `events_2026*`. */
  private widerWildcard(prefix: string): readonly Field[] | undefined {
    for (let end = prefix.length - 1; end > prefix.lastIndexOf('.'); end--) {
      const name = `${prefix.slice(0, end)}*`;
      if (Object.hasOwn(this.schemas, name)) return nonEmpty(this.schemas[name]);
    }
    return undefined;
  }

  /** Dates sort by name. `events_20260101` is preferred to `events_intraday_20260101`, which also matches. */
  private newestShard(prefix: string): readonly Field[] | undefined {
    const rank = (name: string): string => `${Number(/^\d*$/.test(name.slice(prefix.length)))}${name}`;
    let newest: string | undefined;
    for (const name of Object.keys(this.schemas))
      if (name.startsWith(prefix) && (newest === undefined || rank(name) > rank(newest))) newest = name;
    return newest === undefined ? undefined : nonEmpty(this.schemas[newest]);
  }
}

/** Every table has columns, so an empty list means that they are not known. */
function nonEmpty(fields: readonly Field[] | undefined): readonly Field[] | undefined {
  return fields?.length ? fields : undefined;
}
