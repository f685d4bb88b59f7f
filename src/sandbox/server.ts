import { blindataApi } from './api.js';
import { Authenticator } from './auth.js';
import { Quirks, type QuirkSettings } from './controls/quirks.js';
import { control } from './controls/routes.js';
import { errorReply } from './http/messages.js';
import { listen, type Listener } from './listener.js';

export { SANDBOX_CREDENTIALS } from './auth.js';

export interface SandboxOptions {
  /** By default, any free port. */
  port?: number;
  /** A larger `size` is capped without a word, as Spring does. */
  maxPageSize?: number;
  tokenLifetimeSeconds?: number;
}

export interface Sandbox extends Listener {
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
  const listener = await listen(port, {
    ...blindataApi(authenticator, quirks, maxPageSize),
    controls: { quirks: { PUT: control((body) => quirks.set(body)) } },
    errorReply,
    ownPath: (path) => quirks.inward(path),
  });

  return {
    ...listener,
    setQuirks: (settings) => quirks.set(settings),
    revokeTokens: () => authenticator.revokeTokens(),
  };
}
