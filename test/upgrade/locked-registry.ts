import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { onTestFinished } from 'vitest';

/** Stands before a registry, and denies all that concerns compatibility settings, as an administrator may. */
export async function lockedDown(registryUrl) {
  const denied = [];
  const server = createServer((incoming, outgoing) => {
    const { method, url, headers } = incoming;
    if (/\/(config|mode)\b/.test(url)) {
      denied.push(`${method} ${url}`);
      outgoing.writeHead(403, { 'Content-Type': 'application/json' }).end('{"message":"Denied"}');
      return;
    }
    const passed = request(new URL(url, registryUrl), { method, headers }, (reply) =>
      reply.pipe(outgoing.writeHead(reply.statusCode, reply.headers)),
    );
    incoming.pipe(passed.on('error', () => outgoing.destroy()));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const url = new URL(registryUrl);
  url.host = `127.0.0.1:${server.address().port}`;
  return { url: url.href, denied };
}
