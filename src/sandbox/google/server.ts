import { once, setMaxListeners } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { CallCounter, type Calls } from '../controls/calls.js';
import { type Fault, Faults } from '../controls/faults.js';
import { Cloud, type RepositoryOptions, type TableOptions } from './cloud.js';
import { Identity } from './identity.js';
import { googleListener, type Observer } from './listener.js';
import type { Repository } from './repository.js';
import { type Denial, type Forbidden, type Throttle, Troubles, type Unreachable } from './troubles.js';
import { Warehouse } from './warehouse.js';

export interface GoogleSandboxOptions {
  /** By default, any free port. */
  port?: number;
  /** Of a listing's pages after the first, which is short, and the second, which is empty. */
  maxPageSize?: number;
  tokenLifetimeSeconds?: number;
  /** Answers 400 to the undocumented filter on invocations, as Google may. */
  refusesFilters?: boolean;
  /** Sees each call and its reply before that is sent. */
  observe?: Observer;
}

export interface GoogleSandbox extends Pick<Identity, 'key' | 'userCredentials' | 'impersonable'> {
  /** A connection's `apiRoot`. */
  url: string;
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
  close(): Promise<void>;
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
  const world = { cloud, warehouse, identity, troubles, faults, calls, maxPageSize, refusesFilters };
  const closing = new AbortController();
  setMaxListeners(Infinity, closing.signal);
  const server = createServer(
    { keepAliveTimeout: 0 },
    googleListener(world, closing.signal, options.observe),
  );
  await once(server.listen(port, '127.0.0.1'), 'listening');

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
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
    clearFaults() {
      faults.clear();
      troubles.clear();
    },
    expireTokens: () => identity.expireTokens(),
    async close() {
      closing.abort();
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
}
