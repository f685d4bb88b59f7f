import { getOrAdd } from '../../model/collections.js';
import type { Problems } from '../common/problems.js';
import type { Field } from '../common/types.js';
import type { Path } from '../syntax/ast.js';
import type { Context } from './analysis.js';
import { Shown } from './evidence.js';
import { ga4Schema } from './ga4.js';
import { Source } from './sources.js';
import { blank, changed, structOf, UNKNOWN, type Value } from './values.js';

/** Metadata views, which do not count as tables. */
const METADATA = /(?:^|\.)(?:INFORMATION_SCHEMA\.[^.]+|__TABLES(?:_SUMMARY)?__)$/i;

/**
 * As `project.dataset.table`, or undefined for a metadata view and a name that lacks a part. The name is split from the
 * right, as `example.com:project` has a dot of its own.
 */
export function qualified(
  { parts }: Path,
  defaultProject?: string,
  defaultDataset?: string,
): string | undefined {
  const written = parts.join('.');
  if (METADATA.test(written)) return undefined;
  const pieces = written.split('.');
  const table = pieces.pop()?.replace(/\$\w+$/, '');
  const dataset = pieces.pop() ?? defaultDataset;
  const project = pieces.length > 0 ? pieces.join('.') : defaultProject;
  return project && dataset && table ? `${project}.${dataset}.${table}` : undefined;
}

/** The real tables: their names, and their columns as given or as the script has left them. */
export class Catalog {
  project: string | undefined;
  dataset: string | undefined;
  readonly created = new Set<string>();
  /** Undefined where the script has left a table with columns that are not known. */
  private readonly redefined = new Map<string, Field[] | undefined>();

  private readonly dropped = new Set<string>();
  private readonly rows = new Map<string, Value>();

  constructor(
    private readonly context: Context,
    private readonly problems: Problems,
  ) {
    this.project = context.defaultProject;
    this.dataset = context.defaultDataset;
  }

  /** Like `qualified`, and reports a name that lacks a part. */
  qualify(path: Path): string | undefined {
    const name = qualified(path, this.project, this.dataset);
    const written = path.parts.join('.');
    if (name !== undefined || METADATA.test(written)) return name;
    const lacking = written.includes('.') || this.dataset ? 'project' : 'dataset';
    this.problems.report(
      'UNQUALIFIED_TABLE',
      path.at,
      `${written} names no ${lacking}, and there is no default`,
    );
    return undefined;
  }

  fields(table: string): readonly Field[] | undefined {
    if (this.redefined.has(table)) return this.redefined.get(table);
    return this.context.schemaOf(table) ?? ga4Schema(table);
  }

  /** What the project shows of a table, apart from its schema. */
  shown(table: string): Shown {
    return Shown.table(table, this.context.evidence, this.context.questions);
  }

  /** A row whose every column is a copy of the table's. */
  row(table: string): Value {
    return getOrAdd(this.rows, table, () => {
      const fields = this.fields(table);
      const shown = this.shown(table);
      if (!fields)
        return changed(UNKNOWN, { copied: { members: [new Source({ table, column: '' }, shown)] } });
      return structOf(
        (this.context.revise?.(table, fields) ?? fields).map((field) => {
          const copied = {
            members: [new Source({ table, column: field.name }, shown.field(field.name), field)],
          };
          return { name: field.name, value: changed(blank(field), { copied }) };
        }),
      );
    });
  }

  create(table: string, fields: Field[] | undefined): void {
    this.created.add(table);
    this.dropped.delete(table);
    this.redefine(table, fields);
  }

  /** A dropped table keeps its columns, since the DROP may be in a branch that does not run. */
  drop(table: string): void {
    this.created.delete(table);
    this.dropped.add(table);
  }

  redefine(table: string, fields: Field[] | undefined): void {
    this.redefined.set(table, fields);
    this.rows.delete(table);
  }

  /** The columns of each table that the script has created or altered. Undefined where they are not all known. */
  outputs(): Map<string, Field[] | undefined> {
    return new Map([...this.redefined].filter(([table]) => !this.dropped.has(table)));
  }
}
