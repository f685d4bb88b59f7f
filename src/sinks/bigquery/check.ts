/** The connection test, for `doctor`. */
import { randomUUID } from 'node:crypto';
import { messageOf } from '../../runtime/errors.js';
import { failed, type Finding, ok, skipped, warning } from '../../runtime/finding.js';
import { allFinished } from '../../runtime/waiting.js';
import type { Expiry, StoredDataset, StoredTable } from './client/dataset.js';
import { expiriesOf, neededFields, type Warehouse, verifiedDataset, verifyBucket } from './prepare.js';
import { versionRows } from './rows.js';
import { Staging } from './staging.js';
import { TABLES, VERSIONS } from './tables.js';
import { billingProjectOf, datasetOf, explaining, SetupError } from './errors.js';

const DAY_MS = 86_400_000;

export async function checkWarehouse(
  warehouse: Warehouse,
  signIn: () => Promise<void>,
  mayWrite: boolean,
): Promise<Finding[]> {
  const { settings, jobs } = warehouse;
  const login = await attempt('authentication', async (check) => {
    await explaining('sign in', settings, signIn());
    return ok(check, `The connection ${settings.connectionName} gives a token`);
  });
  if (login.status === 'failed')
    return [
      login,
      ...['jobs', 'staging bucket', 'dataset'].map((check) => skipped(check, 'There is no token')),
    ];

  let dataset: StoredDataset | undefined;
  const findings = await allFinished([
    attempt('jobs', async (check) => {
      await explaining('merge', settings, jobs.testPermission());
      return ok(check, `Jobs can be created in ${billingProjectOf(settings)}`);
    }),
    attempt('staging bucket', async (check) => {
      await verifyBucket(warehouse);
      return ok(check, `${settings.stagingBucket} exists in ${settings.location}`);
    }),
    attempt('dataset', async (check) => {
      dataset = await verifiedDataset(warehouse);
      return judgeDataset(check, settings, dataset);
    }),
  ]);
  const hasDataset = dataset !== undefined;
  const mayLoad = hasDataset && findings.every(({ status }) => status !== 'failed');
  findings.push(
    hasDataset
      ? await attempt('tables', (check) => checkTables(check, warehouse, dataset))
      : skipped('tables', 'It needs the dataset'),
  );
  if (mayWrite)
    findings.push(
      mayLoad
        ? await attempt('load', (check) => checkLoad(check, warehouse))
        : skipped('load', 'It needs jobs, the bucket and the dataset'),
    );
  return [login, ...findings];
}

function judgeDataset(check: string, settings: Warehouse['settings'], stored?: StoredDataset): Finding {
  const { location } = settings;
  const name = datasetOf(settings);
  if (!stored)
    return warning(
      check,
      `${name} does not exist. The first export creates it, if it may`,
      `Create it in ${location} and grant roles/bigquery.dataEditor on it, or grant roles/bigquery.user on the project.`,
    );
  return ok(check, `${name} exists in ${location}`);
}

async function checkTables(
  check: string,
  { settings, dataset }: Warehouse,
  defaults?: StoredDataset,
): Promise<Finding> {
  const expiring: string[] = [];
  const reads = TABLES.map(async (table) => {
    const stored = await dataset.findTable(table.name);
    if (!stored) return true;
    const { inherited, deliberate } = expiriesOf(stored, defaults);
    for (const expiry of deliberate) expiring.push(expiryText(table.name, stored, expiry));
    for (const expiry of inherited) expiring.push(`${expiryText(table.name, stored, expiry)} (inherited)`);
    return neededFields(settings, table, stored) !== undefined;
  });
  const behind = (await explaining('use dataset', settings, allFinished(reads))).filter(Boolean).length;
  if (expiring.length > 0)
    return warning(
      check,
      `BigQuery deletes ${expiring.sort().join('; ')}`,
      'The next export removes an inherited expiry. Any other is left as it is: remove it unless it is meant.',
    );
  return ok(
    check,
    behind > 0 ? `The next export creates or extends ${behind} of ${TABLES.length}` : 'All are up to date',
  );
}

function expiryText(name: string, { expiresAt = 0, partitioning }: StoredTable, expiry: Expiry): string {
  return expiry === 'table'
    ? `the table ${name} at ${new Date(expiresAt).toISOString()}`
    : `the rows of ${name} after ${(partitioning?.expirationMs ?? 0) / DAY_MS} days`;
}

/** Takes one row the way of a batch, short of the merge. */
async function checkLoad(check: string, warehouse: Warehouse): Promise<Finding> {
  const row = versionRows([{ id: 'doctor', version: '0', changedAt: 0 }], 'doctor');
  const staging = new Staging(warehouse, randomUUID(), VERSIONS, row);
  await staging.load(0).catch(async (error: unknown) => {
    await Promise.allSettled([staging.remove()]);
    throw error;
  });
  await staging.remove();
  return ok(check, 'A row was staged, loaded and removed');
}

async function attempt(check: string, work: (check: string) => Promise<Finding>): Promise<Finding> {
  try {
    return await work(check);
  } catch (error) {
    if (!(error instanceof SetupError))
      return failed(
        check,
        messageOf(error),
        'Check the network and any proxy on the way to Google, then try again.',
      );
    return failed(check, [error.problem, error.answer?.message].filter(Boolean).join('. '), error.remedy);
  }
}
