/** The routes of BigQuery and of Cloud Storage. */
import { z } from 'zod';
import { HttpError, jsonBody, validate } from '../http/messages.js';
import type { Table } from './cloud.js';
import { found } from './errors.js';
import { type Call, route, type Route } from './route.js';
import { type Bucket, type Dataset, JobRequest } from './warehouse.js';
import { pageOf } from './wire.js';

const PROJECT = '/bigquery/v2/projects/{project}';
const DATASET = `${PROJECT}/datasets/{dataset}`;
const TABLE = `${DATASET}/tables/{table}`;
const BUCKET = '/storage/v1/b/{bucket}';

const JOB_LIST_PARAMETERS = [
  'allUsers',
  'projection',
  'minCreationTime',
  'maxCreationTime',
  'parentJobId',
  'maxResults',
  'pageToken',
  'fields',
];

const Schema = z.object({ fields: z.array(z.looseObject({ name: z.string(), type: z.string() })) });
const NewDataset = z.looseObject({
  datasetReference: z.object({ datasetId: z.string() }),
  location: z.string(),
});
const NewTable = z.looseObject({ tableReference: z.object({ tableId: z.string() }), schema: Schema });

/** Zero is no valid expiry: only `null` clears one. */
const Milliseconds = z
  .string()
  .regex(/^[1-9]\d*$/)
  .nullish();
const TablePatch = z.strictObject({
  schema: Schema.optional(),
  labels: z
    .record(z.string().regex(/^[a-z][a-z\d_-]{0,62}$/), z.string().regex(/^[a-z\d_-]{0,63}$/))
    .optional(),
  expirationTime: Milliseconds,
  timePartitioning: z.looseObject({ type: z.string(), expirationMs: Milliseconds }).optional(),
});

/** A partitioned table takes the default for partitions if there is one, and then not that for tables. */
function inheritExpiry(
  table: Table,
  { defaultTableExpirationMs, defaultPartitionExpirationMs }: Partial<Dataset> = {},
): void {
  if (table.timePartitioning && defaultPartitionExpirationMs)
    table.timePartitioning.expirationMs ??= defaultPartitionExpirationMs;
  else if (defaultTableExpirationMs)
    table.expirationTime ??= String(Number(table.creationTime) + Number(defaultTableExpirationMs));
}

const datasetName = ({ ids }: Call): string => `${ids.project}.${ids.dataset}`;

const tableOf = (call: Call, name = call.ids.table ?? ''): Table =>
  found(call.warehouse.tablesOf(datasetName(call)).get(name), `Table ${name}`);

const bucketOf = ({ warehouse, ids: { bucket = '' } }: Call): Bucket =>
  found(warehouse.buckets.get(bucket), `bucket ${bucket}`);

export const WAREHOUSE_ROUTES: Route[] = [
  route('datasets.get', `GET ${DATASET}`, [], (call) =>
    found(call.warehouse.datasets.get(datasetName(call)), `Dataset ${datasetName(call)}`),
  ),
  route('datasets.insert', `POST ${PROJECT}/datasets`, [], ({ warehouse, request, ids }) => {
    const dataset = validate(NewDataset, jsonBody(request));
    const name = `${ids.project}.${dataset.datasetReference.datasetId}`;
    if (warehouse.datasets.has(name)) throw new HttpError(409, `Already Exists: Dataset ${name}`);
    warehouse.addDataset(name, dataset);
    return dataset;
  }),
  route('tables.list', `GET ${DATASET}/tables`, ['maxResults', 'pageToken'], (call) => {
    const all = [...call.warehouse.tablesOf(datasetName(call)).values()];
    const { items, nextPageToken } = pageOf(all, call.request, call.maxPageSize);
    const tables = items.map(({ kind, tableReference, type, creationTime }) => ({
      kind,
      tableReference,
      type,
      creationTime,
    }));
    return { kind: 'bigquery#tableList', tables, nextPageToken, totalItems: all.length };
  }),
  route('tables.get', `GET ${TABLE}`, ['view'], (call) => {
    const { table = '' } = call.ids;
    if (table.includes('*')) throw new HttpError(400, `Invalid table ID ${table}`);
    return tableOf(call);
  }),
  route('tables.insert', `POST ${DATASET}/tables`, [], (call) => {
    const { tableReference, schema, ...rest } = validate(NewTable, jsonBody(call.request));
    const { tableId } = tableReference;
    if (call.warehouse.tablesOf(datasetName(call)).has(tableId))
      throw new HttpError(409, `Already Exists: Table ${tableId}`);
    call.cloud.addTable(`${datasetName(call)}.${tableId}`, { ...rest, ...schema });
    const table = tableOf(call, tableId);
    inheritExpiry(table, call.warehouse.datasets.get(datasetName(call)));
    return table;
  }),
  route('tables.patch', `PATCH ${TABLE}`, [], (call) => {
    const table = tableOf(call);
    const patch = validate(TablePatch, jsonBody(call.request));
    const { schema = table.schema, labels, expirationTime, timePartitioning } = patch;
    const lost = table.schema.fields.find(
      (old) => !schema.fields.some(({ name, type }) => name === old.name && type === old.type),
    );
    if (lost)
      throw new HttpError(400, `Field ${lost.name} is missing in the new schema, or has changed type`);
    if (labels) table.labels = { ...table.labels, ...labels };
    if (expirationTime !== undefined) table.expirationTime = expirationTime ?? undefined;
    if (table.timePartitioning && timePartitioning?.expirationMs !== undefined)
      table.timePartitioning.expirationMs = timePartitioning.expirationMs ?? undefined;
    return Object.assign(table, { schema });
  }),
  route('tables.delete', `DELETE ${TABLE}`, [], (call) => {
    tableOf(call);
    call.cloud.removeTable(`${datasetName(call)}.${call.ids.table}`);
    return undefined;
  }),
  route('tabledata.list', `GET ${TABLE}/data`, ['selectedFields', 'pageToken'], (call) => {
    const table = tableOf(call);
    const names =
      call.request.query.get('selectedFields')?.split(',') ?? table.schema.fields.map(({ name }) => name);
    const { items, nextPageToken } = pageOf(
      call.warehouse.rows.get(table) ?? [],
      call.request,
      call.maxPageSize,
    );
    return {
      rows: items.map((row) => ({ f: names.map((name) => ({ v: row[name] })) })),
      pageToken: nextPageToken,
    };
  }),
  route('jobs.insert', `POST ${PROJECT}/jobs`, [], ({ warehouse, request }) =>
    warehouse.start(validate(JobRequest, jsonBody(request))),
  ),
  route(
    'jobs.list',
    `GET ${PROJECT}/jobs`,
    JOB_LIST_PARAMETERS,
    ({ history, troubles, request, ids, maxPageSize }) =>
      history.list(ids.project ?? '', request, maxPageSize, (location) =>
        troubles.isUnreachable(location, request),
      ),
  ),
  route('jobs.get', `GET ${PROJECT}/jobs/{job}`, ['location'], ({ warehouse, request, ids }) =>
    warehouse.finish(ids.job ?? '', request.query.get('location')),
  ),
  route('buckets.get', `GET ${BUCKET}`, [], (call) => ({
    name: call.ids.bucket,
    location: bucketOf(call).location,
  })),
  route('objects.insert', `POST /upload${BUCKET}/o`, ['uploadType', 'name', 'ifGenerationMatch'], (call) => {
    const { query, body } = call.request;
    const { objects } = bucketOf(call);
    const name = query.get('name');
    if (!name || query.get('uploadType') !== 'media')
      throw new HttpError(400, 'It must be a named media upload');
    if (query.get('ifGenerationMatch') === '0' && objects.has(name))
      throw new HttpError(412, 'The object exists');
    objects.set(name, body);
    return { name, size: String(body.length) };
  }),
  route('objects.delete', `DELETE ${BUCKET}/o/{object}`, [], (call) => {
    const { object = '' } = call.ids;
    if (!bucketOf(call).objects.delete(object)) throw new HttpError(404, `No such object: ${object}`);
    return undefined;
  }),
];
