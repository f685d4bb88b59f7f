/** What must hold of the bucket, the dataset and the tables before a load. */
import { GoogleError } from '../../clients/google/errors.js';
import { messageOf } from '../../runtime/errors.js';
import { allFinished, type Task } from '../../runtime/waiting.js';
import type { Bucket } from './client/bucket.js';
import type { BigQueryDataset, Field, StoredDataset, StoredTable } from './client/dataset.js';
import type { BigQueryJobs } from './client/jobs.js';
import { expiriesOf, EXPIRY_LABELS, hasDefaultExpiry, isLabelled } from './expiry.js';
import { evolve, fieldsOf, type Table } from './schema.js';
import type { BigQueryDestinationSettings as Settings } from './settings.js';
import { TABLES } from './tables.js';
import { datasetOf, explaining, Trouble } from './troubles.js';

/** What one write or one check works with. */
export interface Site extends Task {
  dataset: BigQueryDataset;
  jobs: BigQueryJobs;
  bucket: Bucket;
  settings: Settings;
}

const DESCRIPTION = 'The data catalog, lineage, quality history and run reports that Tributary keeps.';

const isSame = (a: string, b: string): boolean => a.toLowerCase() === b.toLowerCase();

/** It is done for every batch, so a table that someone has dropped or altered is noticed before the merge. */
export async function prepare(site: Site): Promise<void> {
  const { settings, dataset, log } = site;
  await verifyBucket(site);
  const defaults = await verifiedDataset(site);
  if (!defaults) {
    await explaining('create dataset', settings, dataset.create(settings.location, DESCRIPTION));
    log.info({ dataset: datasetOf(settings) }, 'Created the BigQuery dataset');
  }
  await explaining(
    'use dataset',
    settings,
    allFinished(TABLES.map((table) => prepareTable(site, table, defaults))),
  );
}

export async function verifyBucket({ settings, bucket }: Site): Promise<void> {
  const location = await explaining('read bucket', settings, bucket.location());
  if (isSame(location, settings.location)) return;
  throw new Trouble(
    `GCS staging bucket location ${location} does not match BigQuery location ${settings.location}`,
    `Use a bucket in ${settings.location}, or set location to ${location} and use a dataset there.`,
  );
}

/** Undefined if it does not exist. */
export async function verifiedDataset({ settings, dataset }: Site): Promise<StoredDataset | undefined> {
  const stored = await explaining('use dataset', settings, dataset.find());
  if (!stored || isSame(stored.location, settings.location)) return stored;
  throw new Trouble(
    `BigQuery dataset location ${stored.location} does not match configured location ${settings.location}`,
    `Use a dataset in ${settings.location}, or set location to ${stored.location} and use a bucket there.`,
  );
}

/** The schema that a stored table needs, if it is not the one that it has. Throws if none will do. */
export function neededFields(settings: Settings, table: Table, stored: StoredTable): Field[] | undefined {
  const subject = `BigQuery destination table ${datasetOf(settings)}.${table.name}`;
  if (stored.type !== 'TABLE')
    throw new Trouble(`${subject} is a ${stored.type}`, 'Rename it, or use another dataset.');
  if (stored.requiresPartitionFilter)
    throw new Trouble(
      `${subject} requires a partition filter, which is incompatible with a MERGE by key`,
      'Disable require_partition_filter on it. Where policy demands the filter, enforce it on a table or view downstream.',
    );
  const { fields, refusals } = evolve(table, stored.fields);
  if (refusals.length === 0) return fields;
  throw new Trouble(
    `${subject} cannot take the rows: ${refusals.join('; ')}`,
    `Widen or drop the column. After dropping one, run: tributary replay --from catalog --destination ${settings.name}`,
  );
}

async function prepareTable(site: Site, table: Table, defaults: StoredDataset | undefined): Promise<void> {
  const { settings, dataset, log } = site;
  const stored = (await dataset.findTable(table.name)) ?? (await createTable(site, table, defaults));
  if (!stored) return;
  const fields = neededFields(settings, table, stored);
  if (!isLabelled(stored)) await clearInheritedExpiry(site, table, stored, defaults);
  if (!fields) return;
  await dataset.setFields(table.name, fields);
  log.info({ table: table.name }, 'Extended the schema of a BigQuery table');
}

/** Gives the new table if it has inherited an expiry, and so is not ready yet. */
async function createTable(
  { dataset, log }: Site,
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
  { dataset, log }: Site,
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
