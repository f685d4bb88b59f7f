import { z } from 'zod';
import { control } from '../controls/routes.js';
import { HttpError, NO_CONTENT, type Reply, type Request, validate } from '../http/messages.js';
import type { Endpoint } from '../http/router.js';
import { listen, type Listener } from '../listener.js';
import { Cloud, type RepositoryOptions, type TableOptions } from './cloud.js';
import { DATAFORM_ROUTES } from './dataform-api.js';
import { errorReply, found } from './errors.js';
import { Identity } from './identity.js';
import { type HistoryJob, JobHistory, type JobOptions } from './job-history.js';
import type { Repository } from './repository.js';
import { route, type Route, type World } from './route.js';
import { type Denial, type Forbidden, type Throttle, Troubles, type Unreachable } from './troubles.js';
import { WAREHOUSE_ROUTES } from './warehouse-api.js';
import { Warehouse } from './warehouse.js';
import { withoutDefaults } from './wire.js';

const NamedTable = z.looseObject({ name: z.string() });
const NamedInvocation = z.looseObject({ repository: z.string() });

export interface GoogleSandboxOptions {
  /** By default, any free port. */
  port?: number;
  /** Of a listing's pages after the first, which is short, and the second, which is empty. */
  maxPageSize?: number;
  tokenLifetimeSeconds?: number;
  /** Answers 400 to the undocumented filter on invocations, as Google may. */
  refusesFilters?: boolean;
  /** Sees each call, its reply before that is sent, and the account whose token the call had. */
  observe?: (exchange: { request: Request; reply: Reply; account?: string }) => void;
}

/**
 * In its `calls`, routes are named like `GET tables.get` and `POST token`.
 * `clearFaults` ends throttling, denials, and unreachable and forbidden locations too.
 */
export interface GoogleSandbox extends Listener, Pick<Identity, 'key' | 'userCredentials' | 'impersonable'> {
  /** Datasets, buckets and jobs, with the ways in which a job can fail. */
  warehouse: Warehouse;
  /** Replaces one of the same name. */
  addRepository(options: RepositoryOptions): Repository;
  removeRepository(repository: Repository): void;
  /** `name` is `project.dataset.table`. */
  addTable(name: string, options?: TableOptions): void;
  removeTable(name: string): void;
  /** Adds a job to what `jobs.list` gives. */
  addJob(options: JobOptions): HistoryJob;
  /** The projects whose jobs are listed without their configuration and their user. */
  redactedProjects: Set<string>;
  throttle(throttle?: Throttle): void;
  deny(denial?: Denial): void;
  makeUnreachable(unreachable: Unreachable): void;
  /** The location is still listed, but a policy refuses every call to it. */
  forbid(forbidden: Forbidden): void;
  expireTokens(): void;
}

/**
 * Starts an in-memory stand-in for Google's token, IAM, Dataform, BigQuery and Cloud Storage endpoints. It follows the
 * published contracts, but a client that passes here has not thereby been shown to work with Google.
 */
export async function startGoogleSandbox(options: GoogleSandboxOptions = {}): Promise<GoogleSandbox> {
  const { port = 0, maxPageSize = 200, tokenLifetimeSeconds = 3600, refusesFilters = false } = options;
  const identity = new Identity(tokenLifetimeSeconds);
  const cloud = new Cloud();
  const troubles = new Troubles();
  const warehouse = new Warehouse(cloud);
  const history = new JobHistory();
  const world = { cloud, warehouse, history, identity, troubles, maxPageSize, refusesFilters };

  function addTable(body: unknown): void {
    const { name, ...table } = validate(NamedTable, body);
    cloud.addTable(name, table);
  }
  function invoke(body: unknown): void {
    const { repository: id, ...invocation } = validate(NamedInvocation, body);
    const repository = cloud.repositories().find((it) => it.id === id);
    found(repository, `repository ${id}`).invoke(invocation);
  }
  const controls = {
    tokens: { DELETE: control(() => identity.expireTokens()) },
    throttle: { POST: control((body) => troubles.throttle(body)) },
    deny: { POST: control((body) => troubles.deny(body)) },
    forbid: { POST: control((body) => troubles.forbid(body)) },
    unreachable: { POST: control((body) => troubles.makeUnreachable(body)) },
    tables: { POST: control(addTable) },
    jobs: { POST: control((body) => history.add(body)) },
    invocations: { POST: control(invoke) },
  };
  const listener = await listen(port, {
    controls,
    onClearFaults: () => troubles.clear(),
    endpoints: googleEndpoints(world),
    fallback({ method, path }) {
      throw new HttpError(404, `Not found: ${method} ${path}`);
    },
    errorReply,
    observe: (request, reply) => options.observe?.({ request, reply, account: identity.accountOf(request) }),
  });

  return {
    ...listener,
    warehouse,
    key: identity.key,
    userCredentials: identity.userCredentials,
    impersonable: identity.impersonable,
    addRepository: (repository) => cloud.addRepository(repository),
    removeRepository: (repository) => cloud.removeRepository(repository),
    addTable: (name, table) => cloud.addTable(name, table),
    removeTable: (name) => cloud.removeTable(name),
    addJob: (job) => history.add(job),
    redactedProjects: history.redactedProjects,
    throttle: (throttle = {}) => troubles.throttle(throttle),
    deny: (denial = {}) => troubles.deny(denial),
    makeUnreachable: (unreachable) => troubles.makeUnreachable(unreachable),
    forbid: (forbidden) => troubles.forbid(forbidden),
    expireTokens: () => identity.expireTokens(),
  };
}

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
];

function googleEndpoints(world: World): Endpoint[] {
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
