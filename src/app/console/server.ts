import { once } from 'node:events';
import type { HonoRequest } from 'hono';
import { tokenChecker } from '../../runtime/bearer-tokens.js';
import { messageOf, UsageError } from '../../runtime/errors.js';
import { createApp, HttpError, startServer } from '../../runtime/http-server.js';
import type { Task } from '../../runtime/waiting.js';
import { addApi } from './api/routes.js';
import { contentPolicy, htmlPage, readAsset } from './assets.js';
import { ANSWERS } from './core/answers/all.js';
import type { Knowledge } from './core/knowledge.js';
import { NotFound } from './core/question.js';
import { type ConsoleSettings, isLoopback } from '../config/console.js';

const HEADERS = {
  'Content-Security-Policy': `${contentPolicy("'self'", "'self'", "'self'")}; frame-ancestors 'none'`,
  'Cross-Origin-Resource-Policy': 'same-origin',
  'Cache-Control': 'no-store',
  'Referrer-Policy': 'no-referrer',
};

const ofType = (type: string): Record<string, string> => ({ 'Content-Type': `${type}; charset=utf-8` });

/** Serves the page and answers its questions until the task is aborted. */
export async function listen(
  settings: ConsoleSettings,
  known: Knowledge,
  { signal, log }: Task,
): Promise<void> {
  // The links are relative, so that a proxy can put the console under any path.
  const html = htmlPage('<link rel="stylesheet" href="page.css">', '<script src="page.js"></script>');
  const [script, style] = await Promise.all([readAsset('page.js'), readAsset('page.css')]);
  const holderOf = tokenChecker([settings]);

  const app = await createApp({
    notFound: 'There is no such route',
    onError(error) {
      if (error instanceof NotFound) return new HttpError(404, error.message);
      log.warn({ error: messageOf(error) }, 'The console could not answer');
      return new HttpError(503, messageOf(error));
    },
  });
  app.use((c, next) => {
    for (const [name, value] of Object.entries(HEADERS)) c.header(name, value);
    if (settings.token === undefined) requireLoopbackHost(c.req);
    if (c.req.method === 'GET' || c.req.method === 'HEAD') return next();
    throw new HttpError(405, 'The console is read-only', { Allow: 'GET, HEAD' });
  });
  // The page holds no data and is where people sign in, so only the routes after it need the token.
  app.get('/', (c) => c.body(html, 200, ofType('text/html')));
  app.get('/page.js', (c) => c.body(script, 200, ofType('text/javascript')));
  app.get('/page.css', (c) => c.body(style, 200, ofType('text/css')));
  app.use((c, next) => {
    if (settings.token === undefined || holderOf(c.req.header('Authorization'))) return next();
    throw new HttpError(401, 'The token is missing or wrong', { 'WWW-Authenticate': 'Bearer' });
  });
  addApi(app, known);
  for (const [question, answer] of Object.entries(ANSWERS))
    app.get(`/api/${question}`, async (c) => {
      const answered = await answer(known, new URL(c.req.url).searchParams);
      return c.body(JSON.stringify(answered), 200, ofType('application/json'));
    });

  const { host, port } = settings;
  const server = await startServer(app, settings).catch((error: unknown) => {
    throw new UsageError(`The console cannot listen on ${host}:${port}: ${messageOf(error)}`);
  });
  const bound = (server.address() as { port: number }).port;
  log.info(
    { url: `http://${host.includes(':') ? `[${host}]` : host}:${bound}/` },
    'The console is listening',
  );
  if (!signal.aborted) await once(signal, 'abort');
  server.close().closeAllConnections();
}

/** Guards against DNS rebinding: any site could point its own name at loopback, and then read the answers. */
function requireLoopbackHost(request: HonoRequest): void {
  const host = request.header('Host') ?? '';
  if (!isLoopback(host.replace(/:\d+$/, '').replace(/^\[(.*)\]$/, '$1')))
    throw new HttpError(
      403,
      'Without console.token, the console answers only at localhost or a loopback address',
    );
}
