/** What the HTTP servers share. Hono is loaded only when one starts, which keeps other commands quick. */
import { once } from 'node:events';
import { createServer, type Server, type ServerOptions } from 'node:http';
import type { HttpBindings } from '@hono/node-server';
import type { Hono } from 'hono';
import type { ContentfulStatusCode } from 'hono/utils/http-status';

export type App = Hono<{ Bindings: HttpBindings }>;

/** Thrown by a handler to answer with an error status. The client sees the message. */
export class HttpError extends Error {
  constructor(
    readonly status: ContentfulStatusCode,
    message: string,
    readonly headers: Record<string, string> = {},
  ) {
    super(message);
  }
}

/** 503 is the one status that OpenLineage's Java, Python and Go clients all retry. */
export function unavailable(reason: string): HttpError {
  return new HttpError(503, reason, { 'Retry-After': '5' });
}

interface AppOptions {
  /** The message for a path that has no route. */
  notFound: string;
  /** Logs an error that is no `HttpError`, and gives the answer to it. */
  onError: (error: Error, context: HttpBindings) => HttpError;
  /** If false, a closing slash is ignored. */
  strict?: boolean;
}

/** An app with no routes yet. It answers every error as `{ "error": message }`. */
export async function createApp({ notFound, onError, strict }: AppOptions): Promise<App> {
  const { Hono } = await import('hono/tiny');
  const app: App = new Hono({ strict });
  app.use((c, next) => {
    c.header('X-Content-Type-Options', 'nosniff');
    return next();
  });
  app.notFound((c) => c.json({ error: notFound }, 404));
  app.onError((error, c) => {
    const { status, message, headers } = error instanceof HttpError ? error : onError(error, c.env);
    // A client that is still sending reads no answer until the rest of its body has been taken.
    c.env.incoming.resume();
    return c.json({ error: message }, status, headers);
  });
  return app;
}

export async function startServer(
  app: App,
  { host, port }: { host: string; port: number },
  options: ServerOptions = {},
): Promise<Server> {
  const { getRequestListener } = await import('@hono/node-server');
  const listener = getRequestListener(app.fetch, {
    // For a request with no Host header, as some load balancers send to probe.
    hostname: 'localhost',
    overrideGlobalObjects: false,
    // It would cut off a slow client before that has read why its request was refused.
    autoCleanupIncoming: false,
  });
  const server = createServer(options, (request, response) => void listener(request, response));
  await once(server.listen(port, host), 'listening');
  return server;
}
