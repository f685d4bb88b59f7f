import { z } from 'zod';
import { CallCounter, type Calls } from '../controls/calls.js';
import { type Fault, Faults } from '../controls/faults.js';
import { control, controlEndpoints } from '../controls/routes.js';
import { HttpError, type Reply, type Request, validate } from '../http/messages.js';
import { listen, type Listener } from '../listener.js';
import { googleEndpoints } from './api.js';
import { Cloud, type RepositoryOptions, type TableOptions } from './cloud.js';
import { errorReply, found } from './errors.js';
import { Identity } from './identity.js';
import type { Repository } from './repository.js';
import { type Denial, type Forbidden, type Throttle, Troubles, type Unreachable } from './troubles.js';
import { Warehouse } from './warehouse.js';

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

export interface GoogleSandbox extends Listener, Pick<Identity, 'key' | 'userCredentials' | 'impersonable'> {
  /** Datasets, buckets and jobs, with the ways in which a job can fail. */
  warehouse: Warehouse;
  /** Replaces one of the same name. */
  addRepository(options: RepositoryOptions): Repository;
  removeRepository(repository: Repository): void;
  /** `name` is `project.dataset.table`. */
  addTable(name: string, options?: TableOptions): void;
  removeTable(name: string): void;
  /** Routes are named like `GET tables.get` and `POST token`. */
  calls(): Calls;
  resetCalls(): void;
  addFault(fault: Fault): void;
  throttle(throttle?: Throttle): void;
  deny(denial?: Denial): void;
  makeUnreachable(unreachable: Unreachable): void;
  /** The location is still listed, but a policy refuses every call to it. */
  forbid(forbidden: Forbidden): void;
  /** Ends throttling, denials, and unreachable and forbidden locations too. */
  clearFaults(): void;
  expireTokens(): void;
}

/**
 * Starts an in-memory stand-in for Google's token, IAM, Dataform, BigQuery and Cloud Storage endpoints. It follows the
 * published contracts, but a client that passes here has not thereby been shown to work with Google.
 */
export async function startGoogleSandbox(options: GoogleSandboxOptions = {}): Promise<GoogleSandbox> {
  const { port = 0, maxPageSize = 200, tokenLifetimeSeconds = 3600, refusesFilters = false } = options;
  const identity = new Identity(tokenLifetimeSeconds);
  const [cloud, troubles, faults, calls] = [new Cloud(), new Troubles(), new Faults(), new CallCounter()];
  const warehouse = new Warehouse(cloud);
  const world = { cloud, warehouse, identity, troubles, maxPageSize, refusesFilters };

  function clearFaults(): void {
    faults.clear();
    troubles.clear();
  }
  function addTable(body: unknown): void {
    const { name, ...table } = validate(NamedTable, body);
    cloud.addTable(name, table);
  }
  function invoke(body: unknown): void {
    const { repository: id, ...invocation } = validate(NamedInvocation, body);
    const repository = cloud.repositories().find((it) => it.id === id);
    found(repository, `repository ${id}`).invoke(invocation);
  }
  const controls = controlEndpoints(calls, {
    faults: { POST: control((body) => faults.add(body)), DELETE: control(clearFaults) },
    tokens: { DELETE: control(() => identity.expireTokens()) },
    throttle: { POST: control((body) => troubles.throttle(body)) },
    deny: { POST: control((body) => troubles.deny(body)) },
    forbid: { POST: control((body) => troubles.forbid(body)) },
    unreachable: { POST: control((body) => troubles.makeUnreachable(body)) },
    tables: { POST: control(addTable) },
    invocations: { POST: control(invoke) },
  });
  const listener = await listen(port, {
    calls,
    faults,
    endpoints: [...googleEndpoints(world), ...controls],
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
    calls: () => calls.snapshot(),
    resetCalls: () => calls.reset(),
    addFault: (fault) => faults.add(fault),
    throttle: (throttle = {}) => troubles.throttle(throttle),
    deny: (denial = {}) => troubles.deny(denial),
    makeUnreachable: (unreachable) => troubles.makeUnreachable(unreachable),
    forbid: (forbidden) => troubles.forbid(forbidden),
    clearFaults,
    expireTokens: () => identity.expireTokens(),
  };
}
