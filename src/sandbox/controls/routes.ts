/** The controls over HTTP, for people who run a stand-in as a command. They need no credentials and suffer no faults. */
import { jsonBody, NO_CONTENT } from '../http/messages.js';
import { type Endpoint, endpointsOf, type Handler, type Routes } from '../http/router.js';

export const CONTROL_PREFIX = '/sandbox/';

/** Makes a handler of an action, which is given the request's JSON unless the method is DELETE. */
export function control(act: (body: unknown) => void): Handler<void> {
  return (request) => {
    act(request.method === 'DELETE' ? undefined : jsonBody(request));
    return NO_CONTENT;
  };
}

export function controlEndpoints(controls: Routes<void>): Endpoint[] {
  const routes = Object.entries(controls).map(
    ([name, handlers]) => [CONTROL_PREFIX + name, handlers] as const,
  );
  return endpointsOf<void>(Object.fromEntries(routes), () => undefined);
}
