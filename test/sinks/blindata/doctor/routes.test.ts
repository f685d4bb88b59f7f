import fc from 'fast-check';
import { beforeAll, expect, test } from 'vitest';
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
const differingKeys = (...args) => compare(...args).map(({ key }) => key);

/** The stand-in's document, with some names changed. */
const documentWith = (renames = {}) =>
  JSON.parse(
    Object.entries(renames).reduce((all, [from, to]) => all.replaceAll(`"${from}`, `"${to}`), original),
  );

test("the stand-in's document agrees with the route table, as JSON and as YAML", () => {
  expect(compare(original)).toEqual([]);
  expect(compare(stringify(JSON.parse(original)))).toEqual([]);
});

test.each(Object.entries(WIRE).filter(([, value]) => value.startsWith('/')))(
  'a route that is gone or has moved is named by its key, %s, and an override settles it',
  (key, route) => {
    const lacking = documentWith();
    delete lacking.paths[route];
    expect(differingKeys(lacking)).toEqual([key]);

    const moved = documentWith({ [`${route}"`]: '/api/v2/moved"', [`${route}/{`]: '/api/v2/moved/{' });
    expect(compare(moved)).toMatchObject([{ key, message: expect.stringContaining(route) }]);
    expect(compare(moved, { overrides: { [key]: '/api/v2/moved' } })).toEqual([]);
  },
);

test('a document that describes no object is compared by its routes and filters', () => {
  const isSchema = (key) => key === 'responses' || key === 'requestBody';
  expect(
    compare(JSON.stringify(documentWith(), (key, value) => (isSchema(key) ? undefined : value))),
  ).toEqual([]);
});

test('an upload may be documented with a template', () => {
  const document = documentWith({
    [WIRE['flows.upload']]: '/api/v1/upload/{type}',
    '/api/v1/data-quality/suites/*': '/api/v1/data-quality/suites/{id}',
  });
  expect(compare(document)).toEqual([]);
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
])('where %s is called %s, the keys and the names of the document are shown', (ours, theirs, keys) => {
  const document = documentWith({ [`${ours}"`]: `${theirs}"` });
  const message = expect.stringMatching(new RegExp(`no .*${ours};.* has .*${theirs}`));
  expect(compare(document)).toMatchObject(keys.map((key) => ({ key, message })));
  expect(compare(document, { overrides: Object.fromEntries(keys.map((key) => [key, theirs])) })).toEqual([]);
});

test('base paths and servers count, unless the instance has answered without them', () => {
  const under = (servers) => ({ ...documentWith({ '/api/v1/': '/' }), servers });
  const variables = { version: { default: 'v1' }, host: { default: 'example.com' } };
  expect(compare(under([{ url: '/old' }, { url: 'https://{host}/api/{version}/', variables }]))).toEqual([]);
  expect(compare(under([{ url: 'https://example.com/bd/api/v1' }]), { root: '/bd' })).toEqual([]);
  expect(differingKeys(under([{ url: '/api/v3' }]))).toContain('systems.route');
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
