import { afterEach, beforeEach, describe, expect, it } from 'vitest';
import { SANDBOX_CREDENTIALS, startSandbox, type Sandbox } from '../../src/sandbox/server.js';

const { tenant, user, apiKey } = SANDBOX_CREDENTIALS;
const HEADERS = { 'x-bd-user': user, 'x-bd-apikey': apiKey, 'x-bd-tenant': tenant };

let sandbox: Sandbox;
beforeEach(async () => {
  sandbox = await startSandbox({ maxPageSize: 25 });
});
afterEach(() => sandbox.close());

async function call(method: string, path: string, body?: object) {
  const asIs = body === undefined || body instanceof FormData;
  const response = await fetch(`${sandbox.url}/api/v1/${path}`, {
    method,
    headers: asIs ? HEADERS : { ...HEADERS, 'content-type': 'application/json' },
    body: asIs ? body : JSON.stringify(body),
  });
  return { status: response.status, body: response.status === 204 ? undefined : await response.json() };
}

async function create(path: string, body: object) {
  const response = await call('POST', path, body);
  expect(response).toMatchObject({ status: 201 });
  return response.body;
}

const read = async (path: string) => (await call('GET', path)).body;
const statusOf = async (...request: Parameters<typeof call>) => (await call(...request)).status;
const names = async (path: string) => (await read(path)).content.map(({ name }: { name: string }) => name);

/** Two tables, each with the fields `id` and `total`, and the body of a flow between their ids. */
async function seed() {
  const system = await create('systems', { name: 'dwh' });
  const table = (name: string) =>
    create('physicalentities', {
      system,
      schema: 'shop',
      name,
      physicalFields: [{ name: 'id' }, { name: 'total' }],
    });
  const [orders, sales] = [await table('orders'), await table('sales')];
  const flow = {
    scope: 'job',
    name: 'copy',
    fromSystem: system,
    fromPhysicalEntity: orders,
    fromPhysicalField: orders.physicalFields[0],
    toSystem: system,
    toPhysicalEntity: sales,
    toPhysicalField: sales.physicalFields[0],
  };
  return { system, orders, sales, flow };
}

describe('lists', () => {
  it('come in pages, in creation order, with a silent cap', async () => {
    for (let n = 30; n > 0; n--) await create('systems', { name: `s${n}` });
    expect(await read('systems')).toMatchObject({ size: 20, totalElements: 30, first: true, last: false });
    expect(await read('systems?size=99&page=1')).toMatchObject({ size: 25, totalPages: 2, last: true });
    expect(await names('systems?size=2&page=1')).toEqual(['s28', 's27']);
    expect(await names('systems?size=2&sort=name,ASC')).toEqual(['s1', 's10']);
    expect(await names('systems?size=2&sort=name,DESC')).toEqual(['s9', 's8']);
  });

  it('filter exactly, skip empty filters and keep their order through updates', async () => {
    const { system, orders } = await seed();
    await call('PUT', `physicalentities/${orders.uuid}`, orders);
    expect(await names(`physicalentities?systemUuid=${system.uuid}&schema=&name=`)).toEqual([
      'orders',
      'sales',
    ]);
    expect(await names(`physicalentities?systemUuid=${system.uuid}&schema=shop&name=sales`)).toEqual([
      'sales',
    ]);
    expect(await names('physicalentities?schema=SHOP&name=sales')).toEqual([]);
  });

  it.each(['nmae=a', 'name=a&name=b', 'page=-1', 'size=x', 'sort=colour', 'sort=name,UP'])(
    'refuse %s',
    async (query) => {
      expect(await statusOf('GET', `systems?${query}`)).toBe(400);
    },
  );
});

describe('writes', () => {
  it('replace everything, including keys that are not modelled', async () => {
    const sent = {
      name: 'dwh',
      description: 'Ours',
      teamCode: 'data',
      additionalProperties: [{ name: 'a', value: 'b' }],
    };
    const { uuid } = await create('systems', sent);
    expect(await read(`systems/${uuid}`)).toMatchObject(sent);
    await call('PUT', `systems/${uuid}`, { name: 'dwh' });
    expect(await read(`systems/${uuid}`)).toEqual({
      uuid,
      name: 'dwh',
      description: null,
      subtype: null,
      technology: null,
      additionalProperties: null,
    });
  });

  it('guard natural keys, case-sensitively', async () => {
    const { system, orders, flow } = await seed();
    const routine = { system, schema: 'shop', name: 'orders', type: 'PROCEDURE', definition: 'SELECT 1' };
    await create('systemroutines', routine);
    await create('dataflows', flow);
    await create('systems', { name: 'DWH' });
    expect((await call('POST', 'systems', system)).body.errorName).toBe('ResourceConflictException');
    expect(await statusOf('POST', 'systemroutines', routine)).toBe(409);
    expect(await statusOf('POST', 'dataflows', flow)).toBe(409);
    expect(await statusOf('POST', 'physicalfields', { physicalEntity: orders, name: 'id' })).toBe(409);
    expect(await statusOf('PUT', `physicalentities/${orders.uuid}`, { ...orders, name: 'sales' })).toBe(409);
  });

  it('refuse invalid values and references', async () => {
    const { system, orders, sales, flow } = await seed();
    const other = await create('systems', { name: 'x'.repeat(255) });
    const [id] = orders.physicalFields;
    const refused: Parameters<typeof call>[] = [
      ['POST', 'systems', { name: 'x'.repeat(256) }],
      ['POST', 'systems', { name: 'a', subtype: 'LAKE' }],
      ['POST', 'systems', { name: 'a', additionalProperties: [{ name: 'n', value: 1 }] }],
      ['POST', 'systemroutines', { system, name: 'a', type: 'SCRIPT' }],
      ['POST', 'physicalentities', { system: { uuid: 'gone' }, name: 'a' }],
      ['POST', 'dataflows', { ...flow, fromSystem: other }],
      ['POST', 'dataflows', { ...flow, toPhysicalField: id }],
      ['POST', 'dataflows', { ...flow, toPhysicalField: null }],
      ['PUT', `systems/${system.uuid}`, other],
      ['PUT', `physicalentities/${orders.uuid}`, { ...orders, system: other }],
      ['PUT', `physicalentities/${sales.uuid}`, { ...sales, physicalFields: [id] }],
      ['PUT', `physicalfields/${id.uuid}`, { name: 'moved', physicalEntity: sales }],
    ];
    for (const request of refused) expect(await statusOf(...request), JSON.stringify(request)).toBe(400);
  });
});

describe('nested fields', () => {
  it('keep their uuid and flows when renamed, even when two swap names', async () => {
    const { orders, flow } = await seed();
    const { uuid } = await create('dataflows', flow);
    const [id, total] = orders.physicalFields;
    const physicalFields = [
      { ...id, name: 'total' },
      { ...total, name: 'id' },
    ];
    await call('PUT', `physicalentities/${orders.uuid}`, { ...orders, name: 'carts', physicalFields });
    const { fromPhysicalEntity, fromPhysicalField } = await read(`dataflows/${uuid}`);
    expect(fromPhysicalEntity).toEqual({ uuid: orders.uuid, schema: 'shop', name: 'carts' });
    expect(fromPhysicalField).toEqual({ uuid: id.uuid, name: 'total' });
  });

  it('are matched by name without a uuid, and take their flows along when left out', async () => {
    const { orders, flow } = await seed();
    await create('dataflows', flow);
    const { body } = await call('PUT', `physicalentities/${orders.uuid}`, {
      ...orders,
      physicalFields: [{ name: 'total' }],
    });
    expect(body.physicalFields).toMatchObject([{ uuid: orders.physicalFields[1].uuid }]);
    expect(await names('dataflows')).toEqual([]);
  });

  it('leave the entity untouched when they clash', async () => {
    const { orders } = await seed();
    const clashing = { ...orders, name: 'carts', physicalFields: [{ name: 'a' }, { name: 'a' }] };
    expect(await statusOf('PUT', `physicalentities/${orders.uuid}`, clashing)).toBe(409);
    expect(await read(`physicalentities/${orders.uuid}`)).toEqual(orders);
  });
});

it('deletes what hangs on a deleted object, and nothing else', async () => {
  const { system, sales, flow } = await seed();
  await create('dataflows', flow);
  await create('dataflows', { name: 'loop', fromSystem: system, toSystem: system });
  await create('systemroutines', { system, name: 'load' });
  expect(await statusOf('DELETE', `physicalentities/${sales.uuid}`)).toBe(204);
  expect(await statusOf('DELETE', `physicalentities/${sales.uuid}`)).toBe(404);
  expect([await names('dataflows'), await names('physicalfields')]).toEqual([['loop'], ['id', 'total']]);
  await call('DELETE', `systems/${system.uuid}`);
  for (const path of ['physicalentities', 'physicalfields', 'systemroutines', 'dataflows']) {
    expect(await names(path)).toEqual([]);
  }
});

describe('the upload of flows', () => {
  const end = (side: string) =>
    ['System.name', 'PhysicalEntity.schema', 'PhysicalEntity.name', 'PhysicalField.name'].map(
      (part) => side + part,
    );
  const HEADER = ['name', 'scope', 'description', ...end('from'), ...end('to')]
    .map((name) => `dataFlow.${name}`)
    .join();
  const row = (name: string, field = '', description = '') =>
    `${name},job,${description},dwh,shop,orders,${field},dwh,shop,sales,${field}`;

  function upload(lines: string[], partName = 'file') {
    const form = new FormData();
    form.set(partName, new Blob([lines.join('\n')], { type: 'text/csv' }), 'flows.csv');
    return call('POST', 'upload/dataflows', form);
  }

  beforeEach(async () => void (await seed()));

  it('creates flows, then overwrites them', async () => {
    await upload([HEADER, row('a', 'id', '"one, ""two"""')]);
    const [created] = (await read('dataflows?scope=job')).content;
    expect(created).toMatchObject({ description: 'one, "two"', toPhysicalField: { name: 'id' } });
    const { body } = await upload([HEADER, row('a'), row('b')]);
    expect(body).toEqual({ rowCreated: 1, rowUpdated: 1, rowDiscarded: 0, errors: [] });
    expect(await read(`dataflows/${created.uuid}`)).toMatchObject({
      description: null,
      toPhysicalField: null,
    });
  });

  it('answers 200 while it discards bad rows', async () => {
    const { status, body } = await upload([HEADER, row('a', 'ID'), row('b'), row(''), 'too,short']);
    expect(status).toBe(200);
    expect(body).toMatchObject({
      rowCreated: 1,
      rowDiscarded: 3,
      errors: [{ row: 1 }, { row: 3 }, { row: 4 }],
    });
  });

  it('discards the rows that a fault names', async () => {
    sandbox.addFault({ discardRows: 'total', times: 1 });
    expect(await names('dataflows')).toEqual([]);
    await upload([HEADER, row('a', 'id'), row('b', 'total')]);
    expect(await names('dataflows')).toEqual(['a']);
  });

  it('refuses a bad file as a whole', async () => {
    const rows = Array.from({ length: 500 }, (_, n) => row(`flow${n}`));
    expect((await upload([HEADER, ...rows, row('last')])).status).toBe(400);
    expect((await upload([`${HEADER},dataFlow.colour`])).status).toBe(400);
    expect((await upload(['dataFlow.name'])).status).toBe(400);
    expect((await upload([HEADER, '"unclosed'])).status).toBe(400);
    expect((await upload([HEADER], 'csv')).status).toBe(400);
    expect(await statusOf('POST', 'upload/dataflows', {})).toBe(415);
    expect((await upload([HEADER, ...rows])).body.rowCreated).toBe(500);
  });
});

describe('data quality', () => {
  const SUITES = 'data-quality/suites';
  const CHECKS = 'data-quality/checks';
  const RESULTS = 'data-quality/results';
  const STARTED_AT = '2024-05-01T10:00:00.123Z';
  const ORDERS = { system: { name: 'dwh' }, schema: 'shop', name: 'orders' };

  const check = (code: string, attributes = {}) => ({
    code,
    name: code,
    scoreStrategy: 'PERCENTAGE',
    warningThreshold: 90,
    successThreshold: 100,
    ...attributes,
  });
  const importChecks = async (qualityChecks: unknown[], qualitySuite = { code: 'suite', name: 'Suite' }) =>
    (await call('POST', `${SUITES}/*/import-objects`, { qualitySuite, qualityChecks })).body;

  async function uploadResults(...rows: string[]) {
    const header = ['qualityCheckCode', 'metric', 'totalElements', 'startedAt'].map(
      (name) => `qualityResult.${name}`,
    );
    const form = new FormData();
    form.set('file', new Blob([[header.join(), ...rows].join('\n')], { type: 'text/csv' }), 'results.csv');
    return (await call('POST', 'upload/quality-results', form)).body;
  }

  it('replaces a check, but keeps its uuid, its results and its suite', async () => {
    const extras = { colour: 'red', additionalProperties: [{ name: 'a', value: 'b' }] };
    const first = await importChecks([check('a', extras)]);
    const path = `${CHECKS}/${first.qualityChecksUuids[0]}`;
    const qualitySuite = { uuid: first.qualitySuiteUuid, code: 'suite', name: 'Suite' };
    expect(first).toMatchObject({ message: null, rowCreated: 1, rowUpdated: 0, rowDiscarded: 0 });
    expect(await read(path)).toMatchObject({ ...extras, qualitySuite });
    await uploadResults(`a,0,1,${STARTED_AT}`);

    expect(await importChecks([check('a')], { code: 'suite', name: 'Renamed' })).toEqual({
      ...first,
      rowCreated: 0,
      rowUpdated: 1,
    });
    expect(await read(path)).not.toHaveProperty('colour');
    expect(await read(`${SUITES}/${qualitySuite.uuid}`)).toMatchObject(qualitySuite);
    expect(await read(`${RESULTS}?sort=uuid,ASC`)).toMatchObject({ totalElements: 1 });
  });

  it('lists suites, and checks by code or suite', async () => {
    const { qualitySuiteUuid } = await importChecks([check('a'), check('ab')]);
    await importChecks([check('c', { name: 'a' })], { code: 'other', name: 'Other' });
    expect(await names(`${SUITES}?sort=uuid,ASC`)).toHaveLength(2);
    expect(await names(`${CHECKS}?code=a&sort=uuid,ASC`)).toEqual(['a']);
    expect(await names(`${CHECKS}?suiteUuid=${qualitySuiteUuid}`)).toEqual(['a', 'ab']);
  });

  it.each([
    [{ name: 'good' }, 'is taken'],
    [{ code: 'foreign' }, 'another suite'],
    [{ code: undefined }, 'code'],
    [{ name: 'x'.repeat(256) }, 'name'],
    [{ scoreStrategy: 'LUCK' }, 'scoreStrategy'],
    [{ warningThreshold: 0 }, 'warningThreshold'],
    [{ successThreshold: 80 }, 'successThreshold'],
    [{ successThreshold: 101 }, 'successThreshold'],
    [{ scoreStrategy: 'MINIMUM', scoreExpectedValue: 1 }, 'scoreLeftValue'],
    [{ scoreStrategy: 'MAXIMUM', scoreExpectedValue: 2, scoreRightValue: 1 }, 'scoreRightValue'],
    [{ scoreStrategy: 'DISTANCE', scoreLeftValue: 0, scoreExpectedValue: 1 }, 'scoreRightValue'],
    [{ physicalEntities: [{ ...ORDERS, name: 'gone' }] }, 'no physical entity'],
    [{ physicalFields: [{ name: 'gone', physicalEntity: ORDERS }] }, 'no physical field'],
  ])('discards bad check %# and keeps the rest', async (attributes, reason) => {
    await seed();
    await importChecks([check('foreign')], { code: 'other', name: 'Other' });
    const bounds = {
      scoreStrategy: 'DISTANCE',
      scoreLeftValue: 0,
      scoreExpectedValue: 0,
      scoreRightValue: 1,
    };
    expect(await importChecks([check('good', bounds), check('bad', attributes)])).toMatchObject({
      rowCreated: 1,
      rowDiscarded: 1,
      message: expect.stringContaining(reason),
    });
  });

  it('shows targets under their current names until they are deleted', async () => {
    const { system, orders } = await seed();
    const targets = { physicalEntities: [ORDERS], physicalFields: [{ name: 'id', physicalEntity: ORDERS }] };
    const path = `${CHECKS}/${(await importChecks([check('a', targets)])).qualityChecksUuids[0]}`;
    await call('PUT', `physicalentities/${orders.uuid}`, { ...orders, name: 'renamed' });
    const physicalEntity = {
      uuid: orders.uuid,
      schema: 'shop',
      name: 'renamed',
      system: { uuid: system.uuid, name: 'dwh' },
    };
    expect(await read(path)).toMatchObject({
      physicalEntities: [physicalEntity],
      physicalFields: [{ uuid: orders.physicalFields[0].uuid, name: 'id', physicalEntity }],
    });
    await call('DELETE', `physicalentities/${orders.uuid}`);
    expect(await read(path)).toMatchObject({ physicalEntities: [], physicalFields: [] });
  });

  it('upserts results by start time, and deletes them alone or with their check', async () => {
    const [uuid] = (await importChecks([check('a')])).qualityChecksUuids;
    const rows = [`a,1,5,${STARTED_AT}`, `a,2,6,${STARTED_AT}`, 'a,0,0,2024-05-02T10:00:00.000Z'];
    expect(await uploadResults(...rows)).toEqual({
      rowCreated: 2,
      rowUpdated: 1,
      rowDiscarded: 0,
      errors: [],
    });
    const [result] = (await read(`${RESULTS}?qualityCheckUuid=${uuid}`)).content;
    expect(result).toEqual({
      uuid: expect.any(String),
      qualityCheck: { uuid, code: 'a' },
      metric: 2,
      totalElements: 6,
      startedAt: Date.parse(STARTED_AT),
    });
    await call('DELETE', `${RESULTS}/${result.uuid}`);
    expect(await read(RESULTS)).toMatchObject({ totalElements: 1 });
    await call('DELETE', `${CHECKS}/${uuid}`);
    expect(await read(RESULTS)).toMatchObject({ totalElements: 0 });
  });

  it.each([
    `unknown,0,1,${STARTED_AT}`,
    `a,,1,${STARTED_AT}`,
    `a,-1,1,${STARTED_AT}`,
    `a,0,1.5,${STARTED_AT}`,
    'a,0,1,2024-05-01T10:00:00Z',
    'a,0,1,2024-05-01T10:00:00.000+02:00',
  ])('discards the result %s', async (row) => {
    await importChecks([check('a')]);
    expect(await uploadResults(row)).toMatchObject({ rowCreated: 0, rowDiscarded: 1 });
  });

  it('discards checks and results on a fault', async () => {
    await importChecks([check('doomed')]);
    sandbox.addFault({ discardRows: 'doomed' });
    const oneOfEach = { rowCreated: 1, rowDiscarded: 1 };
    expect(await importChecks([check('a'), check('doomed')])).toMatchObject(oneOfEach);
    expect(await uploadResults(`a,0,1,${STARTED_AT}`, `doomed,0,1,${STARTED_AT}`)).toMatchObject(oneOfEach);
  });

  it.each([
    ['POST', CHECKS],
    ['POST', RESULTS],
    ['GET', `${RESULTS}/any`],
  ])('refuses %s %s', async (method, path) => {
    expect(await statusOf(method, path)).toBe(405);
  });
});
