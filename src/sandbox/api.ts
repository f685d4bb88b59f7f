import { z } from 'zod';
import { TOKEN_PATH, type Authenticator } from './auth.js';
import type { Quirks } from './controls/quirks.js';
import { HttpError } from './http/errors.js';
import type { Reply, Request } from './http/messages.js';
import { dispatch, templateOf, type Routes } from './http/router.js';
import { OPENAPI_PATH, openApiDocument } from './openapi.js';
import { QUALITY_ROUTES } from './quality/routes.js';
import { entities } from './resources/entities.js';
import { fields } from './resources/fields.js';
import { flowUpload } from './resources/flow-upload.js';
import { flows } from './resources/flows.js';
import { buckets, statements } from './resources/query-buckets.js';
import { crudRoutes, type ApiContext } from './resources/resource.js';
import { routines } from './resources/routines.js';
import { systems } from './resources/systems.js';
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
  ...QUALITY_ROUTES,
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

export function isCatalogPath(path: string): boolean {
  return `${path}/`.startsWith('/api/v1/');
}

export function routeName(method: string, path: string): string {
  return `${method} ${templateOf(CATALOG_ROUTES, path)}`;
}

/** The part that plays Blindata, as opposed to the controls around it. */
export class Api {
  readonly #catalogByTenant = new Map<string, Catalog>();

  constructor(
    private readonly authenticator: Authenticator,
    private readonly quirks: Quirks,
    private readonly maxPageSize: number,
  ) {}

  answer(request: Request, discardRows?: string): Reply | Promise<Reply> {
    const { authenticator, quirks } = this;
    if (!isCatalogPath(request.path)) return dispatch(PUBLIC_ROUTES, request, { authenticator, quirks });
    authenticator.authenticate(request);
    quirks.authorize(request);
    const { behaviour } = quirks;
    const context = {
      catalog: this.#catalogFor(request),
      maxPageSize: this.maxPageSize,
      behaviour,
      discardRows,
    };
    return dispatch(CATALOG_ROUTES, request, context);
  }

  #catalogFor({ headers }: Request): Catalog {
    const tenant = tenantId.safeParse(headers['x-bd-tenant']).data?.toLowerCase();
    if (!tenant) throw new HttpError(400, 'The header X-BD-Tenant must hold the uuid of a tenant');
    const catalog = this.#catalogByTenant.get(tenant) ?? new Catalog();
    this.#catalogByTenant.set(tenant, catalog);
    return catalog;
  }
}
