import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server } from 'node:http';
import { messageOf, UsageError } from '../../runtime/errors.js';
import type { Log } from '../../runtime/log.js';
import { registry } from '../../runtime/metrics.js';
import type { HealthReport } from './health.js';

export interface Monitored {
  health: () => HealthReport;
  metrics: () => Promise<string>;
}

interface Answer {
  status: number;
  headers: Record<string, string>;
  body: string;
}

export async function listenForProbes(
  { host, port }: { host: string; port: number },
  monitored: Monitored,
  log: Log,
): Promise<Server> {
  const server = createServer((request, response) => {
    void answer(request, monitored)
      .catch((error: unknown) => {
        log.error({ error: messageOf(error) }, 'A request failed');
        return json(500, { error: 'Internal error' });
      })
      .then(({ status, headers, body }) =>
        response.writeHead(status, { 'X-Content-Type-Options': 'nosniff', ...headers }).end(body),
      );
  });
  await once(server.listen(port, host), 'listening').catch((error: unknown) => {
    throw new UsageError(`Cannot listen on ${host}:${port} (monitoring): ${messageOf(error)}`);
  });
  log.info({ address: server.address() }, 'Listening for probes and scrapes');
  return server;
}

async function answer({ method, url = '' }: IncomingMessage, monitored: Monitored): Promise<Answer> {
  if (method !== 'GET' && method !== 'HEAD')
    return json(405, { error: 'The method must be GET' }, { Allow: 'GET, HEAD' });
  const [path] = url.split('?');
  if (path === '/metrics')
    return {
      status: 200,
      headers: { 'Content-Type': registry.contentType },
      body: await monitored.metrics(),
    };
  if (path !== '/livez' && path !== '/readyz')
    return json(404, { error: 'The routes are /livez, /readyz and /metrics' });
  const report = monitored.health();
  return json((path === '/livez' ? report.live : report.ready) ? 200 : 503, report);
}

function json(status: number, body: object, headers = {}): Answer {
  return { status, headers: { 'Content-Type': 'application/json', ...headers }, body: JSON.stringify(body) };
}
