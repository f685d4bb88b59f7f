/** Holds the requests of the crawler and of the BigQuery destination, and the stand-in's replies against Google's published descriptions. */
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { run } from '../../scripts/services/commands.mjs';
import { downloadOnce } from '../../scripts/services/install/download.mjs';
import { EVERY_KIND, full, graphOf, hoursAgo, NOW } from '../sources/dataform/read/graphs.js';
import { bigQuerySandbox, FULL_BATCH } from '../support/bigquery.js';
import { ROOT } from '../support/cli.js';
import { Dataform } from '../../src/sources/dataform/client/dataform.js';
import { googleSandbox, PROJECT } from '../support/google.js';

const STORAGE_DOCUMENT = 'googleapiclient/discovery_cache/documents/storage.v1.json';
const APIS = ['dataform.v1', 'bigquery.v2', 'iamcredentials.v1'].map((name) =>
  JSON.parse(readFileSync(join(ROOT, `../shared/corpus/google-discovery/${name}.json`), 'utf8')),
);
const [DATAFORM] = APIS;
APIS.push(await storageDescription());

/** The shared folder has none for Cloud Storage, but Google's Python client carries one. */
async function storageDescription() {
  const version = '2.202.0';
  const folder = await downloadOnce(`google-storage-discovery-${version}`, console.error, async (cwd) => {
    await run(
      'python3',
      ['-m', 'pip', 'download', '--no-deps', '--only-binary=:all:', `google-api-python-client==${version}`],
      { cwd },
    );
    const extract = 'import sys, zipfile; zipfile.ZipFile(sys.argv[1]).extract(sys.argv[2])';
    await run('python3', ['-c', extract, readdirSync(cwd)[0], STORAGE_DOCUMENT], { cwd });
  });
  return JSON.parse(readFileSync(join(folder, STORAGE_DOCUMENT), 'utf8'));
}

const methodsIn = ({ methods = {}, resources = {} }) => [
  ...Object.values(methods),
  ...Object.values(resources).flatMap(methodsIn),
];

/** A placeholder stops at a colon, which starts a custom verb such as `:query`. */
const METHODS = APIS.flatMap((api) =>
  methodsIn(api).flatMap((method) => {
    const at = (path) => ({ ...method, api, pattern: new RegExp(`^${path.replace(/\{\w+\}/g, '[^/:]+')}$`) });
    const upload = method.mediaUpload?.protocols.simple.path;
    // The body of a media upload is the content, and not the resource.
    return [
      at(`/${api.servicePath}${method.flatPath ?? method.path}`),
      ...(upload ? [{ ...at(upload), request: undefined }] : []),
    ];
  }),
);

const integerText = z.string().regex(/^-?\d+$/);
const TEXT_FORMATS = {
  int64: integerText,
  uint64: integerText,
  'google-datetime': z.iso.datetime(),
  'google-duration': z.string().regex(/^\d+(\.\d+)?s$/),
};
const SCALARS = { boolean: z.boolean(), integer: z.int(), number: z.number(), any: z.unknown() };

/** Stricter than the description itself, as it takes no unknown field. */
function shapeOf(schema, api) {
  if (schema.$ref) return z.lazy(() => shapeOf(api.schemas[schema.$ref], api));
  if (schema.enum) return z.enum(schema.enum);
  if (schema.type === 'string') return TEXT_FORMATS[schema.format] ?? z.string();
  if (schema.type === 'array') return z.array(shapeOf(schema.items, api));
  if (schema.additionalProperties) return z.record(z.string(), shapeOf(schema.additionalProperties, api));
  if (schema.type !== 'object') return SCALARS[schema.type];
  const fields = Object.entries(schema.properties).map(([key, inner]) => [key, shapeOf(inner, api)]);
  return z.strictObject(Object.fromEntries(fields)).partial();
}

const methodOf = ({ method, path }) =>
  METHODS.find((it) => it.httpMethod === method && it.pattern.test(path));

function problemsOf({ request, reply }) {
  const method = methodOf(request);
  if (!method) return [`no method ${request.method} ${request.path}`];
  const check = (part, schema, value, api = method.api) =>
    (shapeOf(schema, api).safeParse(value).error?.issues ?? []).map(
      ({ path, message }) => `${method.id} ${[part, ...path].join('.')}: ${message}`,
    );

  const parameters = Object.entries({ ...method.api.parameters, ...method.parameters });
  const properties = Object.fromEntries(parameters.filter(([, { location }]) => location === 'query'));
  const query = [...request.query].map(([key, text]) => [
    key,
    properties[key]?.type === 'integer' ? Number(text) : text,
  ]);
  // The fields that a listing can be ordered by are stated in prose.
  const order = request.query.get('orderBy')?.split(' ')[0];
  const isOrderKnown = !order || properties.orderBy?.description.includes(`\`${order}\``);
  return [
    ...check('query', { type: 'object', properties }, Object.fromEntries(query)),
    ...(isOrderKnown ? [] : [`${method.id} cannot be ordered by ${order}`]),
    ...(method.request ? check('body', method.request, JSON.parse(request.body)) : []),
    ...(reply.status === 200 ? check('reply', method.response, reply.body) : []),
    ...(reply.status === 204 && method.response ? [`${method.id} has no reply`] : []),
    ...(reply.status >= 400 ? errorProblems(reply, check) : []),
  ];
}

/** No document describes the envelope of an error, but its parts are a `Status` and BigQuery's `ErrorProto`. */
function errorProblems({ status, body }, check) {
  const { status: name, errors = [], ...rest } = body.error;
  return [
    ...check('error', { $ref: 'Status' }, rest, DATAFORM),
    ...errors.flatMap(({ reason, message }) => check('errors', { $ref: 'ErrorProto' }, { reason, message })),
    ...(rest.code === status && /^[A-Z_]+$/.test(name) ? [] : ['the error lacks its code or status']),
  ];
}

/** A crawl that makes every kind of call, and meets every kind of reply. */
async function exchangesOfACrawl() {
  const google = await googleSandbox();
  const shop = google.addRepository({ id: 'shop', graph: EVERY_KIND, labels: { 'bigquery-workflow': '' } });
  const outcomes = ['SUCCEEDED', 'BAD_DATA', 'BROKEN_QUERY', 'SKIPPED', 'CANCELLED', 'RUNNING', 'PENDING'];
  for (const unique of outcomes)
    shop.invoke({ releaseConfig: 'production', startedAt: hoursAgo(5), outcomes: { unique } });
  shop.compilations.clear();
  const compilationErrors = [{ fileName: 'a.sqlx', message: 'Unexpected token', stack: 'at a.sqlx' }];
  shop.release('production', { ...EVERY_KIND, graphErrors: { compilationErrors } });
  shop.release('paused', undefined, { disabled: true });
  for (const state of ['RUNNING', 'CANCELING', 'CANCELLED']) shop.invoke({ state, startedAt: hoursAgo(1) });
  const plain = google.addRepository({ id: 'plain', graph: graphOf(), releaseConfigs: [] });
  plain.invoke({ compilation: plain.compile(graphOf(), { workspace: 'mine', userScoped: true }) });
  google.addRepository({ id: 'scoped', project: 'example.com:my-project', graph: graphOf() });
  const fields = ['id', { name: 'buyer', type: 'RECORD', mode: 'REPEATED', fields: [{ name: 'email' }] }];
  for (const name of ['orders', 'events_20260101', 'events_20260102'])
    google.addTable(full(name), {
      fields,
      timePartitioning: { type: 'DAY' },
      clustering: { fields: ['id'] },
    });
  google.makeUnreachable({ location: 'us-central1' });
  google.deny({ path: '/closed/' });
  for (const path of ['/locations', '/bigquery']) google.throttle({ path, times: 1, retryDelay: '1s' });

  const reader = google.reader(
    { projects: [shop.project, 'example.com:my-project'], capabilities: { runMetadata: true } },
    { google: google.client({ impersonateServiceAccount: google.impersonable }) },
  );
  await reader.readDataform(NOW, new Map());
  await reader.readTables([full('orders'), full('events_*'), full('a b'), full('t', 'closed')]);
  // The token endpoint is OAuth's, and has no such description.
  return google.exchanges.filter(({ request }) => request.path !== '/token');
}

test('every request of a crawl and every reply of the stand-in is as Google describes', async () => {
  const exchanges = await exchangesOfACrawl();
  expect(exchanges.flatMap(problemsOf)).toEqual([]);
  const called = new Set(exchanges.map(({ request }) => methodOf(request).id.split('.').slice(-2).join('.')));
  expect([...called].sort()).toEqual([
    'compilationResults.get',
    'compilationResults.list',
    'compilationResults.query',
    'locations.list',
    'releaseConfigs.list',
    'repositories.list',
    'serviceAccounts.generateAccessToken',
    'tables.get',
    'tables.list',
    'workflowConfigs.list',
    'workflowInvocations.list',
    'workflowInvocations.query',
  ]);
  expect(new Set(exchanges.map(({ reply }) => reply.status))).toEqual(new Set([200, 403, 404, 429]));
});

test('so is every request of the BigQuery destination', async () => {
  const google = await bigQuerySandbox();
  const settings = { maximumBytesBilled: 1e9, jobTimeoutSeconds: 60, billingProject: 'example.com:payer' };
  google.addTable(`${PROJECT}.lineage.datasets`, { fields: ['name'] });
  google.warehouse.jobFaults.push({ kind: 'query', reason: 'backendError', message: 'Lost', times: 1 });
  await expect(google.start(settings).write(FULL_BATCH)).rejects.toThrow('Lost');
  await google.start(settings).write(FULL_BATCH);
  await google.start(settings).check(true);
  google.warehouse.badText = '"name":"total"';
  await google.start({ dataset: 'fresh' }).write(FULL_BATCH);

  const exchanges = google.exchanges.filter(({ request }) => request.path !== '/token');
  expect(exchanges.flatMap(problemsOf)).toEqual([]);
  expect([...new Set(exchanges.map(({ request }) => methodOf(request).id))].sort()).toEqual([
    ...['datasets.get', 'datasets.insert', 'jobs.get', 'jobs.insert', 'tabledata.list'].map(
      (id) => `bigquery.${id}`,
    ),
    ...['delete', 'get', 'insert', 'patch'].map((verb) => `bigquery.tables.${verb}`),
    ...['buckets.get', 'objects.delete', 'objects.insert'].map((id) => `storage.${id}`),
  ]);
  expect(new Set(exchanges.map(({ reply }) => reply.status))).toEqual(new Set([200, 204, 404, 409, 412]));
});

const INVOCATIONS = '/v1/projects/p/locations/l/repositories/r/workflowInvocations';
const TABLES = '/bigquery/v2/projects/p/datasets/d/tables';

test.each([
  [`${INVOCATIONS}/i:list`, {}, 'no method'],
  [`${TABLES}?pageSize=5`, {}, 'Unrecognized key: "pageSize"'],
  [`${TABLES}?maxResults=many`, {}, 'query.maxResults'],
  [`${TABLES}/t?view=SHORT`, {}, 'query.view'],
  [`${INVOCATIONS}?orderBy=create_time desc`, {}, 'cannot be ordered by create_time'],
  [INVOCATIONS, { workflowInvocations: [{ releaseConfig: 'x' }] }, 'Unrecognized key: "releaseConfig"'],
  [INVOCATIONS, { workflowInvocations: [{ state: 'CANCELLING' }] }, 'reply.workflowInvocations.0.state'],
  [`${INVOCATIONS}/i`, { invocationTiming: { startTime: 'today' } }, 'reply.invocationTiming.startTime'],
  [`${TABLES}/t`, { creationTime: 5 }, 'reply.creationTime'],
  ['/storage/v1/b/staging?ifGenerationMatch=0', {}, 'Unrecognized key: "ifGenerationMatch"'],
])('the check fails on %s with %j', (url, body, words) => {
  const [path, query] = url.split('?');
  const request = { method: 'GET', path, query: new URLSearchParams(query) };
  expect(problemsOf({ request, reply: { status: 200, body } })).toEqual([expect.stringContaining(words)]);
});

test('every regional endpoint that Google lists is known for its region', async () => {
  const google = await googleSandbox();
  const regionOf = (dataformEndpoint) =>
    new Dataform(google.client({ dataformEndpoint }).session(google.task, 1), 1).region;
  expect(DATAFORM.endpoints.map(({ endpointUrl }) => regionOf(endpointUrl))).toEqual(
    DATAFORM.endpoints.map(({ location }) => location),
  );
});
