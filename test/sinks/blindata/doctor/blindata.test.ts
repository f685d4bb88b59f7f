import { once } from 'node:events';
import { createServer } from 'node:http';
import { describe, expect, onTestFinished, test } from 'vitest';
import { examine } from '../../../../src/app/doctor/examine.js';
import { SANDBOX_CREDENTIALS } from '../../../../src/sandbox/server.js';
import { collect } from '../../../../src/sinks/blindata/client/blindata.js';
import { BlindataConnection } from '../../../../src/sinks/blindata/client/settings.js';
import { WIRE } from '../../../../src/sinks/blindata/client/wire.js';
import { blindataAreas } from '../../../../src/sinks/blindata/doctor/area.js';
import { OpenLineageConfiguration } from '../../../../src/sources/openlineage/events/settings.js';
import { defineOpenLineage } from '../../../../src/sources/openlineage/plugin.js';
import { task } from '../../../support/catalog.js';
import { problemsIn } from '../../../support/doctor.js';
import { crawl, sandboxTenant } from '../../../support/tenant.js';

const { tenant, user, apiKey } = SANDBOX_CREDENTIALS;

function doctor(url, { connection = {}, rules = {}, ...options } = {}) {
  const outputOptions = { dryRun: false, targetConnectionName: 'bd' };
  const configuration = OpenLineageConfiguration.parse({
    allowedJobNamespaces: ['*'],
    quality: { enabled: true },
    outputOptions,
    ...rules,
  });
  const config = {
    connections: [BlindataConnection.parse({ name: 'bd', url, tenant, user, apiKey, ...connection })],
    definitions: [defineOpenLineage({ name: 'etl', type: 'OPENLINEAGE' }, configuration)],
  };
  return examine(blindataAreas(config, { tell: () => {}, ...options }), task);
}
const problems = async (...args) => problemsIn(await doctor(...args));

/** All that the tenant holds, of every kind. */
function contentsOf({ url }) {
  const headers = { 'X-BD-Tenant': tenant, 'X-BD-User': user, 'X-BD-ApiKey': apiKey };
  const routes = Object.entries(WIRE).filter(([key]) => key.endsWith('.route'));
  return Promise.all(
    routes.map(async ([, route]) => (await (await fetch(url + route, { headers })).json()).content),
  );
}

async function inhabited() {
  const made = await sandboxTenant();
  await crawl(
    made.blindata,
    { name: 'Shop database' },
    { 'doctor.source': { physicalFields: [{ name: 'id' }] } },
  );
  return { ...made, before: await contentsOf(made.sandbox) };
}

async function serving(answer) {
  const requests = [];
  const server = createServer(async (request, response) => {
    requests.push(request);
    const [status, body = {}, headers] = await answer(request);
    response.writeHead(status, headers).end(JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, requests };
}
const EMPTY_PAGE = [200, { content: [], last: true }];

test('a sound tenant passes, and nothing is created, replaced or removed', async () => {
  const { sandbox, before } = await inhabited();
  sandbox.resetCalls();
  expect(await problems(sandbox.url)).toEqual([]);
  expect(Object.keys(sandbox.calls().byRoute).filter((call) => /^P/.test(call))).toEqual([]);
  expect(await contentsOf(sandbox)).toEqual(before);
});

describe('the login', () => {
  test('tells a wrong tenant from a wrong key, and shows no key that a server quotes', async () => {
    const { url } = await serving(({ headers }) => {
      if (headers['x-bd-apikey'] !== apiKey) return [401, { message: `No key ${headers['x-bd-apikey']}` }];
      return headers['x-bd-tenant'] ? [403] : EMPTY_PAGE;
    });
    expect((await problems(url))[0]).toMatch(
      /^failed tenant: .*but not for the tenant 0000.*Tenant Identifier/,
    );
    const [wrongKey] = await problems(url, { connection: { apiKey: 'stolen' } });
    expect(wrongKey).toMatch(/^failed login: Blindata does not accept the API key.*No key \*\*\*/);
  });

  test('names a wrong client secret, a URL with too much, and a server that is silent', async () => {
    const { sandbox } = await sandboxTenant();
    const oauth2 = { tokenUrl: `${sandbox.url}/oauth/token`, clientId: 'sandbox', clientSecret: 'wrong' };
    expect(
      await problems(sandbox.url, { connection: { user: undefined, apiKey: undefined, oauth2 } }),
    ).toEqual([expect.stringMatching(/^failed login: .*invalid_client/)]);
    expect((await problems(`${sandbox.url}/api/v1`))[0]).toContain('Take /api and what follows off');
    sandbox.addFault({ delayMs: 60_000 });
    const findings = await doctor(sandbox.url, { connection: { timeoutSeconds: 0.05 } });
    expect(findings.map(({ status }) => status)).toEqual(['failed', 'skipped', 'skipped']);
    expect(findings[0].message).toContain('timeout');
  });
});

describe('permissions', () => {
  test.each(
    ['SYSTEMS', 'QUALITY'].flatMap((area) =>
      ['VIEWER', 'EDITOR', 'ADMIN'].map((level) => `${area}_${level}`),
    ),
  )('the lack of %s is named', async (permission) => {
    const { sandbox } = await sandboxTenant();
    sandbox.setQuirks({ deny: [permission] });
    expect((await problems(sandbox.url))[0]).toMatch(
      new RegExp(`^failed permission to .* → Give .*${permission}`),
    );
  });

  test('are all named in one run', async () => {
    const { sandbox } = await sandboxTenant();
    sandbox.setQuirks({ deny: ['SYSTEMS_VIEWER', 'QUALITY_ADMIN'] });
    expect((await problems(sandbox.url)).join()).toMatch(/SYSTEMS_VIEWER.*QUALITY_ADMIN/);
  });

  test("to see people's checks is asked of a definition that deletes tables", async () => {
    const { sandbox } = await sandboxTenant();
    sandbox.setQuirks({ deny: ['QUALITY_VIEWER'] });
    const rules = { quality: {}, systemPolicies: [{ match: '*', cleanupMode: 'DAYS' }] };
    expect(await problems(sandbox.url, { rules })).toEqual([
      expect.stringMatching(/^warning permission to read checks.*QUALITY_VIEWER/),
    ]);
  });

  test('that no definition needs are not asked for', async () => {
    const { sandbox, blindata } = await sandboxTenant();
    await blindata.systems.create({ name: 'OpenLineage' });
    sandbox.setQuirks({ deny: ['SYSTEMS_ADMIN', 'QUALITY_VIEWER'] });
    const rules = { quality: {}, systemPolicies: [{ match: '*', creation: 'NEVER' }] };
    expect(await problems(sandbox.url, { rules })).toEqual([]);
  });
});

test('the Systems that rules name must exist, unless they will be created', async () => {
  const { sandbox } = await inhabited();
  const rules = {
    namespaceMappings: [
      { match: 'a', systemName: 'Shop database' },
      { match: 'b', systemName: 'shop databse' },
    ],
    jobSystems: [
      { match: 'a', systemName: 'Airflow' },
      { match: 'b', systemUuid: 'nothing' },
      { match: 'c', systemName: 'Shop database' },
    ],
  };
  expect(await problems(sandbox.url, { rules })).toEqual([
    expect.stringMatching(/^failed .*namespaceMappings\[1\].*does not exist → Did you mean Shop database\?/),
    expect.stringMatching(/^failed .*jobSystems\[1\].*does not exist/),
    expect.stringMatching(/^failed .*jobSystems\[2\].*holds no OpenLineage jobs → Set shared/),
  ]);
});

describe('the OpenAPI document', () => {
  test('is not needed to notice a missing route, or an ignored filter', async () => {
    const { url } = await serving(({ url }) => {
      if (!url.startsWith('/api/v1/') || url.includes('dataflows')) return [404];
      return url.includes('physicalfields?') ? [200, { content: [{}], last: true }] : EMPTY_PAGE;
    });
    expect(await problems(url)).toEqual([
      expect.stringMatching(/^warning fields.filter.entity: The instance ignores this filter/),
      expect.stringMatching(/^failed flows.route: Blindata answered 404/),
      expect.stringMatching(/^warning routes: They are not compared.*--openapi/),
    ]);
  });

  test('is found through a list of groups, and only its own origin gets credentials', async () => {
    const { sandbox } = await sandboxTenant();
    const document = await (await fetch(`${sandbox.url}/v3/api-docs`)).json();
    const elsewhere = await serving(() => [200, document]);
    const { url } = await serving(({ url, headers }) => {
      if (url === '/v3/api-docs') return [302, {}, { location: elsewhere.url }];
      if (url === '/swagger-resources') return [200, [{ url: '/docs/all' }, { url: elsewhere.url }]];
      if (url === '/docs/all') return headers['x-bd-apikey'] ? [200, document] : [401];
      return url.startsWith('/api/v1/') ? EMPTY_PAGE : [404];
    });
    expect([await problems(url), elsewhere.requests]).toEqual([[], []]);

    expect(await problems(url, { openapi: new URL(`${elsewhere.url}/?token=x`) })).toEqual([]);
    expect(
      elsewhere.requests.map(({ headers }) => Object.keys(headers).filter((name) => name.startsWith('x-'))),
    ).toEqual([[]]);
    expect(await problems(url, { openapi: new URL(`${url}/none?token=x`) })).toEqual([
      expect.stringContaining(`failed routes: ${url}/none cannot be used: it answered 404`),
    ]);
  });

  test('names the keys to override for a new version of the API, with which all passes', async () => {
    const { sandbox } = await sandboxTenant();
    sandbox.setQuirks({ rename: { '/api/v1': '/api/v2' } });
    const keys = (await doctor(sandbox.url)).map(({ check }) => check).filter((check) => check in WIRE);
    expect(keys).toContain('systems.route');
    const wire = Object.fromEntries(keys.map((key) => [key, WIRE[key].replace('/v1/', '/v2/')]));
    expect(await problems(sandbox.url, { connection: { wire }, write: true })).toEqual([]);
  });
});

describe('writing', () => {
  test('round-trips every kind, and leaves the tenant as it was', async () => {
    const { sandbox, before } = await inhabited();
    const findings = await doctor(sandbox.url, { write: true });
    expect(problemsIn(findings)).toEqual([]);
    expect(
      findings.filter(({ check, status }) => check.startsWith('writing') && status === 'ok'),
    ).toHaveLength(9);
    expect(await contentsOf(sandbox)).toEqual(before);
  });

  test.each([
    [
      { method: 'POST', path: '/systems', dropReply: true },
      'failed writing Systems: Blindata did not answer',
    ],
    [{ method: 'PUT', path: 'physicalentities', status: 403 }, "Give the connection's user SYSTEMS_EDITOR"],
    [{ method: 'PUT', path: 'dataflows', status: 500 }, 'failed writing flows: Blindata answered 500'],
    [{ method: 'POST', path: 'buckets', dropReply: true }, 'warning writing query buckets'],
    [{ path: 'import-objects', discardRows: '' }, 'does not say that it took every row'],
    [{ path: 'quality-results', dropReply: true }, 'failed writing results'],
  ])('leaves nothing after %j', async (fault, words) => {
    const { sandbox, before } = await inhabited();
    sandbox.addFault(fault);
    expect(await problems(sandbox.url, { write: true })).toEqual([expect.stringContaining(words)]);
    sandbox.clearFaults();
    expect(await contentsOf(sandbox)).toEqual(before);
  });

  test('notices an edit that is answered but not kept', async () => {
    const { sandbox } = await sandboxTenant();
    const { url } = await serving(async (request) => {
      const isLost = request.method === 'PUT' && request.url.includes('routines');
      const { method, headers } = isLost
        ? { headers: { ...request.headers, 'content-length': '0' } }
        : request;
      const reply = await fetch(sandbox.url + request.url, {
        method,
        headers,
        duplex: 'half',
        body: /^P/.test(method) ? request : undefined,
      });
      return [reply.status, await reply.json().catch(() => ({}))];
    });
    expect(await problems(url, { write: true })).toEqual([
      expect.stringMatching(
        /^failed writing routines: The routine was written with description = .*edited", and has/,
      ),
    ]);
  });

  test('names what it cannot remove, even if the deletion seems to succeed', async () => {
    const { sandbox, blindata } = await sandboxTenant();
    sandbox.addFault({ method: 'DELETE', path: '/systems/', status: 404 });
    const found = await problems(sandbox.url, { write: true });
    const [left] = await collect(blindata.systems.list());
    expect(found).toEqual([
      expect.stringContaining(`failed removal: The System ${left.name} may be left behind`),
    ]);
  });

  test('does not start what it may not remove', async () => {
    const { sandbox, before } = await inhabited();
    sandbox.addFault({ method: 'DELETE', path: '/suites/', status: 403 });
    const findings = await doctor(sandbox.url, { write: true });
    expect(findings).toContainEqual(
      expect.objectContaining({ status: 'skipped', message: 'The suites could not be removed again' }),
    );
    expect(await contentsOf(sandbox)).toEqual(before);
  });
});

test('an area that hangs or throws keeps its findings, and holds up no other', async () => {
  const first = { check: 'first', status: 'ok', message: '' };
  const after = (rest) =>
    async function* () {
      yield first;
      await rest();
    };
  const findings = await examine(
    [
      { name: 'hangs', check: after(() => new Promise(() => {})), limitSeconds: 0.01 },
      { name: 'throws', check: after(() => Promise.reject(new Error('redis://user:secret@host is gone'))) },
    ],
    task,
  );
  expect(findings.map(({ message }) => message)).toEqual([
    '',
    'They took more than 0.01 seconds',
    '',
    'redis://***@host is gone',
  ]);
});
