/** The script that applies a staged batch. Its text holds names and counts, and nothing from a row. */
import type { DatasetName } from '../../clients/google/bigquery.js';
import type { Table } from './schema.js';
import { LAST_EXPORT, VERSIONS } from './tables.js';

export interface StagingTable {
  name: string;
  rows: number;
}

export interface StagedBatch {
  /** The origins whose rows are to be replaced. Staged rows of any other are ignored. */
  versions: StagingTable;
  /** With no staging table, those origins are to have no row in it. */
  tables: ReadonlyMap<Table, StagingTable | undefined>;
}

const IS_ACCEPTED = '_origin IN (SELECT _origin FROM accepted)';

/**
 * Two MERGEs that only insert do not conflict in BigQuery, so two owners of an origin could each add its
 * rows. Hence one transaction, which first updates a row that all share: of two at once, one is aborted.
 */
export function mergeScript({ project, dataset }: DatasetName, { versions, tables }: StagedBatch): string {
  const path = ({ name }: { name: string }): string => `\`${project}.${dataset}.${name}\``;
  const staged = [versions, ...tables.values()].filter((staging) => staging !== undefined);
  const statements = [
    `INSERT INTO ${path(LAST_EXPORT)} (merged_at)
SELECT CAST(NULL AS TIMESTAMP) FROM UNNEST([1]) WHERE NOT EXISTS (SELECT 1 FROM ${path(LAST_EXPORT)})`,
    'BEGIN TRANSACTION',
    `UPDATE ${path(LAST_EXPORT)} SET merged_at = CURRENT_TIMESTAMP() WHERE TRUE`,
    // Another owner of the same batch may have deleted a staging table and made it again. Empty, it would mean removal.
    `SELECT IF(${staged.map((table) => `(SELECT COUNT(*) FROM ${path(table)}) = ${table.rows}`).join('\n  AND ')},
  TRUE, ERROR('A staging table has changed since its load'))`,
    ...acceptance(path(VERSIONS), path(versions)),
    ...Array.from(tables, ([table, staging]) =>
      staging ? merge(table, path(table), path(staging)) : `DELETE FROM ${path(table)} WHERE ${IS_ACCEPTED}`,
    ),
    'COMMIT TRANSACTION',
    'DROP TABLE accepted',
  ];
  return statements.map((statement) => `${statement};\n`).join('');
}

/**
 * Versions are offsets, so those of two deployments cannot be compared, and the later change wins. Nor is a
 * lower version that Kafka got an hour later a late write: its topic was made anew, and counts from 0.
 */
function acceptance(versions: string, staging: string): string[] {
  return [
    `CREATE TEMP TABLE accepted AS
SELECT incoming.* FROM ${staging} AS incoming LEFT JOIN ${versions} AS existing USING (_origin)
WHERE existing.version IS NULL OR incoming.version >= existing.version
  OR (incoming.deployment != existing.deployment AND incoming.changed_at >= existing.changed_at)
  OR incoming.changed_at > TIMESTAMP_ADD(existing.changed_at, INTERVAL 1 HOUR)`,
    `MERGE ${versions} AS existing USING accepted AS incoming ON existing._origin = incoming._origin
${upsert(VERSIONS)}`,
  ];
}

/** The full join adds a removal marker for each stored row that its origin no longer has. */
function merge(table: Table, target: string, staging: string): string {
  const values = columnsOf(table).filter((column) => column !== '`_id`');
  return `MERGE ${target} AS existing
USING (
  SELECT _id, ${values.map((column) => `staged.${column}`).join(', ')}
  FROM (SELECT * FROM ${staging} WHERE ${IS_ACCEPTED}) AS staged
  FULL JOIN (SELECT DISTINCT _id FROM ${target} WHERE ${IS_ACCEPTED}) AS former USING (_id)
) AS incoming ON existing._id = incoming._id
WHEN MATCHED AND incoming._origin IS NULL THEN DELETE
${upsert(table)}`;
}

function upsert(table: Table): string {
  const columns = columnsOf(table);
  return `WHEN MATCHED THEN UPDATE SET ${columns.map((column) => `${column} = incoming.${column}`).join(', ')}
WHEN NOT MATCHED THEN INSERT (${columns.join(', ')}) VALUES (${columns.map((column) => `incoming.${column}`).join(', ')})`;
}

function columnsOf({ columns }: Table): string[] {
  return Object.keys(columns).map((name) => `\`${name}\``);
}
