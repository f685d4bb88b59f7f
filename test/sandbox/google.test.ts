import { sign } from 'node:crypto';
import { expect, test } from 'vitest';
import { crawl, full, graphOf, hoursAgo } from '../sources/dataform/read/graphs.js';
import { googleSandbox, PROJECT } from '../support/google.js';

const REPOSITORIES = `/v1/projects/${PROJECT}/locations/europe-west3/repositories`;

async function askForToken(google, claims = {}, alg = 'RS256') {
  const iat = Math.floor(Date.now() / 1000);
  const payload = {
    iss: google.key.client_email,
    aud: 'https://oauth2.googleapis.com/token',
    scope: 'https://www.googleapis.com/auth/cloud-platform',
    iat,
    exp: iat + 3600,
    ...claims,
  };
  const signed = [{ alg }, payload]
    .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
    .join('.');
  const assertion = `${signed}.${sign('sha256', Buffer.from(signed), google.key.private_key).toString('base64url')}`;
  const body = new URLSearchParams({ grant_type: 'urn:ietf:params:oauth:grant-type:jwt-bearer', assertion });
  return (await fetch(`${google.url}/token`, { method: 'POST', body })).json();
}

async function signedIn(google) {
  const headers = { authorization: `Bearer ${(await askForToken(google)).access_token}` };
  return async (path) => (await fetch(google.url + path, { headers })).json();
}

const control = (url, method, route, body?) =>
  fetch(`${url}/sandbox/${route}`, {
    method,
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify(body),
  });

test.each([
  [{ aud: 'https://example.com' }, 'RS256', 'invalid_grant'],
  [{ iss: 'other@example.com' }, 'RS256', 'invalid_grant'],
  [{ iat: 1000, exp: 2000 }, 'RS256', 'invalid_grant'],
  [{ exp: 2 ** 32 }, 'RS256', 'invalid_grant'],
  [{}, 'none', 'invalid_grant'],
  [{ scope: 'email' }, 'RS256', 'invalid_scope'],
])('the token endpoint refuses %j signed as %s', async (claims, alg, error) => {
  expect(await askForToken(await googleSandbox(), claims, alg)).toMatchObject({ error });
});

test('listings come in short and empty pages, and refuse what Google would', async () => {
  const google = await googleSandbox();
  for (const id of 'abc') google.addRepository({ id });
  const get = await signedIn(google);
  const first = await get(REPOSITORIES);
  const second = await get(`${REPOSITORIES}?pageToken=${encodeURIComponent(first.nextPageToken)}`);
  expect([first.repositories.length, Object.keys(second)]).toEqual([2, ['nextPageToken']]);
  expect(await get(`${REPOSITORIES}/a/releaseConfigs`)).toEqual({});
  for (const query of [
    `pageToken=${encodeURIComponent(first.nextPageToken)}`,
    'orderBy=create_time desc',
    'size=1',
  ])
    expect((await get(`${REPOSITORIES}/a/workflowInvocations?${query}`)).error.status).toBe(
      'INVALID_ARGUMENT',
    );
  expect((await fetch(google.url + REPOSITORIES)).status).toBe(401);
});

test('references spell the project as a number, which can be called too', async () => {
  const google = await googleSandbox();
  google.addRepository({ id: 'a', graph: graphOf() });
  const get = await signedIn(google);
  const [{ name, releaseCompilationResult }] = (await get(`${REPOSITORIES}/a/releaseConfigs`)).releaseConfigs;
  expect([name.split('/')[1], releaseCompilationResult.split('/')[1]]).toEqual([
    PROJECT,
    expect.stringMatching(/^\d{12}$/),
  ]);
  expect(await get(`/v1/${releaseCompilationResult}`)).toHaveProperty(
    'codeCompilationConfig.defaultSchema',
    'shop',
  );
});

test('the controls work over HTTP', async () => {
  const google = await googleSandbox();
  google.addRepository({ id: 'shop', graph: graphOf(['orders'], ['unique']) });
  const post = (route, body) => control(google.url, 'POST', route, body);
  const invocation = { repository: 'shop', startedAt: hoursAgo(1), outcomes: { unique: 'BAD_DATA' } };
  await post('invocations', invocation);
  await post('tables', { name: full('orders'), fields: ['id'] });
  await post('throttle', { times: 1, retryDelay: '2s' });
  await post('deny', { path: '/us-central1' });
  await post('unreachable', { location: 'europe-west8' });
  await post('faults', { path: ':query', status: 503, retryAfter: '3', times: 1 });
  const { compilations, blindSpots } = await crawl(google);
  expect(compilations[0].results.get(full('unique'))).toMatchObject([{ passed: false }]);
  expect([blindSpots.length, google.clock.waits]).toEqual([2, [2000, 3000]]);
  await control(google.url, 'DELETE', 'faults');
  expect((await crawl(google)).gaps).toEqual([]);

  const get = await signedIn(google);
  const table = `/bigquery/v2/projects/${PROJECT}/datasets/shop/tables/orders`;
  expect((await get(table)).schema).toEqual({ fields: [{ name: 'id', type: 'STRING' }] });
  await control(google.url, 'DELETE', 'tokens');
  expect((await get(table)).error.code).toBe(401);
  expect((await (await control(google.url, 'GET', 'calls')).json()).byRoute['GET tables.get']).toBe(2);
  expect((await post('invocations', { ...invocation, outcomes: { misspelt: 'BAD_DATA' } })).status).toBe(400);
  expect((await post('deny', { paht: 'x' })).status).toBe(400);
});
