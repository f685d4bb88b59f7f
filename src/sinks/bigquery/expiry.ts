/**
 * A new table inherits its dataset's default expiry, and BigQuery offers no way to create one without.
 * So an inherited expiry is taken off afterwards, once. The label says that this has been seen to, and
 * any expiry of a labelled table is one that a person has set.
 */
import type { Expiry, StoredDataset, StoredTable } from './client/dataset.js';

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
