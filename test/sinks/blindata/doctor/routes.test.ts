import fc from 'fast-check';
import { beforeAll, describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { startSandbox } from '../../../../src/sandbox/server.js';
import { readOpenApi } from '../../../../src/sinks/blindata/client/openapi.js';
import { WIRE } from '../../../../src/sinks/blindata/client/wire.js';
import { mismatchesWith } from '../../../../src/sinks/blindata/doctor/routes.js';

let original;
beforeAll(async () => {
  const sandbox = await startSandbox();
  original = await (await fetch(`${sandbox.url}/v3/api-docs`)).text();
  await sandbox.close();
});

const compare = (document, expectation = {}) =>
  mismatchesWith(
    {
      source: 'test',
      operations: readOpenApi(typeof document === 'string' ? document : JSON.stringify(document)),
    },
    { overrides: {}, root: '', answering: new Set(), isVital: () => true, ...expectation },
  );
const guesses = (...args) => Object.fromEntries(compare(...args).map(({ key, guess }) => [key, guess]));

/** Routes of other things, whose names are like those that are looked for. */
const DECOYS = [
  ['logicalfields', 'uuid name description dataCategory'],
  ['datacategories', 'uuid name description'],
  ['dataproducts', 'uuid name domain'],
  ['governance/policies/results', 'uuid policy outcome'],
  ['governance/workflows', 'uuid name steps'],
  ['users/groups', 'uuid name members'],
  ['settings/health/checks', 'name state'],
  ['settings/systemlogs', 'uuid line'],
];

/** The stand-in's document among decoys. Without `schemas`, it describes no object. */
function documentWith(renames = {}, { schemas = true } = {}) {
  const document = JSON.parse(original);
  for (const [path, names] of DECOYS) {
    const schema = { properties: Object.fromEntries(names.split(' ').map((name) => [name, {}])) };
    const responses = { 200: { content: { '*/*': { schema } } } };
    document.paths[`/api/v1/${path}`] = { get: {}, post: {} };
    document.paths[`/api/v1/${path}/{id}`] = { get: { responses }, put: {}, delete: {} };
  }
  for (const path of ['upload/physicalfields', 'governance/policy-evaluations/*/upload'])
    document.paths[`/api/v1/${path}`] = { post: {} };
  const text = JSON.stringify(document, (key, value) =>
    (key === 'responses' || key === 'requestBody') && !schemas ? undefined : value,
  );
  return JSON.parse(
    Object.entries(renames).reduce((all, [from, to]) => all.replaceAll(`"${from}`, `"${to}`), text),
  );
}

test("the stand-in's document agrees with the route table, as JSON and as YAML", () => {
  expect(compare(original)).toEqual([]);
  expect(compare(stringify(JSON.parse(original)))).toEqual([]);
});

describe.each([true, false])('a renamed route is guessed (objects described: %s)', (schemas) => {
  test.each([
    ['entities.route', '/api/v1/physicalEntities'],
    ['entities.route', '/api/v1/physical-entity'],
    ['entities.route', '/api/v1/catalog/physical_entities'],
    ['entities.route', '/api/v1/tables'],
    ['fields.route', '/api/v1/columns'],
    ['fields.route', '/api/v1/inventory/physicalfields'],
    ['routines.route', '/api/v1/routines'],
    ['routines.route', '/api/v1/stored-procedures'],
    ['flows.route', '/api/v1/data-flows'],
    ['flows.route', '/api/v1/lineage/flows'],
    ['flows.route', '/api/v2/dataflow'],
    ['flows.route', '/api/v1/data-lineage'],
    ['buckets.route', '/api/v1/querybuckets'],
    ['buckets.route', '/api/v1/sql-lineage/buckets'],
    ['statements.route', '/api/v1/queryparser/queries'],
    ['checks.route', '/api/v1/qualitychecks'],
    ['checks.route', '/api/v1/dq/rules'],
    ['results.route', '/api/v1/quality/check-results'],
    ['systems.route', '/api/v1/Systems'],
    ['flows.upload', '/api/v1/upload/data-flows'],
    ['flows.upload', '/api/v1/dataflows/*/import'],
    ['results.upload', '/api/v1/import/qualityresults'],
    ['checks.import', '/api/v1/data-quality/suites/*/import'],
    ['checks.import', '/api/v1/data-quality/checks/bulk'],
  ])('%s at %s', (key, path) => {
    const document = documentWith({ [WIRE[key]]: path }, { schemas });
    expect(guesses(document)).toEqual({ [key]: path });
    expect(compare(document, { overrides: { [key]: path } })).toEqual([]);
  });

  test('for a new version of the whole API', () => {
    const routes = Object.entries(WIRE).filter(([, value]) => value.startsWith('/'));
    expect(guesses(documentWith({ '/api/v1/': '/api/v2/' }, { schemas }))).toEqual(
      Object.fromEntries(routes.map(([key, path]) => [key, path.replace('v1', 'v2')])),
    );
  });

  test('but not for one that is gone', () => {
    for (const [key, route] of Object.entries(WIRE).filter(([, value]) => value.startsWith('/'))) {
      const document = documentWith({}, { schemas });
      delete document.paths[route];
      expect(guesses(document)).toEqual({ [key]: undefined });
    }
  });
});

test('a route under an unforeseen word is known by its objects', () => {
  expect(guesses(documentWith({ '/api/v1/dataflows': '/api/v1/movements' }))).toEqual({
    'flows.route': '/api/v1/movements',
  });
});

test('a missing method is named', () => {
  const document = documentWith();
  delete document.paths['/api/v1/systemroutines/{uuid}'].put;
  expect(compare(document)).toMatchObject([
    { message: 'The document has no PUT /api/v1/systemroutines/{uuid}' },
  ]);
});

test.each([
  ['systemUuid', 'systemId', ['entities.filter.system', 'routines.filter.system']],
  ['systemUuid', 'system_uuids', ['entities.filter.system', 'routines.filter.system']],
  ['physicalEntityUuid', 'entityUuid', ['fields.filter.entity', 'checks.filter.entity']],
  ['fromPhysicalEntityUuid', 'sourceTableId', ['flows.filter.fromEntity']],
  ['bucketUuid', 'queryBucketUuid', ['statements.filter.bucket']],
  ['qualityCheckUuid', 'check', ['results.filter.check']],
  ['scope', 'dataFlowScope', ['flows.filter.scope', 'flows.json.scope']],
  ['definition', 'body', ['routines.json.definition']],
  ['definition', 'routineSourceCode', ['routines.json.definition']],
  ['queryText', 'sql', ['statements.json.queryText']],
  ['dataFlowStrategy', 'dataFlowsGenerationMode', ['buckets.json.dataFlowStrategy']],
  ['rowCreated', 'insertedRows', ['upload.json.created']],
  ['file', 'csv', ['upload.part']],
])('the name %s is guessed to be %s', (ours, theirs, keys) => {
  const found = guesses(documentWith({ [`${ours}"`]: `${theirs}"` }));
  const columns = ours === 'scope' ? { 'flows.csv.scope': `dataFlow.${theirs}` } : {};
  expect(found).toEqual({ ...Object.fromEntries(keys.map((key) => [key, theirs])), ...columns });
});

test('a name that means something else, or that would be read as a variable, is no guess', () => {
  expect(guesses(documentWith({ bucketUuid: 'bucketName' }))).toEqual({
    'statements.filter.bucket': undefined,
  });
  expect(guesses(documentWith({ '/api/v1/dataflows': '/api/v1/${HOME}/dataflows' }))).toEqual({
    'flows.route': undefined,
  });
});

test('base paths and servers count, unless the instance has answered without them', () => {
  const under = (servers) => ({ ...documentWith({ '/api/v1/': '/' }), servers });
  const variables = { version: { default: 'v1' }, host: { default: 'example.com' } };
  expect(compare(under([{ url: '/old' }, { url: 'https://{host}/api/{version}/', variables }]))).toEqual([]);
  expect(compare(under([{ url: 'https://example.com/bd/api/v1' }]), { root: '/bd' })).toEqual([]);
  expect(guesses(under([{ url: '/api/v3' }]))['systems.route']).toBe('/api/v3/systems');
  expect(compare(under([{ url: '/inner' }]), { answering: new Set(['systems']) })).toEqual([]);
});

test('Swagger 2 is read, with its references', () => {
  const operations = readOpenApi(`
swagger: '2.0'
basePath: /api/v1
parameters:
  scope: { name: scope, in: query, type: string }
definitions:
  Named: { properties: { name: {} }, allOf: [{ $ref: '#/definitions/Named' }] }
  Flow: { allOf: [{ $ref: '#/definitions/Named' }, { properties: { next: { $ref: '#/definitions/Flow' } } }] }
  Page«Flow»: { properties: { content: { type: array, items: { $ref: '#/definitions/Flow' } } } }
paths:
  /flows/:
    parameters: [{ $ref: '#/parameters/scope' }, { $ref: 'other.yaml#/page' }]
    get: { responses: { 200: { schema: { $ref: '#/definitions/Page%C2%ABFlow%C2%BB' } } } }
    post: { parameters: [{ name: flow, in: body, schema: { $ref: '#/definitions/Flow' } }] }
  /upload:
    post: { parameters: [{ name: csv, in: formData, type: file }] }
`);
  expect(operations).toMatchObject([
    {
      method: 'GET',
      path: '/flows',
      bases: ['/api/v1'],
      query: ['scope'],
      reply: ['content'],
      items: ['name', 'next'],
    },
    { method: 'POST', sent: ['name', 'next'], files: [] },
    { path: '/upload', files: ['csv'] },
  ]);
});

test('no malformed part of a document makes the comparison throw', () => {
  const keys = [
    'get',
    'post',
    'parameters',
    'responses',
    '200',
    'schema',
    'content',
    'properties',
    'items',
    'allOf',
    '$ref',
    'servers',
    'url',
    'in',
    'name',
    'requestBody',
  ];
  const { node } = fc.letrec((tie) => ({
    node: fc.oneof(
      { maxDepth: 6 },
      fc.constantFrom(null, 1, 'query', '#/paths', '#/paths/~1api~1v1~1systems', '#/%', '#/x/y/z'),
      fc.array(tie('node'), { maxLength: 3 }),
      fc.dictionary(fc.constantFrom(...keys), tie('node')),
    ),
  }));
  fc.assert(
    fc.property(node, node, (item, servers) => {
      expect(
        compare({ openapi: '3.1.0', servers, paths: { '/api/v1/systems': item } }).length,
      ).toBeGreaterThan(0);
    }),
    { seed: 1, numRuns: 200 },
  );
  expect(() => readOpenApi('<html>secret</html>')).toThrow(
    /^it is not a Swagger 2 or OpenAPI 3 document[^<]*$/,
  );
});
