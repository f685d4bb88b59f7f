import { once } from 'node:events';
import type { Engine } from '../../../engine/engine.js';
import { tokenChecker } from '../../../runtime/bearer-tokens.js';
import { messageOf, UsageError } from '../../../runtime/errors.js';
import { createApp, HttpError, startServer } from '../../../runtime/http-server.js';
import type { Task } from '../../../runtime/waiting.js';
import { isOpenLineage } from '../events/settings.js';
import { Bodies } from './body.js';
import { Receiver } from './receiver.js';

const ROUTES = { '/api/v1/lineage': 'event', '/api/v1/lineage/batch': 'batch' } as const;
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

  const app = await createApp({
    strict: false,
    notFound: `The routes are ${Object.keys(ROUTES).join(' and ')}`,
    onError(error, { incoming }) {
      if (!incoming.destroyed) log.error({ error: messageOf(error) }, 'A request failed');
      return new HttpError(500, 'Internal error');
    },
  });
  app.use((c, next) => {
    if (signal.aborted) c.header('Connection', 'close');
    return next();
  });
  for (const [path, kind] of Object.entries(ROUTES)) {
    app.post(path, async (c) => {
      const definition = definitionOf(c.req.header('Authorization'));
      const receiver = definition && receivers.get(definition);
      if (!receiver)
        throw new HttpError(401, 'The bearer token is missing or wrong', { 'WWW-Authenticate': 'Bearer' });
      return c.json(await bodies.use(c.env.incoming, (body) => receiver[kind](body)));
    });
    app.all(path, () => {
      throw new HttpError(405, 'The method must be POST', { Allow: 'POST' });
    });
  }

  const server = await startServer(app, http, { requestTimeout: REQUEST_TIMEOUT_MS }).catch(
    (error: unknown) => {
      throw new UsageError(`Cannot listen on ${http.host}:${http.port}: ${messageOf(error)}`);
    },
  );
  log.info({ address: server.address() }, 'Listening for OpenLineage events');
  if (!signal.aborted) await once(signal, 'abort');
  const timer = setTimeout(() => server.closeAllConnections(), STOP_TIMEOUT_MS);
  await once(server.close(), 'close');
  clearTimeout(timer);
}
