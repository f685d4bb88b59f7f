import { afterEach, beforeEach, describe, expect, it } from 'vitest';
import { SANDBOX_CREDENTIALS, startSandbox, type Sandbox } from '../../src/sandbox/server.js';

const { tenant, user, apiKey } = SANDBOX_CREDENTIALS;
const headers = {
  'x-bd-user': user,
  'x-bd-apikey': apiKey,
  'x-bd-tenant': tenant,
  'content-type': 'application/json',
};

let sandbox: Sandbox;
beforeEach(async () => void (sandbox = await startSandbox({ maxPageSize: 2 })));
afterEach(() => sandbox.close());

async function call(method, path, body?) {
  const url = `${sandbox.url}/api/v1/query-parser/${path}`;
  const response = await fetch(url, { method, headers, body: JSON.stringify(body) });
  return { status: response.status, body: JSON.parse((await response.text()) || 'null') };
}

const addBucket = async (name) => (await call('POST', 'buckets', { name })).body;
const addStatement = ({ uuid }, name) => call('POST', 'statements', { bucket: { uuid }, name });
const namesAt = async (path) => (await call('GET', path)).body.content.map(({ name }) => name);

describe('query buckets', () => {
  it('are created, found by name and changed', async () => {
    await addBucket('other');
    const sent = {
      name: 'shop/default',
      description: 'Ours',
      dataFlowStrategy: 'NONE',
      additionalProperties: [{ name: 'owner', value: 'job' }],
    };
    const { status, body } = await call('POST', 'buckets', sent);
    expect([status, body]).toEqual([201, { ...sent, uuid: expect.any(String) }]);

    const changed = { ...body, dataFlowStrategy: 'FIELD' };
    await call('PUT', `buckets/${body.uuid}`, changed);
    expect((await call('GET', 'buckets?name=shop%2Fdefault')).body.content).toEqual([changed]);
  });

  it('refuse a taken name and an unknown strategy', async () => {
    await addBucket('shop');
    expect((await call('POST', 'buckets', { name: 'shop' })).status).toBe(409);
    expect((await call('POST', 'buckets', { name: 'hr', dataFlowStrategy: 'TABLE' })).status).toBe(400);
  });

  it('take their statements with them, and no others', async () => {
    const [shop, hr] = [await addBucket('shop'), await addBucket('hr')];
    await addStatement(shop, 'orders');
    await addStatement(hr, 'people');
    expect((await call('DELETE', `buckets/${shop.uuid}`)).status).toBe(204);
    expect(await namesAt('statements')).toEqual(['people']);
  });

  it('suffer faults, and are counted', async () => {
    sandbox.addFault({ path: '/api/v1/query-parser', status: 403 });
    expect((await call('GET', 'buckets')).status).toBe(403);
    expect((await call('POST', 'statements', {})).status).toBe(403);
    expect(sandbox.calls()).toMatchObject({
      reads: 1,
      writes: 1,
      byRoute: { 'GET /api/v1/query-parser/buckets': 1 },
    });
  });
});

describe('statements', () => {
  it('are changed and deleted', async () => {
    const bucket = await addBucket('shop');
    const { uuid } = (await addStatement(bucket, 'orders')).body;
    const changes = { name: 'orders', queryText: `SELECT ${'1, '.repeat(500)}2`, defaultSchema: 'sales' };
    await call('PUT', `statements/${uuid}`, { ...changes, bucket });
    expect((await call('GET', `statements/${uuid}`)).body).toMatchObject({
      ...changes,
      bucket: { uuid: bucket.uuid },
    });

    await call('DELETE', `statements/${uuid}`);
    expect((await call('GET', `statements/${uuid}`)).status).toBe(404);
  });

  it('are unique within a bucket, which must exist', async () => {
    const [shop, hr] = [await addBucket('shop'), await addBucket('hr')];
    const statuses = [];
    for (const bucket of [shop, hr, shop, { uuid: tenant }])
      statuses.push((await addStatement(bucket, 'a')).status);
    expect(statuses).toEqual([201, 201, 409, 400]);
  });

  it('are listed in pages, by bucket and by name', async () => {
    const [shop, hr] = [await addBucket('shop'), await addBucket('hr')];
    await addStatement(hr, 'c');
    for (const name of 'abc') await addStatement(shop, name);
    expect(await namesAt(`statements?bucketUuid=${shop.uuid}`)).toEqual(['a', 'b']);
    expect(await namesAt(`statements?bucketUuid=${shop.uuid}&page=1`)).toEqual(['c']);
    expect(await namesAt('statements?name=c')).toEqual(['c', 'c']);
  });
});
