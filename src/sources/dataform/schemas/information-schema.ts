/** Reads the rows of BigQuery's views `INFORMATION_SCHEMA.COLUMNS` and `COLUMN_FIELD_PATHS`. */
import { z } from 'zod';
import { getOrAdd, greatest, groupBy } from '../../../model/collections.js';
import { excerpt } from '../../../model/gaps.js';
import { parseOrNothing } from '../../../clients/http/http.js';
import { analyzeSql } from '../../../sql/analyze.js';
import type { BigQueryField, TableLookup } from '../analysis/reading.js';

const ROWS_SHOWN_BY_BQ = 100;

/** CSV has an empty cell where JSON has null, and `bq query` writes NULL. */
const cell = z
  .union([z.string(), z.number()])
  .nullish()
  .transform((value) => (value === 'NULL' ? undefined : String(value ?? '').trim() || undefined));

export const ColumnRow = z.object({
  table_catalog: cell,
  table_schema: cell,
  table_name: cell,
  column_name: cell.pipe(z.string({ error: 'is empty' })),
  field_path: cell,
  ordinal_position: cell.pipe(z.coerce.number<string>({ error: 'is not a number' }).optional()),
  data_type: cell,
  is_hidden: cell.catch(undefined),
  description: cell,
  policy_tags: z
    .preprocess((tags) => (typeof tags === 'string' ? parseOrNothing(tags) : tags), z.array(z.string()))
    .catch([]),
});
export type ColumnRow = z.infer<typeof ColumnRow>;

/** By the table's name, as far as the rows give it. The name is empty if they have no `table_name`. */
export function tablesOfRows(rows: readonly ColumnRow[]): Map<string, TableLookup> {
  const nameOf = ({ table_catalog: project, table_schema: dataset, table_name: table }: ColumnRow): string =>
    table ? [dataset && project, dataset, table].filter(Boolean).join('.') : '';
  const types = new Map<string, BigQueryField | undefined>();
  const typeOf = (text: string) => structuredClone(getOrAdd(types, text, () => parseType(text)));
  // Hidden rows are pseudocolumns, such as `_PARTITIONTIME`.
  const shown = rows.filter(({ is_hidden: isHidden }) => isHidden?.toUpperCase() !== 'YES');
  const tables = new Map(Array.from(groupBy(shown, nameOf), ([name, ofTable]) => [name, tableOf(ofTable, typeOf)]));
  const last = rows.at(-1);
  if (last && rows.length === ROWS_SHOWN_BY_BQ) {
    const reason = `its columns may be cut off: bq query stops at ${ROWS_SHOWN_BY_BQ} rows without --max_rows. If they are not, give the table in a file from bq show`;
    tables.set(nameOf(last), unreadable(reason));
  }
  return tables;
}

/** A part of a table's columns must not pass for all of them, or a `*` would get too few. */
function tableOf(rows: readonly ColumnRow[], typeOf: (text: string) => BigQueryField | undefined): TableLookup {
  const pathOf = (row: ColumnRow): string[] => (row.field_path ?? row.column_name).split('.');
  const parentsFirst = rows.toSorted(
    (a, b) => pathOf(a).length - pathOf(b).length || (a.ordinal_position ?? 0) - (b.ordinal_position ?? 0),
  );
  const root: BigQueryField = { name: '' };
  for (const row of parentsFirst) {
    const field = pathOf(row).reduce(childOf, root);
    if (row.data_type && !field.type) {
      const typed = typeOf(row.data_type);
      if (!typed) return unreadable(`the type of ${row.column_name} cannot be read: ${excerpt(row.data_type, 100)}`);
      Object.assign(field, typed, { name: field.name });
    }
    if (row.description) field.description = row.description;
    if (row.policy_tags.length > 0) field.policyTags = { names: row.policy_tags };
  }
  const { fields = [] } = root;
  const lastPosition = greatest(rows.map((row) => row.ordinal_position ?? 0));
  return fields.length < lastPosition
    ? unreadable(`only ${fields.length} of at least ${lastPosition} columns are listed. Give bq query --max_rows`)
    : { outcome: 'found', metadata: { fields } };
}

function unreadable(reason: string): TableLookup {
  return { outcome: 'unreadable', reason };
}

function childOf(parent: BigQueryField, name: string): BigQueryField {
  const fields = (parent.fields ??= []);
  const known = fields.find((field) => field.name === name);
  if (known) return known;
  const field = { name };
  fields.push(field);
  return field;
}

/** Reads a type such as `ARRAY<STRUCT<sku STRING>>`, as the definition of a column. */
function parseType(type: string): BigQueryField | undefined {
  const { outputs, problems } = analyzeSql({ sql: `CREATE TABLE p.d.t (c ${type})` });
  const columns = outputs['p.d.t'];
  return problems.length === 0 && columns?.length === 1 ? columns[0] : undefined;
}
