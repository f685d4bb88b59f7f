/** Columns that an engine offers to the readers of a table, though the table does not have them. */
import type { Store } from './stores.js';

const IN_DATA_LAKES = [
  // Iceberg
  /^_(?:file|pos|spec_id|partition|last_updated_sequence_number|change_ordinal|commit_snapshot_id)$/,
  // Spark, Delta and Hudi
  /^_(?:metadata|tmp_metadata_row_index|_row_operation|_delta_internal_\w+)$/,
  /^_(?:change_type|commit_version|commit_timestamp)$/,
  /^_hoodie_(?:commit_time|commit_seqno|record_key|partition_path|file_name)$/,
  // Trino and Athena
  /^\$(?:path|file_size|file_modified_time|partition|bucket|row_id)$/,
  // Hive
  /^(?:input__file__name|block__offset__inside__file|row__id)$/,
];

const BY_SCHEME: Record<string, RegExp[] | undefined> = {
  bigquery: [/^_(?:partitiontime|partitiondate|table_suffix|file_name)$/],
  snowflake: [/^metadata\$\w+$/],
  postgres: [/^(?:ctid|tableoid|[xc]m(?:in|ax))$/],
  oracle: [/^(?:rowid|rownum|ora_rowscn)$/],
  redshift: [/^\$(?:path|size|spectrum_oid)$/],
};

/** Iceberg has these too, but so do many real tables. They count only beside another hidden column. */
const ALSO_COMMON = /^_(?:deleted|row_id)$/;

/** Whether the column, or the one that it is nested in, has the name of a hidden column of this store. */
export function isHiddenColumn(store: Store, column: string): boolean {
  const patterns = store.family === 'files' || store.role ? IN_DATA_LAKES : (BY_SCHEME[store.scheme] ?? []);
  const name = outermost(column);
  return patterns.some((pattern) => pattern.test(name));
}

export function withoutHiddenColumns<T extends { name: string }>(store: Store, columns: T[]): T[] {
  const visible = columns.filter(({ name }) => !isHiddenColumn(store, name));
  return visible.length < columns.length ? visible.filter(({ name }) => !ALSO_COMMON.test(name)) : columns;
}

function outermost(column: string): string {
  return column.split('.', 1).join().toLowerCase();
}
