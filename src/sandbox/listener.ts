/** The HTTP server of both stand-ins. It takes each call through the counters and faults to its endpoint. */
import { once, setMaxListeners } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { getRequestListener, type HttpBindings } from '@hono/node-server';
import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response';
import type { Context } from 'hono';
import { Hono } from 'hono/tiny';
import { CallCounter, type Calls } from './controls/calls.js';
import { type Fault, Faults } from './controls/faults.js';
import { control, CONTROL_PREFIX, controlEndpoints } from './controls/routes.js';
import { HttpError, type Reply, type Request } from './http/messages.js';
import { type Endpoint, noRoute, type Routes } from './http/router.js';

const HOST = '127.0.0.1';
/** Takes the place of a path that a rename has vacated. It matches no endpoint. */
const NOT_SERVED = '/not-served';

export interface StandIn {
  /** Its own controls, by name and method. Every stand-in also has `calls` and `faults`. */
  controls: Routes<void>;
  onClearFaults?: () => void;
  /** The first that matches answers. */
  endpoints: Endpoint[];
  /** Answers a request that matches no endpoint. */
  fallback: Endpoint['answer'];
  errorReply: (error: HttpError, path: string) => Reply;
  /** The path under which the endpoints know a path that is asked for, or nothing if that is not served. */
  ownPath?: (askedPath: string) => string | undefined;
  observe?: (request: Request, reply: Reply) => void;
}

export interface Listener {
  url: string;
  /** Waits neither for open connections nor for delayed requests. */
  close: () => Promise<void>;
  calls(): Calls;
  resetCalls(): void;
  addFault(fault: Fault): void;
  clearFaults(): void;
}

export async function listen(port: number, standIn: StandIn): Promise<Listener> {
  const { errorReply, observe, ownPath = (path) => path } = standIn;
  const calls = new CallCounter();
  const faults = new Faults();
  const clearFaults = (): void => {
    faults.clear();
    standIn.onClearFaults?.();
  };
  const controls = controlEndpoints({
    calls: { GET: () => ({ status: 200, body: calls.snapshot() }), DELETE: control(() => calls.reset()) },
    faults: { POST: control((body) => faults.add(body)), DELETE: control(clearFaults) },
    ...standIn.controls,
  });
  const closing = new AbortController();
  // Every delayed request listens to the signal, so Node's warning about many listeners does not apply.
  setMaxListeners(Infinity, closing.signal);

  async function respond(request: Request, answer: StandIn['fallback'], fault: Fault = {}): Promise<Reply> {
    if (fault.delayMs) await sleep(fault.delayMs, undefined, { signal: closing.signal });
    try {
      if (fault.status) throw new HttpError(fault.status, 'Injected fault');
      return await answer(request, fault);
    } catch (error) {
      return errorReply(error instanceof HttpError ? error : new HttpError(500, String(error)), request.path);
    }
  }

  async function serve(
    c: Context<{ Bindings: HttpBindings }>,
    { name, answer }: { name?: string; answer: Endpoint['answer'] },
  ): Promise<Response> {
    const { incoming, outgoing } = c.env;
    const { method = 'GET', headers } = incoming;
    const { pathname, searchParams: query } = new URL(c.req.url);
    const path = ownPath(pathname) ?? pathname;
    const params = name === undefined ? {} : c.req.param();
    const receive = async () => ({ method, path, params, query, headers, body: await buffer(incoming) });
    if (path.startsWith(CONTROL_PREFIX)) return send(outgoing, await respond(await receive(), answer));

    return calls.count(method, name ?? path, async () => {
      const request = await receive();
      const fault = faults.take(request);
      const reply = await respond(request, c.req.path === NOT_SERVED ? noRoute : answer, fault);
      observe?.(request, reply);
      if (fault?.retryAfter !== undefined) outgoing.setHeader('retry-after', fault.retryAfter);
      return fault?.dropReply ? hangUp(outgoing) : send(outgoing, reply);
    });
  }

  const app = new Hono<{ Bindings: HttpBindings }>({
    getPath: ({ url }) => ownPath(new URL(url).pathname) ?? NOT_SERVED,
  });
  for (const endpoint of [...standIn.endpoints, ...controls])
    app.on(endpoint.method, endpoint.pattern, (c) => serve(c, endpoint));
  app.notFound((c) => serve(c, { answer: standIn.fallback }));
  // Such an error has nobody to answer: the caller hung up while sending, or the server is closing.
  app.onError((_, c) => hangUp(c.env.outgoing));

  const listener = getRequestListener(app.fetch, { hostname: HOST, overrideGlobalObjects: false });
  const server = createServer((request, response) => void listener(request, response));
  // Closing an idle connection just as a client reuses it would be a fault that nobody asked for.
  server.keepAliveTimeout = 0;
  await once(server.listen(port, HOST), 'listening');
  return {
    url: `http://${HOST}:${(server.address() as AddressInfo).port}`,
    calls: () => calls.snapshot(),
    resetCalls: () => calls.reset(),
    addFault: (fault) => faults.add(fault),
    clearFaults,
    close: () =>
      new Promise((resolve) => {
        closing.abort();
        server.close(() => resolve()).closeAllConnections();
      }),
  };
}

/** Writes to Node's response, which is much faster than making a web `Response`. The benchmark runs against this. */
function send(response: ServerResponse, { status, body, headers }: Reply): Response {
  if (body === undefined) response.writeHead(status, headers).end();
  else
    response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
  return RESPONSE_ALREADY_SENT;
}

function hangUp(response: ServerResponse): Response {
  response.destroy();
  return RESPONSE_ALREADY_SENT;
}
