/** What must hold of the bucket, the dataset and the tables before a load. */
import { GoogleError } from '../../clients/google/errors.js';
import { messageOf } from '../../runtime/errors.js';
import { allFinished, type Task } from '../../runtime/waiting.js';
import type { Bucket } from './client/bucket.js';
import type { BigQueryDataset, Expiry, Field, StoredDataset, StoredTable } from './client/dataset.js';
import type { BigQueryJobs } from './client/jobs.js';
import { datasetOf, explaining, SetupError } from './errors.js';
import { evolve, fieldsOf, type Table } from './schema.js';
import type { BigQueryDestinationSettings as Settings } from './settings.js';
import { TABLES } from './tables.js';

/** What one write or one check works with. */
export interface Warehouse extends Task {
  dataset: BigQueryDataset;
  jobs: BigQueryJobs;
  bucket: Bucket;
  settings: Settings;
}

const DESCRIPTION = 'The data catalog, lineage, quality history and run reports that Tributary keeps.';

const isSame = (a: string, b: string): boolean => a.toLowerCase() === b.toLowerCase();

/** It is done for every batch, so a table that someone has dropped or altered is noticed before the merge. */
export async function prepare(warehouse: Warehouse): Promise<void> {
  const { settings, dataset, log } = warehouse;
  await verifyBucket(warehouse);
  const defaults = await verifiedDataset(warehouse);
  if (!defaults) {
    await explaining('create dataset', settings, dataset.create(settings.location, DESCRIPTION));
    log.info({ dataset: datasetOf(settings) }, 'Created the BigQuery dataset');
  }
  await explaining(
    'use dataset',
    settings,
    allFinished(TABLES.map((table) => prepareTable(warehouse, table, defaults))),
  );
}

export async function verifyBucket({ settings, bucket }: Warehouse): Promise<void> {
  const location = await explaining('read bucket', settings, bucket.location());
  if (isSame(location, settings.location)) return;
  throw new SetupError(
    `GCS staging bucket location ${location} does not match BigQuery location ${settings.location}`,
    `Use a bucket in ${settings.location}, or set location to ${location} and use a dataset there.`,
  );
}

/** Undefined if it does not exist. */
export async function verifiedDataset({ settings, dataset }: Warehouse): Promise<StoredDataset | undefined> {
  const stored = await explaining('use dataset', settings, dataset.find());
  if (!stored || isSame(stored.location, settings.location)) return stored;
  throw new SetupError(
    `BigQuery dataset location ${stored.location} does not match configured location ${settings.location}`,
    `Use a dataset in ${settings.location}, or set location to ${stored.location} and use a bucket there.`,
  );
}

/** The schema that a stored table needs, if it is not the one that it has. Throws if none will do. */
export function neededFields(settings: Settings, table: Table, stored: StoredTable): Field[] | undefined {
  const subject = `BigQuery destination table ${datasetOf(settings)}.${table.name}`;
  if (stored.type !== 'TABLE')
    throw new SetupError(`${subject} is a ${stored.type}`, 'Rename it, or use another dataset.');
  if (stored.requiresPartitionFilter)
    throw new SetupError(
      `${subject} requires a partition filter, which is incompatible with a MERGE by key`,
      'Disable require_partition_filter on it. Where policy demands the filter, enforce it on a table or view downstream.',
    );
  const { fields, refusals } = evolve(table, stored.fields);
  if (refusals.length === 0) return fields;
  throw new SetupError(
    `${subject} cannot take the rows: ${refusals.join('; ')}`,
    `Widen or drop the column. After dropping one, run: tributary replay --from catalog --destination ${settings.name}`,
  );
}

async function prepareTable(
  warehouse: Warehouse,
  table: Table,
  defaults: StoredDataset | undefined,
): Promise<void> {
  const { settings, dataset, log } = warehouse;
  const stored = (await dataset.findTable(table.name)) ?? (await createTable(warehouse, table, defaults));
  if (!stored) return;
  const fields = neededFields(settings, table, stored);
  if (!isLabelled(stored)) await clearInheritedExpiry(warehouse, table, stored, defaults);
  if (!fields) return;
  await dataset.setFields(table.name, fields);
  log.info({ table: table.name }, 'Extended the schema of a BigQuery table');
}

/** Gives the new table if it has inherited an expiry, and so is not ready yet. */
async function createTable(
  { dataset, log }: Warehouse,
  table: Table,
  defaults: StoredDataset | undefined,
): Promise<StoredTable | undefined> {
  const inherits = hasDefaultExpiry(defaults);
  const labels = inherits ? undefined : EXPIRY_LABELS;
  await dataset.createTable(table.name, { ...table, fields: fieldsOf(table), labels });
  log.info({ table: table.name }, 'Created a BigQuery table');
  if (!inherits) return undefined;
  const created = await dataset.findTable(table.name);
  if (!created)
    throw new GoogleError(`BigQuery does not show the new table ${table.name} yet`, { isTransient: true });
  return created;
}

async function clearInheritedExpiry(
  { dataset, log }: Warehouse,
  { name }: Table,
  stored: StoredTable,
  defaults: StoredDataset | undefined,
): Promise<void> {
  const { inherited } = expiriesOf(stored, defaults);
  try {
    await dataset.clearExpiries(name, stored, inherited, EXPIRY_LABELS);
    if (inherited.length > 0)
      log.info({ table: name }, 'Removed the expiry that a BigQuery table had inherited');
  } catch (error) {
    // No row is at risk for lack of the label alone, so that must not hold the export up.
    if (inherited.length > 0 || !(error instanceof GoogleError)) throw error;
    log.debug({ table: name, error: messageOf(error) }, 'Could not label a BigQuery table');
  }
}

/**
 * A new table inherits its dataset's default expiry, and BigQuery offers no way to create one without.
 * So an inherited expiry is taken off afterwards, once. The label says that this has been seen to, and
 * any expiry of a labelled table is one that a person has set.
 */

const LABEL = 'tributary-expiry';
export const EXPIRY_LABELS = { [LABEL]: 'not-inherited' };

/** BigQuery need not read its clock only once for the two times of a new table. */
const TOLERANCE_MS = 60_000;

export function hasDefaultExpiry(dataset: StoredDataset | undefined): boolean {
  return Boolean(dataset?.defaultTableExpirationMs) || Boolean(dataset?.defaultPartitionExpirationMs);
}

export function isLabelled({ labels }: StoredTable): boolean {
  return LABEL in labels;
}

/** BigQuery does not record where an expiry came from, so one that equals the default is taken for inherited. */
export function expiriesOf(
  table: StoredTable,
  dataset: StoredDataset | undefined,
): { inherited: Expiry[]; deliberate: Expiry[] } {
  const { createdAt, expiresAt, partitioning } = table;
  const { defaultTableExpirationMs = 0, defaultPartitionExpirationMs = 0 } = dataset ?? {};
  const found = { inherited: [] as Expiry[], deliberate: [] as Expiry[] };
  const note = (expiry: Expiry, isDefault: boolean): void => {
    (isDefault && !isLabelled(table) ? found.inherited : found.deliberate).push(expiry);
  };
  if (expiresAt) {
    const offBy = Math.abs(expiresAt - createdAt - defaultTableExpirationMs);
    note('table', defaultTableExpirationMs > 0 && offBy < TOLERANCE_MS);
  }
  if (partitioning?.expirationMs)
    note('partitions', partitioning.expirationMs === defaultPartitionExpirationMs);
  return found;
}
