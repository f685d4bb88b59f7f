import { once } from 'node:events';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createApp, HttpError, startServer, unavailable } from '../../src/runtime/http-server.js';

async function started() {
  const onError = vi.fn(() => new HttpError(500, 'Internal error'));
  const app = await createApp({ notFound: 'No such route', onError });
  app.get('/', (c) => c.json({}));
  app.get('/busy', () => Promise.reject(unavailable('Busy')));
  app.get('/bug', () => Promise.reject(new Error('A secret')));
  const server = await startServer(app, { host: '127.0.0.1', port: 0 });
  onTestFinished(() => server.close().closeAllConnections());
  return { port: server.address().port, onError };
}

test.each([
  ['/nowhere', 404, 'No such route', null],
  ['/busy', 503, 'Busy', '5'],
  ['/bug', 500, 'Internal error', null],
])('%s is answered with %i, as JSON', async (path, status, error, retryAfter) => {
  const { port, onError } = await started();
  const response = await fetch(`http://127.0.0.1:${port}${path}`);
  expect([response.status, await response.json()]).toEqual([status, { error }]);
  expect(response.headers.get('retry-after')).toBe(retryAfter);
  expect(response.headers.get('x-content-type-options')).toBe('nosniff');
  expect(onError).toHaveBeenCalledTimes(status === 500 ? 1 : 0);
});

test('a probe by HEAD with no Host header is answered, and the global Response is left alone', async () => {
  const before = Response;
  const socket = connect((await started()).port, '127.0.0.1');
  await once(socket, 'connect');
  socket.write('HEAD / HTTP/1.0\r\n\r\n');
  expect(await text(socket)).toMatch(/^HTTP\/1.1 200 .*\r\n\r\n$/s);
  expect(Response).toBe(before);
});
