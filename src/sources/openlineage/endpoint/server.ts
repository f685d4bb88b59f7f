import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { Engine } from '../../../engine/engine.js';
import { messageOf, UsageError } from '../../../runtime/errors.js';
import type { Task } from '../../../runtime/waiting.js';
import { isOpenLineage } from '../events/settings.js';
import { Bodies } from './body.js';
import { Receiver } from './receiver.js';
import { HttpError } from './refusal.js';
import { tokenChecker } from './tokens.js';

const ROUTES = new Map<string, 'event' | 'batch'>([
  ['/api/v1/lineage', 'event'],
  ['/api/v1/lineage/batch', 'batch'],
]);
const REQUEST_TIMEOUT_MS = 120_000;
const STOP_TIMEOUT_MS = 10_000;

/** Serves OpenLineage's HTTP API until the task is aborted, and lets the requests under way finish. */
export async function receive(engine: Engine, { signal, log }: Task): Promise<void> {
  const { http } = engine.config;
  const definitions = engine.config.definitions.filter(isOpenLineage);
  const definitionOf = tokenChecker(definitions);
  const receivers = new Map(
    definitions.map((definition) => [definition, new Receiver(engine, definition, log)]),
  );
  const bodies = new Bodies(http.maxBodyBytes);

  const handle = async (request: IncomingMessage): Promise<object> => {
    const route = ROUTES.get(request.url?.replace(/\/?(?:\?.*)?$/, '') ?? '');
    if (!route) throw new HttpError(404, `The routes are ${[...ROUTES.keys()].join(' and ')}`);
    if (request.method !== 'POST') throw new HttpError(405, 'The method must be POST', { Allow: 'POST' });
    const definition = definitionOf(request.headers.authorization);
    const receiver = definition && receivers.get(definition);
    if (!receiver)
      throw new HttpError(401, 'The bearer token is missing or wrong', { 'WWW-Authenticate': 'Bearer' });
    return bodies.use(request, (body) => receiver[route](body));
  };
  const server = createServer({ requestTimeout: REQUEST_TIMEOUT_MS }, (request, response) => {
    if (signal.aborted) response.setHeader('Connection', 'close');
    handle(request).then(
      (result) => answer(response, 200, result),
      (error: unknown) => {
        if (!(error instanceof HttpError) && !request.destroyed)
          log.error({ error: messageOf(error) }, 'A request failed');
        const { status, message, headers } =
          error instanceof HttpError ? error : new HttpError(500, 'Internal error');
        // A client that is still sending reads no answer until the rest of its body has been taken.
        request.resume();
        answer(response, status, { error: message }, headers);
      },
    );
  });

  await once(server.listen(http.port, http.host), 'listening').catch((error: unknown) => {
    throw new UsageError(`Cannot listen on ${http.host}:${http.port}: ${messageOf(error)}`);
  });
  log.info({ address: server.address() }, 'Listening for OpenLineage events');
  if (!signal.aborted) await once(signal, 'abort');
  const timer = setTimeout(() => server.closeAllConnections(), STOP_TIMEOUT_MS);
  await once(server.close(), 'close');
  clearTimeout(timer);
}

function answer(
  response: ServerResponse,
  status: number,
  body: object,
  headers: Record<string, string> = {},
): void {
  response.writeHead(status, {
    'Content-Type': 'application/json',
    'X-Content-Type-Options': 'nosniff',
    ...headers,
  });
  response.end(JSON.stringify(body));
}
