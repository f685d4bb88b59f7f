import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { SANDBOX_CREDENTIALS, startSandbox, type Sandbox } from '../../src/sandbox/server.js';

const { tenant, user, apiKey, clientId, clientSecret } = SANDBOX_CREDENTIALS;
const JSON_TYPE = { 'content-type': 'application/json' };
const API_KEY = { 'x-bd-user': user, 'x-bd-apikey': apiKey };
const HEADERS = { ...API_KEY, ...JSON_TYPE, 'x-bd-tenant': tenant };
const SYSTEMS = '/api/v1/systems';

let sandbox: Sandbox;
beforeEach(async () => {
  sandbox = await startSandbox({ tokenLifetimeSeconds: 60 });
});
afterEach(async () => {
  vi.useRealTimers();
  await sandbox.close();
});

const call = (method: string, path: string, body?: string, headers: Record<string, string> = HEADERS) =>
  fetch(sandbox.url + path, { method, headers, body });
const list = (headers?: Record<string, string>) => call('GET', SYSTEMS, undefined, headers);
const create = (name: string) => call('POST', SYSTEMS, JSON.stringify({ name }));
const countSystems = async (headers?: Record<string, string>) =>
  (await (await list(headers)).json()).totalElements;

describe('authentication', () => {
  const GRANT = { grant_type: 'client_credentials' };
  const CLIENT = { ...GRANT, client_id: clientId, client_secret: clientSecret };
  const requestToken = (form: Record<string, string>, headers = {}) =>
    fetch(`${sandbox.url}/oauth/token`, { method: 'POST', headers, body: new URLSearchParams(form) });
  const statusWith = async (token: string) =>
    (await list({ authorization: `Bearer ${token}`, 'x-bd-tenant': tenant })).status;

  it('refuses a wrong key with an error body', async () => {
    const response = await list({ ...HEADERS, 'x-bd-apikey': 'wrong' });
    expect(response.status).toBe(401);
    expect(await response.json()).toEqual({
      status: '401',
      timestamp: expect.any(Number),
      error: 'Unauthorized',
      message: expect.any(String),
      path: SYSTEMS,
      errorName: 'UnauthorizedException',
    });
  });

  it('needs a tenant and keeps tenants apart', async () => {
    await create('warehouse');
    expect((await list(API_KEY)).status).toBe(400);
    expect(await countSystems({ ...API_KEY, 'x-bd-tenant': crypto.randomUUID() })).toBe(0);
    expect(await countSystems()).toBe(1);
  });

  it('issues tokens that expire', async () => {
    vi.useFakeTimers({ toFake: ['Date'] });
    const token = await (await requestToken(CLIENT)).json();
    expect(token).toMatchObject({ token_type: 'Bearer', expires_in: 60 });
    expect(await statusWith(token.access_token)).toBe(200);
    vi.setSystemTime(Date.now() + 60_000);
    expect(await statusWith(token.access_token)).toBe(401);
  });

  it('takes the secret by Basic, and revokes tokens', async () => {
    const authorization = `Basic ${btoa(`${clientId}:${clientSecret}`)}`;
    const token = await (await requestToken(GRANT, { authorization })).json();
    expect(await statusWith(token.access_token)).toBe(200);
    sandbox.revokeTokens();
    expect(await statusWith(token.access_token)).toBe(401);
  });

  it('issues no token for a wrong secret or grant', async () => {
    expect((await requestToken({ ...CLIENT, client_secret: 'wrong' })).status).toBe(401);
    expect((await requestToken({ ...CLIENT, grant_type: 'password' })).status).toBe(400);
  });
});

it.each([
  [404, 'GET', '/api/v1/nothing', undefined, HEADERS],
  [404, 'GET', '/nothing', undefined, HEADERS],
  [405, 'PATCH', `${SYSTEMS}/any`, '{}', HEADERS],
  [415, 'POST', SYSTEMS, '{"name":"a"}', { ...HEADERS, 'content-type': 'text/plain' }],
  [400, 'POST', SYSTEMS, '{"name":', HEADERS],
])('answers %i to %s %s with the body %s', async (status, method, path, body, headers) => {
  expect((await call(method, path, body, headers)).status).toBe(status);
});

describe('call counts', () => {
  it('count by route, whatever the outcome', async () => {
    await create('warehouse');
    await create('warehouse');
    await call('GET', `${SYSTEMS}/unknown`);
    await call('POST', '/oauth/token');
    expect(sandbox.calls()).toEqual({
      total: 4,
      reads: 1,
      writes: 2,
      tokens: 1,
      peakConcurrency: 1,
      byRoute: { 'POST /api/v1/systems': 2, 'GET /api/v1/systems/{uuid}': 1, 'POST /oauth/token': 1 },
    });
    sandbox.resetCalls();
    expect(sandbox.calls()).toMatchObject({ total: 0, peakConcurrency: 0 });
  });
});

describe('faults', () => {
  it('play out in order, on matching requests only, without doing the work', async () => {
    sandbox.addFault({
      method: 'POST',
      path: 'systems',
      bodyIncludes: 'lake',
      status: 429,
      retryAfter: '7',
      times: 1,
    });
    sandbox.addFault({ bodyIncludes: 'lake', status: 503 });
    expect((await create('warehouse')).status).toBe(201);
    const throttled = await create('lake');
    expect([throttled.status, throttled.headers.get('retry-after')]).toEqual([429, '7']);
    expect((await create('lake')).status).toBe(503);
    expect((await create('lake')).status).toBe(503);
    sandbox.clearFaults();
    expect((await create('lake')).status).toBe(201);
  });

  it('drop a reply after doing the work', async () => {
    sandbox.addFault({ dropReply: true, times: 1 });
    await expect(create('warehouse')).rejects.toThrow();
    expect(await countSystems()).toBe(1);
  });

  it('hold requests back, but not the closing of the server', async () => {
    sandbox.addFault({ delayMs: 3_600_000 });
    const held = Promise.allSettled([list(), list(), list()]);
    await expect.poll(() => sandbox.calls().peakConcurrency, { timeout: 30_000 }).toBe(3);
    await sandbox.close();
    expect((await held).map(({ status }) => status)).toEqual(['rejected', 'rejected', 'rejected']);
  });
});

it('offers the controls over HTTP, without counting them', async () => {
  const control = (method: string, name: string, body?: string) =>
    call(method, `/sandbox/${name}`, body, JSON_TYPE);
  expect((await control('POST', 'faults', '{"stauts":503}')).status).toBe(400);
  await control('POST', 'faults', '{"status":503}');
  expect((await list()).status).toBe(503);
  await control('DELETE', 'faults');
  expect((await list()).status).toBe(200);
  expect(await (await control('GET', 'calls')).json()).toMatchObject({ total: 2, reads: 2 });
  await control('DELETE', 'calls');
  expect(sandbox.calls().total).toBe(0);
});
