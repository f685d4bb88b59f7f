import { GoogleConnection } from '../../src/clients/google/settings.js';
import { subjectId } from '../../src/model/ref.js';
import { noEffects } from '../../src/model/report.js';
import { BigQueryDestination } from '../../src/sinks/bigquery/destination.js';
import { BigQueryDestinationSettings } from '../../src/sinks/bigquery/settings.js';
import { googleSandbox, PROJECT } from './google.js';

export const SETTINGS = {
  name: 'warehouse',
  type: 'BIGQUERY',
  connectionName: 'google-cloud',
  project: PROJECT,
  dataset: 'lineage',
  location: 'US',
  stagingBucket: 'staging',
};

/** The destination as it is after a start of its process, on a clock that does not wait. */
export function exportTo(google, settings = {}, connection = {}, deployment = 'test') {
  const destination = new BigQueryDestination(
    BigQueryDestinationSettings.parse({ ...SETTINGS, ...settings }),
    GoogleConnection.parse({ ...google.connection, ...connection }),
    deployment,
    google.clock,
  );
  return {
    write: (batch) =>
      destination.write(
        { id: 'batch', subjects: [], activities: [], results: [], reports: [], ...batch },
        google.task,
      ),
    check: (mayWrite = false) => destination.check(google.task, mayWrite),
  };
}

/** The stand-in with the bucket and the dataset of `SETTINGS`. */
export async function bigQuerySandbox(options = {}) {
  const google = await googleSandbox(options);
  const { warehouse } = google;
  warehouse.addBucket('staging', 'US');
  warehouse.addDataset(`${PROJECT}.lineage`, { location: 'US' });
  const tables = warehouse.tablesOf(`${PROJECT}.lineage`);
  const jobs = (kind) => [...warehouse.jobs.values()].filter(({ configuration }) => configuration[kind]);
  return {
    ...google,
    tables,
    jobs,
    objects: warehouse.buckets.get('staging').objects,
    stagingTables: () => [...tables.keys()].filter((name) => name.startsWith('_staging_')),
    start: (settings?, connection?) => exportTo(google, settings, connection),
  };
}

const NOON = Date.UTC(2026, 0, 1, 12);
const versioned = (id, version) => ({
  id,
  version: String(version).padStart(8, '0'),
  changedAt: NOON + version,
});
const BARE = { definitions: ['etl'], owners: [], tags: [], aliases: [], properties: [], columns: [] };
const datasetRef = (name) => ({ type: 'dataset', namespace: 'postgres://db:5432', name });

/** With no columns, it is removed. */
export function exportedDataset(name, columns?, version = 1, attributes = {}) {
  const ref = datasetRef(name);
  const fields = columns?.map((name, index) => ({ name, position: index + 1, tags: [], properties: [] }));
  return {
    ...versioned(subjectId(ref), version),
    ref,
    entity: fields && { ...BARE, columns: fields, ...attributes },
    edges: [],
  };
}

/** Each edge is like `a.x>b.y`. With none, the job is removed. */
export function exportedJob(name, edges?, version = 1) {
  const ref = { type: 'job', namespace: 'etl', name };
  const both = (edges ?? []).flatMap((text) => {
    const [from, fromColumn, to, toColumn] = text.split(/[.>]/);
    const edge = { definition: 'etl', from: datasetRef(from), to: datasetRef(to) };
    return [
      edge,
      { ...edge, columns: { from: fromColumn, to: toColumn, isIndirect: false, transformations: [] } },
    ];
  });
  return { ...versioned(subjectId(ref), version), ref, entity: edges && BARE, edges: both };
}

/** `last` is `{ lastRun }` or `{ lastWrite }` of the subject. With neither, the subject is removed. */
export function exportedActivity({ id, ref }, last = {}, version = 1) {
  return { ...versioned(`${id}-activity`, version), ref, ...last };
}

export function exportedResult(run, version = 1, changes = {}) {
  const dataset = datasetRef('orders');
  const check = { dataset, name: 'not_null', column: 'id' };
  const result = {
    definition: 'etl',
    checkId: 'c',
    check,
    tables: [dataset],
    run,
    at: NOON * 1000 + 7,
    metric: 0,
  };
  return { ...versioned(`result-${run}`, version), ...result, isWithdrawn: false, ...changes };
}

export function exportedReport(id, gaps = []) {
  const at = new Date(NOON).toISOString();
  const report = {
    ...{
      id,
      definition: 'etl',
      kind: 'batch',
      status: 'SUCCESS',
      dryRun: false,
      startedAt: at,
      finishedAt: at,
    },
    ...{ events: { read: 3, accepted: 2, rejected: 1 }, skippedEvents: 0, removals: [], heldRemovals: [] },
    objects: noEffects().objects,
    gaps: gaps.map((code) => ({ code, subject: 'orders', message: 'Wrong', remedy: 'Mend it', count: 2 })),
  };
  return { ...versioned(`report-${id}`, 1), report };
}

/** Has a row for every table. */
export const FULL_BATCH = {
  subjects: [exportedDataset('orders', ['id', 'total']), exportedJob('sum', ['orders.total>revenue.total'])],
  activities: [
    exportedActivity(exportedDataset('orders'), { lastWrite: { at: NOON * 1000, rows: 7 } }),
    exportedActivity(exportedJob('sum'), {
      lastRun: { state: 'FAIL', startedAt: NOON * 1000, at: (NOON + 1500) * 1000, error: 'Out of memory' },
    }),
  ],
  results: [exportedResult('r1')],
  reports: [exportedReport('b1', ['INVALID_FACET'])],
};
