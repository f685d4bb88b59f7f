import { once } from 'node:events';
import { createServer } from 'node:http';
import { pino } from 'pino';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { GoogleClient } from '../../../src/clients/google/client.js';
import { GoogleConnection } from '../../../src/clients/google/settings.js';
import { Transport } from '../../../src/clients/google/transport.js';
import { until } from '../../../src/runtime/waiting.js';
import { crawl, full, graphOf, NOW } from '../../sources/dataform/read/graphs.js';
import { googleSandbox } from '../../support/google.js';

async function withShop() {
  const google = await googleSandbox();
  google.addRepository({ id: 'shop', graph: graphOf() });
  google.addTable(full('orders'));
  return google;
}

/** A server that is not Google: a proxy or a gateway with a mind of its own. */
async function gateway(listener) {
  const server = createServer(listener);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void (server.close(), server.closeAllConnections()));
  return `http://127.0.0.1:${server.address().port}`;
}

describe('retries', () => {
  test.each([429, 500, 502, 503, 504])('outlast a passing %i, at the token endpoint too', async (status) => {
    const google = await withShop();
    google.addFault({ path: '/token', status, times: 1 });
    google.addFault({ path: ':query', status, times: 4 });
    expect((await crawl(google)).gaps).toEqual([]);
    expect(google.clock.waits).toHaveLength(5);
  });

  test.each([400, 403, 408, 501])('are not made after a %i', async (status) => {
    const google = await withShop();
    google.addFault({ path: ':query', status, times: 1 });
    expect([(await crawl(google)).gaps.length, google.clock.waits]).toEqual([1, []]);
  });

  test('wait a few seconds more each time, up to 30, for retryMaxAttempts in all', async () => {
    const google = await withShop();
    google.throttle();
    const { gaps } = await crawl(google, { limits: { retryMaxAttempts: 7 } });
    expect(gaps).toMatchObject([{ message: 'Dataform answered 429 (RATE_LIMIT_EXCEEDED): Quota exceeded' }]);
    const jittered = (seconds) =>
      expect.toSatisfy((ms) => ms >= seconds * 1000 && ms <= seconds * 1000 + 1000);
    expect(google.clock.waits).toEqual([...[6, 12, 18, 24].map(jittered), 30_000, 30_000]);
    expect(google.calls().byRoute['GET locations.list']).toBe(7);
  });

  test('wait as long as Google asks, within reason', async () => {
    const google = await withShop();
    const inFortySeconds = new Date(google.clock.now() + 40_000).toUTCString();
    for (const retryAfter of [inFortySeconds, '45', '0', '86400'])
      google.addFault({ path: '/locations', status: 503, retryAfter, times: 1 });
    google.throttle({ path: ':query', retryDelay: '1.5s', times: 1 });
    await crawl(google);
    expect(google.clock.waits).toEqual([expect.closeTo(39_500, -3.1), 45_000, 0, 300_000, 1500]);
  });

  test("outlast BigQuery's 403 rateLimitExceeded, and a dropped connection", async () => {
    const google = await withShop();
    google.addFault({ path: '/bigquery', dropReply: true, times: 1 });
    google.throttle({ times: 3 });
    expect((await google.reader().readTables([full('orders')])).get(full('orders')).outcome).toBe('found');
    expect(google.exchanges.map(({ reply }) => reply.status)).toEqual([200, 403, 403, 403, 200]);
  });
});

test.each(['/token', '/locations'])('a call to %s ends at timeoutSeconds', async (path) => {
  const google = await withShop();
  google.addFault({ path, delayMs: 60_000 });
  const reader = google.reader(
    { limits: { retryMaxAttempts: 1 } },
    { google: google.client({ timeoutSeconds: 0.2 }) },
  );
  expect((await reader.readDataform(NOW, new Map())).gaps).toMatchObject([
    { message: expect.stringMatching(/did not answer within 0.2 s/) },
  ]);
});

test.each([
  ['the token', { path: '/token', delayMs: 600_000 }, 1],
  ['an answer', { path: '/locations', delayMs: 600_000 }, 2],
  ['the next attempt', { path: '/locations', status: 429, retryAfter: '300' }, 2],
])('an abort ends the wait for %s, with its own reason', async (_, fault, calls) => {
  const google = await withShop();
  google.addFault(fault);
  const abort = new AbortController();
  const client = new GoogleClient(GoogleConnection.parse({ ...google.connection, timeoutSeconds: 600 }));
  const reading = google.reader({}, { google: client, signal: abort.signal }).readDataform(NOW, new Map());
  await until(() => google.calls().total === calls);
  const reason = new Error('Stopping');
  abort.abort(reason);
  await expect(reading).rejects.toBe(reason);
});

describe('behind a gateway', () => {
  async function gapBehind(listener) {
    const google = await withShop();
    const lines = [];
    const log = pino({ level: 'trace' }, { write: (line) => lines.push(line) });
    const client = google.client({ dataformEndpoint: `${await gateway(listener(google))}/v1/` });
    const { gaps, blindSpots } = await google
      .reader({}, { google: client, log })
      .readDataform(NOW, new Map());
    expect(blindSpots).toHaveLength(1);
    return { google, message: gaps[0].message, logged: lines.join('') };
  }

  test.each([
    [200, '<html>Sign in</html>', 'Dataform gave a reply of an unexpected form'],
    [200, '{"locations":[{}]}', 'Dataform gave a reply of an unexpected form, at [0].name'],
    [200, '{"nextPageToken":"same"}', 'Dataform gave the same page twice'],
    [200, '{}', 'Dataform lists no location'],
    [502, '<html>Bad gateway</html>', 'Dataform answered 502'],
  ])('%i %s is a blind spot', async (status, body, message) => {
    expect(await gapBehind(() => (_, response) => response.writeHead(status).end(body))).toMatchObject({
      message,
    });
  });

  test('a reply that stalls or breaks off halfway is no answer', async () => {
    const google = await withShop();
    for (const breaksOff of [false, true]) {
      const dataformEndpoint = await gateway((_, response) =>
        response.write('{"locations":[', () => breaksOff && response.destroy()),
      );
      const client = google.client({ dataformEndpoint, timeoutSeconds: breaksOff ? 60 : 0.3 });
      const reader = google.reader({ limits: { retryMaxAttempts: 1 } }, { google: client });
      const [{ message }] = (await reader.readDataform(NOW, new Map())).gaps;
      expect(message).toContain(breaksOff ? 'Dataform cannot be reached' : 'did not answer within 0.3 s');
    }
  });

  test('a redirect is not followed', async () => {
    const { google, message } = await gapBehind(
      (google) => (request, response) =>
        response.writeHead(307, { location: google.url + request.url }).end(),
    );
    expect([message, google.calls().total]).toEqual(['Dataform answered 307', 1]);
  });

  test('an echoed token reaches neither the gap nor the log', async () => {
    const { message, logged } = await gapBehind(() => ({ headers }, response) => {
      const error = { message: `Cannot forward ${headers.authorization.slice('Bearer '.length)}` };
      response.writeHead(503).end(JSON.stringify({ error }));
    });
    expect(message).toBe('Dataform answered 503: Cannot forward ***');
    expect(logged).toContain(message);
    expect(logged).not.toContain('ya29');
  });

  test('its 404 is no proof that a table is absent, and a reply with no token is no sign-in', async () => {
    const google = await withShop();
    const reasonWith = async (tokenReply) => {
      const apiRoot = await gateway(({ url }, response) =>
        url === '/token' ? response.end(tokenReply) : response.writeHead(404).end('Not found'),
      );
      const reader = google.reader({}, { google: google.client({ apiRoot }) });
      return (await reader.readTables([full('orders')])).get(full('orders')).reason;
    };
    expect(await reasonWith('{"access_token":"t","expires_in":3600}')).toBe('BigQuery answered 404');
    expect(await reasonWith('<html>Sign in</html>')).toContain('gave no token');
  });

  test('HTTPS_PROXY does not apply to loopback', async () => {
    const google = await withShop();
    vi.stubEnv('HTTPS_PROXY', await gateway((_, response) => response.writeHead(500).end()));
    for (const name of ['NO_PROXY', 'no_proxy']) vi.stubEnv(name, undefined);
    expect((await crawl(google)).gaps).toEqual([]);
  });
});

// The test run fails on an unhandled error, which would end a server.
test('an abort just before a request with a body goes out fails only that request', async () => {
  const google = await googleSandbox();
  const abort = new AbortController();
  const transport = new Transport({ timeoutSeconds: 30 }, abort.signal);
  const request = transport.request({ url: `${google.url}/token`, method: 'POST', data: 'a=b' });
  abort.abort();
  await expect(request).rejects.toThrow('aborted');
  await new Promise(setImmediate);
  expect(google.calls().total).toBe(0);
});
