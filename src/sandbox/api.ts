import { z } from 'zod';
import type { Authenticator } from './auth.js';
import type { Quirks } from './controls/quirks.js';
import { HttpError, type Request } from './http/messages.js';
import { CHECK_IMPORT_PATH, isCatalogPath, TOKEN_PATH } from './http/paths.js';
import { described, endpointsOf, noRoute, type Routes } from './http/router.js';
import type { StandIn } from './listener.js';
import { OPENAPI_PATH, openApiDocument } from './openapi.js';
import { checks, IMPORT_CONTRACT, importChecks, suites } from './quality/checks.js';
import { results, resultUpload } from './quality/results.js';
import { entities, fields } from './resources/entities.js';
import { flows, flowUpload } from './resources/flows.js';
import { buckets, statements } from './resources/query-buckets.js';
import {
  type ApiContext,
  crudRoutes,
  deleteHandler,
  getHandler,
  itemPath,
  listHandler,
} from './resources/resource.js';
import { routines, systems } from './resources/systems.js';
import { uploadRoutes } from './resources/upload.js';
import { Catalog } from './store/catalog.js';

const CATALOG_ROUTES: Routes<ApiContext> = {
  ...crudRoutes(systems),
  ...crudRoutes(entities),
  ...crudRoutes(fields),
  ...crudRoutes(routines),
  ...crudRoutes(flows),
  ...crudRoutes(buckets),
  ...crudRoutes(statements),
  ...uploadRoutes(flowUpload),
  [CHECK_IMPORT_PATH]: { POST: described(IMPORT_CONTRACT, importChecks) },
  [suites.path]: { GET: listHandler(suites) },
  [itemPath(suites)]: { GET: getHandler(suites), DELETE: deleteHandler(suites) },
  [checks.path]: { GET: listHandler(checks) },
  [itemPath(checks)]: { GET: getHandler(checks), DELETE: deleteHandler(checks) },
  [results.path]: { GET: listHandler(results) },
  [itemPath(results)]: { DELETE: deleteHandler(results) },
  ...uploadRoutes(resultUpload),
};

const PUBLIC_ROUTES: Routes<{ authenticator: Authenticator; quirks: Quirks }> = {
  [TOKEN_PATH]: { POST: (request, { authenticator }) => authenticator.issueToken(request) },
  [OPENAPI_PATH]: {
    GET: (_request, { quirks }) => ({
      status: 200,
      body: openApiDocument(CATALOG_ROUTES, (path) => quirks.outward(path)),
    }),
  },
};

const tenantId = z.guid();

/** The part that plays Blindata, as opposed to the controls around it. */
export function blindataApi(
  authenticator: Authenticator,
  quirks: Quirks,
  maxPageSize: number,
): Pick<StandIn, 'endpoints' | 'fallback'> {
  const catalogByTenant = new Map<string, Catalog>();
  function admit(request: Request): ApiContext {
    authenticator.authenticate(request);
    quirks.authorize(request);
    const tenant = tenantId.safeParse(request.headers['x-bd-tenant']).data?.toLowerCase();
    if (!tenant) throw new HttpError(400, 'The header X-BD-Tenant must hold the uuid of a tenant');
    const catalog = catalogByTenant.get(tenant) ?? new Catalog();
    catalogByTenant.set(tenant, catalog);
    return { catalog, maxPageSize, behaviour: quirks.behaviour };
  }

  return {
    endpoints: [
      ...endpointsOf(CATALOG_ROUTES, (request, { discardRows }) => ({ ...admit(request), discardRows })),
      ...endpointsOf(PUBLIC_ROUTES, () => ({ authenticator, quirks })),
    ],
    // Only a caller that is admitted learns that a route of the catalog does not exist.
    fallback(request) {
      if (isCatalogPath(request.path)) admit(request);
      noRoute(request);
    },
  };
}
