import { once } from 'node:events';
import { createServer } from 'node:http';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import { exchange } from '../../src/blindata/exchange.js';

async function answeredBy(handle, sent = {}) {
  const server = createServer(handle);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const url = new URL(`http://127.0.0.1:${server.address().port}/here`);
  return exchange(url, { method: 'GET', headers: {}, timeoutMs: 30_000, ...sent });
}

test('reads a compressed answer that starts with a byte order mark', async () => {
  const zipped = (_, response) => response.setHeader('Content-Encoding', 'gzip').end(gzipSync('\uFEFF"é"'));
  expect((await answeredBy(zipped)).text).toBe('"é"');
});

test('states the length of a body in bytes', async () => {
  const echo = (request, response) => response.end(request.headers['content-length']);
  expect((await answeredBy(echo, { method: 'PUT', body: ['é'] })).text).toBe('6');
});

test('follows no redirect', async () => {
  const answer = await answeredBy((_, response) => response.writeHead(307, { Location: '/there' }).end());
  expect(answer).toMatchObject({ status: 307, headers: { location: '/there' } });
});

test('an answer that stalls or breaks off is no answer', async () => {
  const stalling = (_, response) => response.write('{');
  await expect(answeredBy(stalling, { timeoutMs: 200 })).rejects.toThrow('timeout');
  const breaking = (_, response) => response.write('{', () => response.destroy());
  await expect(answeredBy(breaking)).rejects.toThrow('aborted');
});
