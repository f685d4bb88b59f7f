import dns from 'node:dns';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test, vi } from 'vitest';
import { exchange, retryAfterMs } from '../../src/clients/http/http.js';

const GET = { method: 'GET', headers: {}, timeoutMs: 30_000 };

async function listening(handle) {
  const server = createServer(handle);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return { server, port: server.address().port };
}

async function answeredBy(handle, sent = {}) {
  const { port } = await listening(handle);
  return exchange(new URL(`http://127.0.0.1:${port}/here`), { ...GET, ...sent });
}

/** A proxy that answers everything itself, and the modules as they are in a process with these variables. */
async function behindProxy(variablesFor, onTunnel = (socket) => socket.end('HTTP/1.1 403 No\r\n\r\n')) {
  const seen = [];
  const { server, port } = await listening((request, response) => {
    seen.push(`${request.method} ${request.url}`);
    response.end('{"access_token":"by-proxy"}');
  });
  server.on('connect', ({ url, headers }, socket) => {
    seen.push(`CONNECT ${url} ${atob(headers['proxy-authorization']?.slice(6) ?? '')}`.trim());
    onTestFinished(() => void socket.destroy());
    onTunnel(socket);
  });
  const variables = variablesFor(`127.0.0.1:${port}`);
  for (const name of ['HTTP_PROXY', 'HTTPS_PROXY', 'NO_PROXY']) {
    vi.stubEnv(name, variables[name]);
    vi.stubEnv(name.toLowerCase(), undefined);
  }
  // Every name is this machine, so no test can leave it.
  const lookup = vi
    .spyOn(dns, 'lookup')
    .mockImplementation((_, { all }, done) =>
      all ? done(null, [{ address: '127.0.0.1', family: 4 }]) : done(null, '127.0.0.1', 4),
    );
  onTestFinished(() => {
    vi.unstubAllEnvs();
    lookup.mockRestore();
  });
  vi.resetModules();
  const http = await import('../../src/clients/http/http.js');
  const { AccessTokens } = await import('../../src/clients/http/oauth2.js');
  return { seen, port, AccessTokens, get: (url, sent) => http.exchange(new URL(url), { ...GET, ...sent }) };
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
  await expect(answeredBy(breaking)).rejects.toThrow('other side closed');
});

test('a reply is bounded as it arrives, and once it is unzipped', async () => {
  const large = (_, response) => response.write('x'.repeat(2000));
  await expect(answeredBy(large, { maxReplyBytes: 1000 })).rejects.toThrow('the reply is over 1000 bytes');
  const megabyte = gzipSync(Buffer.alloc(2 ** 20));
  const expanding = (_, response) =>
    response.setHeader('Content-Encoding', 'gzip').end(Buffer.concat(Array(65).fill(megabyte)));
  await expect(answeredBy(expanding)).rejects.toThrow('the reply unzips to over 67108864 bytes');
});

test("a caller's header replaces a default one, whatever its case", async () => {
  const echo = (request, response) => response.end(request.headersDistinct['user-agent'].join());
  expect((await answeredBy(echo, { headers: { 'User-Agent': 'mine' } })).text).toBe('mine');
});

test('Retry-After is seconds or a date, and at most an hour', () => {
  const now = Date.parse('2026-01-01T00:00:00Z');
  const headers = ['2', '0.5', 'Thu, 01 Jan 2026 00:00:07 GMT', ['3', '4'], '99999', '-5', 'soon', undefined];
  expect(headers.map((one) => retryAfterMs(one, now))).toEqual([
    2000,
    500,
    7000,
    3000,
    3_600_000,
    0,
    undefined,
    undefined,
  ]);
});

test("HTTPS goes through a tunnel of HTTPS_PROXY, with the proxy's login", async () => {
  const { seen, port, get } = await behindProxy((proxy) => ({ HTTPS_PROXY: `http://me:p%40ss@${proxy}` }));
  await expect(get(`https://catalog.test:${port}/a`)).rejects.toThrow('403');
  expect(seen).toEqual([`CONNECT catalog.test:${port} me:p@ss`]);
});

test('a proxy that never answers is a timeout', async () => {
  const { port, get } = await behindProxy(
    (proxy) => ({ HTTPS_PROXY: proxy }),
    () => undefined,
  );
  await expect(get(`https://catalog.test:${port}/a`, { timeoutMs: 200 })).rejects.toThrow('timeout');
});

test('HTTP and token requests go through HTTP_PROXY, except to loopback and NO_PROXY', async () => {
  const { port } = await listening((_, response) => response.end('direct'));
  const { seen, get, AccessTokens } = await behindProxy((proxy) => ({
    HTTP_PROXY: proxy,
    NO_PROXY: '.inside.test',
  }));
  const tokenUrl = `http://login.test:${port}/token`;
  expect(await new AccessTokens({ tokenUrl, clientId: 'a', clientSecret: 'b' }, 30_000, '').current()).toBe(
    'by-proxy',
  );
  expect((await get(`http://127.0.0.1:${port}/`)).text).toBe('direct');
  expect((await get(`http://catalog.inside.test:${port}/`)).text).toBe('direct');
  expect(seen).toEqual([`POST ${tokenUrl}`]);
});

test('a malformed proxy is named, and not quoted', async () => {
  const { port, get } = await behindProxy(() => ({ HTTPS_PROXY: 'http://me:hunter2@[' }));
  await expect(get(`https://catalog.test:${port}/a`)).rejects.toThrow(/^HTTPS_PROXY is not a URL$/);
});
