/** Small compiled graphs, in the form that `dataform compile --json` prints. */
import { DAY, fromMillis } from '../../../../src/model/time.js';
import { PROJECT } from '../../../support/google.js';

export const NOW = fromMillis(Date.parse('2026-03-10T12:00:00Z'));
export const hoursAgo = (hours) => new Date((NOW - (hours * DAY) / 24) / 1000);
export const PLACE = `${PROJECT}/europe-west3`;

export const target = (name, schema = 'shop') => ({ database: PROJECT, schema, name });
export const full = (name, schema = 'shop') => `${PROJECT}.${schema}.${name}`;

export const graphOf = (tables = ['orders'], assertions = [], rest = {}) => ({
  projectConfig: { warehouse: 'bigquery', defaultDatabase: PROJECT, defaultSchema: 'shop' },
  tables: tables.map((name) => ({
    type: 'table',
    enumType: 'TABLE',
    target: target(name),
    query: 'SELECT 1 AS id',
  })),
  assertions: assertions.map((name) => ({ target: target(name), query: 'SELECT 1 LIMIT 0' })),
  ...rest,
});

export const EVERY_KIND = graphOf([], [], {
  dataformCoreVersion: '3.0.62',
  tables: [
    {
      enumType: 'INCREMENTAL',
      target: target('orders'),
      canonicalTarget: target('orders', 'canonical'),
      fileName: 'definitions/orders.sqlx',
      hermeticity: 'NON_HERMETIC',
      disabled: false,
      protected: true,
      tags: ['daily'],
      dependencyTargets: [target('events_*', 'raw')],
      query: 'full',
      preOps: ['before'],
      postOps: ['after'],
      incrementalQuery: 'more',
      incrementalPreOps: ['before more'],
      uniqueKey: ['id'],
      actionDescriptor: {
        description: 'One row per order',
        bigqueryLabels: { team: 'sales' },
        columns: [{ path: ['buyer', 'email'], description: 'Where to write', bigqueryPolicyTags: ['pii'] }],
      },
      bigquery: {
        partitionBy: 'DATE(at)',
        clusterBy: ['id'],
        partitionExpirationDays: 30,
        requirePartitionFilter: true,
        updatePartitionFilter: 'at > CURRENT_DATE()',
        tableFormat: 'ICEBERG',
        fileFormat: 'PARQUET',
        storageUri: 'gs://lake/orders',
        connection: 'DEFAULT',
      },
    },
    { enumType: 'VIEW', target: target('recent'), query: 'view', disabled: true },
    { enumType: 'VIEW', materialized: true, target: target('totals'), query: 'totals' },
  ],
  operations: [{ target: target('load'), queries: ['one', 'two'], hasOutput: true }],
  assertions: [{ target: target('unique'), query: 'twice', parentAction: target('orders') }],
  declarations: [{ target: target('events_*', 'raw') }],
  notebooks: [{ target: target('notes'), notebookContents: '{}' }],
  dataPreparations: [{ target: target('clean'), query: 'FROM x' }],
});

export const crawl = (google, job = {}, marks = new Map(), startedAt = NOW) =>
  google.reader(job).readDataform(startedAt, marks);

export const gapsOf = ({ gaps }) => gaps.map(({ code, subject }) => `${code} ${subject}`);

/** Each environment as `repository/environment: its actions`. */
export const outline = ({ compilations }) =>
  compilations.map(
    ({ environment, actions }) =>
      `${environment.repository}/${environment.name}: ${actions.map((it) => it.target.split('.').at(-1))}`,
  );
