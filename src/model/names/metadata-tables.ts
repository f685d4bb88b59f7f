/** Table formats offer a table's metadata and versions as further tables, such as `db.orders.snapshots`. */
import { type DatasetName, joinParts, nameParts } from './dataset-name.js';

/** Those of Iceberg, Delta, Hive, Hudi and Paimon. */
const METADATA_TABLE =
  /^(?:(?:all_)?(?:(?:data_|delete_)?files|manifests|entries)|snapshots|history|partitions|refs|metadata_log_entries|position_deletes|properties|timeline|schemas|options)$/i;
/** Iceberg's names for the changes, a branch or an old version of a table. */
const VERSION = /^(?:changes|(?:branch|tag|snapshot_id|at_timestamp)_.+)$/i;
const CATALOG = /^(?:hive|hive_metastore|iceberg|delta|.*catalog)$/i;

/** The most parts that a table's own name has, in the stores that do not nest schemas. */
const MOST_PARTS: Record<string, number | undefined> = {
  glue: 2,
  hive: 2,
  hive2: 2,
  impala: 2,
  gcp_lakehouse: 2,
  awsathena: 3,
  databricks: 3,
  presto: 3,
  spark: 3,
  starrocks: 3,
  trino: 3,
  unitycatalog: 3,
  'unity-catalog': 3,
};

export type DerivedTable = { kind: 'metadata' } | { kind: 'version'; table: string };

/** What the table is, if it is derived from another. `path` is where an event says that it is stored. */
export function derivedTable(table: DatasetName, path?: DatasetName): DerivedTable | undefined {
  if (!table.store.role) return undefined;
  const parts = nameParts(table.spelling);
  const last = parts.at(-1) ?? '';
  // Trino and Athena write `orders$snapshots`.
  if (METADATA_TABLE.test(/.\$(\w+)$/.exec(last)?.[1] ?? '')) return { kind: 'metadata' };

  const isMetadata = METADATA_TABLE.test(last);
  if (!(isMetadata || VERSION.test(last)) || !endsInSuffix(parts, table.store.scheme, path)) return undefined;
  return isMetadata ? { kind: 'metadata' } : { kind: 'version', table: joinParts(parts.slice(0, -1)) };
}

/** A real table may be called `history` too. So the name must have a part too many, or the path be that of the part before. */
function endsInSuffix(parts: string[], scheme: string, path: DatasetName | undefined): boolean {
  if (parts.length < 3 || (path && isFolderOf(path, parts.at(-1)))) return false;
  if (path && isFolderOf(path, parts.at(-2))) return true;
  const startsWithCatalog = parts.length === 3 && CATALOG.test(parts[0] ?? '');
  return !startsWithCatalog && parts.length > (MOST_PARTS[scheme] ?? Infinity);
}

/** Whether the path ends in the table's name. Some catalogs add an id to it. */
export function isFolderOf({ ref }: DatasetName, table = ''): boolean {
  const folder = ref.name.slice(ref.name.lastIndexOf('/') + 1);
  return folder.replace(/[-_][0-9a-f-]{32,36}$/, '').toLowerCase() === table.toLowerCase();
}
