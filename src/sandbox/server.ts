import { Api } from './api.js';
import { Authenticator } from './auth.js';
import { CallCounter, type Calls } from './controls/calls.js';
import { type Fault, Faults } from './controls/faults.js';
import { Quirks, type QuirkSettings } from './controls/quirks.js';
import { control, controlEndpoints } from './controls/routes.js';
import { errorReply } from './http/messages.js';
import { listen, type Listener } from './listener.js';

export { SANDBOX_CREDENTIALS } from './auth.js';
export type { Calls, Fault };

export interface SandboxOptions {
  /** By default, any free port. */
  port?: number;
  /** A larger `size` is capped without a word, as Spring does. */
  maxPageSize?: number;
  tokenLifetimeSeconds?: number;
}

export interface Sandbox extends Listener {
  calls(): Calls;
  resetCalls(): void;
  addFault(fault: Fault): void;
  clearFaults(): void;
  /** Replaces those set before. */
  setQuirks(quirks: QuirkSettings): void;
  revokeTokens(): void;
}

/**
 * Starts a strict, in-memory stand-in for Blindata. Much of its API is deduced from public material, so a
 * client that passes here has not thereby been shown to work with a real instance.
 */
export async function startSandbox(options: SandboxOptions = {}): Promise<Sandbox> {
  const { port = 0, maxPageSize = 200, tokenLifetimeSeconds = 3600 } = options;
  const authenticator = new Authenticator(tokenLifetimeSeconds);
  const quirks = new Quirks();
  const api = new Api(authenticator, quirks, maxPageSize);
  const calls = new CallCounter();
  const faults = new Faults();
  const controls = controlEndpoints(calls, {
    faults: { POST: control((body) => faults.add(body)), DELETE: control(() => faults.clear()) },
    quirks: { PUT: control((body) => quirks.set(body)) },
  });
  const listener = await listen(port, {
    calls,
    faults,
    endpoints: [...api.endpoints(), ...controls],
    fallback: (request) => api.fallback(request),
    errorReply,
    ownPath: (path) => quirks.inward(path),
  });

  return {
    ...listener,
    calls: () => calls.snapshot(),
    resetCalls: () => calls.reset(),
    addFault: (fault) => faults.add(fault),
    clearFaults: () => faults.clear(),
    setQuirks: (settings) => quirks.set(settings),
    revokeTokens: () => authenticator.revokeTokens(),
  };
}
