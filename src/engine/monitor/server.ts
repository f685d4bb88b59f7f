import type { Server } from 'node:http';
import { messageOf, UsageError } from '../../runtime/errors.js';
import { createApp, HttpError, startServer } from '../../runtime/http-server.js';
import type { Log } from '../../runtime/log.js';
import { registry } from '../../runtime/metrics.js';
import type { HealthReport } from './health.js';

export interface Monitored {
  health: () => HealthReport;
  metrics: () => Promise<string>;
}

export async function listenForProbes(
  { host, port }: { host: string; port: number },
  monitored: Monitored,
  log: Log,
): Promise<Server> {
  const app = await createApp({
    notFound: 'The routes are /livez, /readyz and /metrics',
    onError(error) {
      log.error({ error: messageOf(error) }, 'A request failed');
      return new HttpError(500, 'Internal error');
    },
  });
  app.use((c, next) => {
    if (c.req.method === 'GET' || c.req.method === 'HEAD') return next();
    throw new HttpError(405, 'The method must be GET', { Allow: 'GET, HEAD' });
  });
  app.get('/metrics', async (c) =>
    c.body(await monitored.metrics(), 200, { 'Content-Type': registry.contentType }),
  );
  for (const probe of ['live', 'ready'] as const)
    app.get(`/${probe}z`, (c) => {
      const report = monitored.health();
      return c.json(report, report[probe] ? 200 : 503);
    });

  const server = await startServer(app, { host, port }).catch((error: unknown) => {
    throw new UsageError(`Cannot listen on ${host}:${port} (monitoring): ${messageOf(error)}`);
  });
  log.info({ address: server.address() }, 'Listening for probes and scrapes');
  return server;
}
