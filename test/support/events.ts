/** Builders for OpenLineage events. Times are minutes after one fixed morning. */
export const DB = 'postgres://db.internal:5432';
export const WAREHOUSE = 'snowflake://acme-prod';
export const HIVE = 'hive://meta.internal:9083';
export const DAY = 24 * 60;

export const minute = (count) => new Date(Date.UTC(2026, 2, 2, 8, count)).toISOString();

export const dataset = (namespace, name, facets?) => ({ namespace, name, facets });
export const table = (name, facets?) => dataset(DB, `shop.public.${name}`, facets);
export const file = (name, facets?) => dataset('s3://lake', name, facets);

/** Columns as `name`, `name:type` or whole fields. */
export const schema = (...columns) => ({
  schema: {
    fields: columns.map((column) => {
      if (typeof column !== 'string') return column;
      const [name, type] = column.split(':');
      return { name, type };
    }),
  },
});

export const documented = (description) => ({ documentation: { description } });
export const symlink = (namespace, name, type = 'TABLE') => ({
  symlinks: { identifiers: [{ namespace, name, type }] },
});
export const DELETED = { _deleted: true };

export const from = ({ namespace, name }, field, ...kinds) => ({
  namespace,
  name,
  field,
  transformations: kinds.map((kind) => ({ type: kind.split(' ')[0], subtype: kind.split(' ')[1] })),
});

/** `{ revenue: [from(orders, 'total')] }`, and the inputs that bear on the whole output. */
export const columnLineage = (fields, wholeOutput?) => ({
  columnLineage: {
    fields: Object.fromEntries(Object.entries(fields).map(([name, inputFields]) => [name, { inputFields }])),
    dataset: wholeOutput,
  },
});

export function jobEvent({
  at = 0,
  job = 'load',
  namespace = 'etl',
  inputs = [],
  outputs = [],
  facets,
}: Record<string, unknown> = {}) {
  return {
    eventTime: minute(at),
    producer: 'https://example.com/tests',
    job: { namespace, name: job, facets },
    inputs,
    outputs,
  };
}

export function runEvent({ run, type = 'COMPLETE', runFacets, ...rest }: Record<string, unknown> = {}) {
  return {
    ...jobEvent(rest),
    eventType: type,
    run: { runId: `run-${run ?? rest.at ?? 0}`, facets: runFacets },
  };
}

export const datasetEvent = (about, at = 0) => ({ eventTime: minute(at), dataset: about });

export const bytesOf = (event) =>
  Buffer.isBuffer(event) || event === null
    ? event
    : Buffer.from(typeof event === 'string' ? event : JSON.stringify(event));

export const dropped = (about) => ({
  ...about,
  facets: { ...about.facets, lifecycleStateChange: { lifecycleStateChange: 'DROP' } },
});

/** Assertions as `{ 'not_null id': true }`. */
export const asserted = (about, outcomes) => ({
  ...about,
  inputFacets: {
    dataQualityAssertions: {
      assertions: Object.entries(outcomes).map(([name, success]) => ({
        assertion: name.split(' ')[0],
        column: name.split(' ')[1],
        success,
      })),
    },
  },
});

/** A snapshot in which each job writes a file of its own name. */
export const snapshot = (at, ...jobs) =>
  jobs.map((job) => jobEvent({ at, job, inputs: [table('orders')], outputs: [file(`out/${job}.csv`)] }));

export const SNAPSHOTS = {
  snapshotMode: 'BATCH_SNAPSHOT',
  systemPolicies: [{ match: 's3://*', cleanupMode: 'CUTOFF' }],
};
export const CLEANING = { systemPolicies: [{ match: '*', cleanupMode: 'DAYS' }] };

export const changed = (lifecycleStateChange, previousIdentifier?) => ({
  lifecycleStateChange: { lifecycleStateChange, previousIdentifier },
});
export const renamed = ({ namespace, name }, to) => ({
  ...to,
  facets: { ...to.facets, ...changed('RENAME', { namespace, name }) },
});

/** For `runEvent`: the run is a child of this one. */
export const under = (runId) => ({
  runFacets: { parent: { run: { runId }, job: { namespace: 'etl', name: 'dag' } } },
});
