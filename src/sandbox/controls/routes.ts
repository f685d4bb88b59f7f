/** The controls over HTTP, for people who run a stand-in as a command. They need no credentials and suffer no faults. */
import { jsonBody, NO_CONTENT } from '../http/messages.js';
import { type Endpoint, endpointsOf, type Handler } from '../http/router.js';
import type { CallCounter } from './calls.js';

export const CONTROL_PREFIX = '/sandbox/';

/** Makes a handler of an action, which is given the request's JSON unless the method is DELETE. */
export function control(act: (body: unknown) => void): Handler<void> {
  return (request) => {
    act(request.method === 'DELETE' ? undefined : jsonBody(request));
    return NO_CONTENT;
  };
}

/** The given controls, by name and method, and the call counts, which every stand-in has. */
export function controlEndpoints(
  calls: CallCounter,
  controls: Record<string, Record<string, Handler<void>>>,
): Endpoint[] {
  const counts = {
    GET: () => ({ status: 200, body: calls.snapshot() }),
    DELETE: control(() => calls.reset()),
  };
  const routes = Object.entries({ calls: counts, ...controls }).map(
    ([name, handlers]) => [CONTROL_PREFIX + name, handlers] as const,
  );
  return endpointsOf<void>(Object.fromEntries(routes), () => undefined);
}
