import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import { messageOf, UsageError } from '../../runtime/errors.js';
import type { Task } from '../../runtime/waiting.js';
import { HttpError } from '../../sources/openlineage/endpoint/refusal.js';
import { accessCheck } from './access.js';
import { contentPolicy, htmlPage, readAsset } from './assets.js';
import { ANSWERS, NotFound, type Question } from './core/answers.js';
import type { Knowledge } from './core/knowledge.js';
import type { ConsoleSettings } from './settings.js';

const HEADERS = {
  'Content-Security-Policy': `${contentPolicy("'self'", "'self'", "'self'")}; frame-ancestors 'none'`,
  'Cross-Origin-Resource-Policy': 'same-origin',
  'Cache-Control': 'no-store',
  'Referrer-Policy': 'no-referrer',
  'X-Content-Type-Options': 'nosniff',
};

interface Reply {
  type: string;
  body: string;
  status?: number;
  headers?: Record<string, string>;
}

const json = (value: unknown): Reply => ({ type: 'application/json', body: JSON.stringify(value) });

/** Serves the page and answers its questions until the task is aborted. */
export async function listen(
  settings: ConsoleSettings,
  known: Knowledge,
  { signal, log }: Task,
): Promise<void> {
  // The links are relative, so that a proxy can put the console under any path.
  const html = htmlPage('<link rel="stylesheet" href="page.css">', '<script src="page.js"></script>');
  const files = new Map<string, Reply>([
    ['/', { type: 'text/html', body: html }],
    ['/page.js', { type: 'text/javascript', body: await readAsset('page.js') }],
    ['/page.css', { type: 'text/css', body: await readAsset('page.css') }],
  ]);
  const checkAccess = accessCheck(settings);

  const handle = async (request: IncomingMessage): Promise<Reply> => {
    const [path = '', ...query] = (request.url ?? '').split('?');
    const file = files.get(path);
    checkAccess(request, file === undefined);
    if (file) return file;
    const question = path.replace(/^\/api\//, '');
    if (!Object.hasOwn(ANSWERS, question)) throw new NotFound('There is no such route');
    return json(await ANSWERS[question as Question](known, new URLSearchParams(query.join('?'))));
  };
  const refusal = (error: unknown): Reply => {
    if (error instanceof HttpError)
      return { ...json({ error: error.message }), status: error.status, headers: error.headers };
    if (error instanceof NotFound) return { ...json({ error: error.message }), status: 404 };
    log.warn({ error: messageOf(error) }, 'The console could not answer');
    return { ...json({ error: messageOf(error) }), status: 503 };
  };
  const server = createServer((request, response) => {
    void handle(request)
      .catch(refusal)
      .then(({ status = 200, type, body, headers }) =>
        response
          .writeHead(status, { ...HEADERS, ...headers, 'Content-Type': `${type}; charset=utf-8` })
          .end(body),
      );
  });

  const { host, port } = settings;
  await once(server.listen(port, host), 'listening').catch((error: unknown) => {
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
