import { expect, test } from 'vitest';
import { Outage } from '../../../src/runtime/errors.js';
import { SANDBOX_CREDENTIALS } from '../../../src/sandbox/server.js';
import { collect, Refusal } from '../../../src/sinks/blindata/client/blindata.js';
import { RestEntities } from '../../../src/sinks/blindata/client/rest-entities.js';
import { WIRE } from '../../../src/sinks/blindata/client/wire.js';
import { clientOf, crawl, sandboxTenant } from '../../support/tenant.js';

const names = (count) => Array.from({ length: count }, (_, index) => `system ${index}`);
const withOAuth2 = ({ url }, clientSecret = SANDBOX_CREDENTIALS.clientSecret) =>
  clientOf(url, {
    user: undefined,
    apiKey: undefined,
    oauth2: { tokenUrl: `${url}/oauth/token`, clientId: SANDBOX_CREDENTIALS.clientId, clientSecret },
  });

test('reads every page, though the server caps their size', async () => {
  const { blindata, systemNames } = await sandboxTenant({ maxPageSize: 3 });
  for (const name of names(10)) await blindata.systems.create({ name });
  expect(await systemNames()).toEqual(names(10));
});

test('makes no more calls at once than it may', async () => {
  const { sandbox } = await sandboxTenant();
  sandbox.addFault({ delayMs: 30 });
  const blindata = clientOf(sandbox.url, { concurrency: 3 });
  await Promise.all(names(12).map((name) => blindata.systems.create({ name })));
  expect(sandbox.calls().peakConcurrency).toBe(3);
});

test('shares one token, and gets another when that is refused', async () => {
  const { sandbox } = await sandboxTenant();
  const blindata = withOAuth2(sandbox);
  await Promise.all(names(5).map((name) => blindata.systems.create({ name })));
  expect(sandbox.calls().tokens).toBe(1);
  sandbox.revokeTokens();
  await Promise.all(names(5).map((name) => blindata.systems.create({ name: `${name} again` })));
  expect(sandbox.calls().tokens).toBe(2);
});

test('says what to check when credentials are wrong, without quoting them', async () => {
  const { sandbox } = await sandboxTenant();
  const failureOf = (blindata) => blindata.systems.create({ name: 'a' }).catch((error) => error);
  const byKey = await failureOf(clientOf(sandbox.url, { apiKey: 'hunter2' }));
  const byToken = await failureOf(withOAuth2(sandbox, 'hunter2'));
  expect(byKey).toBeInstanceOf(Outage);
  expect(byKey.message).toMatch(/401.*check the connection's credentials/);
  expect(byToken.cause.message).toMatch(/invalid_client/);
  expect(byKey.message + byToken.cause.message).not.toContain('hunter2');
});

test('repeats a read, and holds back every call for as long as Retry-After says', async () => {
  const { sandbox, blindata } = await sandboxTenant();
  sandbox.addFault({ status: 429, retryAfter: '1', times: 1 });
  const notBefore = Date.now() + 1000;
  await expect(blindata.systems.create({ name: 'a' })).rejects.toThrow(Outage);
  sandbox.addFault({ status: 502, times: 2 });
  expect(await collect(blindata.systems.list())).toEqual([]);
  expect(Date.now()).toBeGreaterThanOrEqual(notBefore);
  expect(sandbox.calls()).toMatchObject({ reads: 3, writes: 1 });
});

test('gives up on a slow write without repeating it', async () => {
  const { sandbox } = await sandboxTenant();
  sandbox.addFault({ delayMs: 60_000 });
  await expect(clientOf(sandbox.url, { timeoutSeconds: 0.5 }).systems.create({ name: 'a' })).rejects.toThrow(
    'did not answer POST',
  );
  expect(sandbox.calls().writes).toBe(1);
});

test('tells a refusal from an outage', async () => {
  const { blindata } = await sandboxTenant();
  await blindata.systems.create({ name: 'a' });
  await expect(blindata.systems.create({ name: 'a' })).rejects.toThrow(Refusal);
  expect(await blindata.systems.get(crypto.randomUUID())).toBeUndefined();
});

test('uses overridden routes and names', async () => {
  const { sandbox, blindata } = await sandboxTenant();
  const system = await crawl(blindata, { name: 'jobs' });
  const overridden = clientOf(sandbox.url, {
    wire: { 'routines.json.definition': 'body', 'systems.route': '/api/v2/systems' },
  });
  const routine = await overridden.routines.create({
    system,
    schema: 's',
    name: 'r',
    type: 'PROCEDURE',
    definition: 'select 1',
  });
  expect((await blindata.routines.get(routine.uuid)).body).toBe('select 1');
  await expect(collect(overridden.systems.list())).rejects.toThrow(
    /404 to GET \/api\/v2\/systems.*override the route/,
  );
});

test('uploads names as they are, and notices a discarded row', async () => {
  const { blindata } = await sandboxTenant();
  const odd = '=SUM("a",\n b) é';
  await crawl(blindata, { name: 'db' }, { [`s.${odd}`]: {}, 's.t': {} });
  const row = {
    name: odd,
    scope: 'a&b=c',
    description: '',
    fromSystem: 'db',
    fromSchema: 's',
    fromEntity: odd,
    fromField: '',
    toSystem: 'db',
    toSchema: 's',
    toEntity: 't',
    toField: '',
  };
  expect(await blindata.uploadFlows([row])).toMatchObject({ complete: true });
  expect(await collect(blindata.flows.list({ scope: 'a&b=c' }))).toMatchObject([{ name: odd }]);
  expect(await blindata.uploadFlows([{ ...row, toEntity: 'missing' }])).toMatchObject({
    complete: false,
    message: expect.stringContaining('missing'),
  });
});

test('takes no field of another entity from a server that neither nests fields nor filters them', async () => {
  const orders = { uuid: 'orders', name: 'orders', system: { uuid: 'shop' } };
  const content = [
    { name: 'total', physicalEntity: { uuid: 'orders' } },
    { name: 'email', physicalEntity: { uuid: 'customers' } },
  ];
  const call = async ({ query }) => (query ? { content, last: true } : orders);
  const { physicalFields } = await new RestEntities({
    call,
    wire: WIRE,
    pageSize: 500,
    shown: new Set(),
  }).get('orders');
  expect(physicalFields.map(({ name }) => name)).toEqual(['total']);
});
