import { HttpError, NO_CONTENT, type Reply, type Request } from '../http/messages.js';
import type { Endpoint } from '../http/router.js';
import type { Table } from './cloud.js';
import { DATAFORM_ROUTES } from './dataform-api.js';
import { found } from './errors.js';
import { type Call, route, type Route, type World } from './route.js';
import { WAREHOUSE_ROUTES } from './warehouse-api.js';
import { pageOf, withoutDefaults } from './wire.js';

const TABLES = 'GET /bigquery/v2/projects/{project}/datasets/{dataset}/tables';
const METADATA_TOKEN = 'GET /computeMetadata/v1/instance/service-accounts/default/token';
const METADATA_FLAVOR = { 'metadata-flavor': 'Google' };

const SIGN_IN_ROUTES: Route[] = [
  route('token', 'POST /token', [], ({ identity, request }) => identity.exchange(request)),
  route('metadata.token', METADATA_TOKEN, ['scopes'], ({ identity, request }) => {
    if (request.headers['metadata-flavor'] !== 'Google')
      throw new HttpError(403, 'Metadata-Flavor is missing');
    return identity.issue('instance');
  }),
];

const ROUTES: Route[] = [
  ...SIGN_IN_ROUTES.map((it) => ({ ...it, isPublic: true })),
  route(
    'generateAccessToken',
    'POST /v1/projects/-/serviceAccounts/{account}:generateAccessToken',
    [],
    ({ identity, request, ids }) => identity.impersonate(request, ids.account ?? ''),
  ),
  ...DATAFORM_ROUTES,
  ...WAREHOUSE_ROUTES,
  route('tables.list', TABLES, ['maxResults', 'pageToken'], (call) => {
    const all = [...datasetOf(call).values()];
    const { items, nextPageToken } = pageOf(all, call.request, call.maxPageSize);
    const tables = items.map(({ kind, tableReference, type, creationTime }) => ({
      kind,
      tableReference,
      type,
      creationTime,
    }));
    return { kind: 'bigquery#tableList', tables, nextPageToken, totalItems: all.length };
  }),
  route('tables.get', `${TABLES}/{table}`, ['view'], (call) => {
    const { table = '' } = call.ids;
    if (table.includes('*')) throw new HttpError(400, `Invalid table ID ${table}`);
    return found(datasetOf(call).get(table), `Table ${table}`);
  }),
];

function datasetOf({ cloud, ids }: Call): Map<string, Table> {
  const name = `${ids.project}.${ids.dataset}`;
  return found(cloud.datasets.get(name), `Dataset ${name}`);
}

export function googleEndpoints(world: World): Endpoint[] {
  return ROUTES.map((route) => ({ ...route, answer: (request) => answer(route, request, world) }));
}

function answer(route: Route, request: Request, world: World): Reply {
  if (!route.isPublic && !world.identity.accountOf(request))
    throw new HttpError(401, 'The request has no valid access token');
  world.troubles.check(request);
  const unknown = [...request.query.keys()].find((parameter) => !route.parameters.includes(parameter));
  if (unknown !== undefined) throw new HttpError(400, `The stand-in takes no parameter ${unknown} here`);
  const ids = Object.fromEntries(
    Object.entries(request.params).map(([key, id = '']) => [key, id.replace(route.verb, '')]),
  );
  const headers = route.name === 'metadata.token' ? METADATA_FLAVOR : undefined;
  const body = route.answer({ ...world, request, ids });
  return body ? { status: 200, headers, body: withoutDefaults(body) } : NO_CONTENT;
}
