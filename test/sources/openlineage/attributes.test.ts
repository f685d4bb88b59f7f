import { describe, expect, test } from 'vitest';
import { preview, previewBatches } from '../../support/catalog.js';
import {
  CLEANING,
  columnLineage,
  dataset,
  datasetEvent,
  DELETED,
  documented,
  from,
  runEvent,
  schema,
  table,
  WAREHOUSE,
} from '../../support/events.js';

const inTurn = (...facets) => previewBatches(facets.map((said, at) => [datasetEvent(table('t', said), at)]));

test("a dataset's facets become its description, type and properties", async () => {
  const { entity } = await inTurn({
    ...schema('id:int', { name: 'mail', description: 'Where receipts go' }),
    ...documented('Customers'),
    ownership: { owners: [{ name: 'team:crm', type: 'MAINTAINER' }, { name: 'team:bi' }] },
    tags: {
      tags: [
        { key: 'tier', value: 'gold' },
        { key: 'pii', value: 'true', field: 'MAIL' },
      ],
    },
    datasetType: { datasetType: 'VIEW', subType: 'MATERIALIZED' },
  });
  expect(entity('t')).toMatchObject({ description: 'Customers', tableType: 'VIEW' });
  expect(entity('t').properties).toEqual({
    'openLineage.namespace': 'postgres://db.internal:5432',
    'openLineage.name': 'shop.public.t',
    'openLineage.owner': 'team:bi, team:crm (MAINTAINER)',
    'openLineage.subType': 'MATERIALIZED',
    'openLineage.tag.tier': 'gold',
  });
  expect(entity('t').fields).toEqual([
    { name: 'id', type: 'int' },
    { name: 'mail', description: 'Where receipts go', properties: { 'openLineage.tag.pii': 'true' } },
  ]);
});

describe('a job', () => {
  const facets = {
    sql: { query: 'select 1', dialect: 'duckdb' },
    jobType: { integration: 'DBT', jobType: 'MODEL' },
  };

  test('shows its type and parent, and has its SQL in a routine', async () => {
    const { entity, catalog } = await preview([
      runEvent({ facets, runFacets: { parentRun: { job: { namespace: 'etl', name: 'nightly' } } } }),
    ]);
    expect(entity('load').properties).toMatchObject({
      'openLineage.integration': 'DBT',
      'openLineage.jobType': 'MODEL',
      'openLineage.parentJob': 'nightly',
    });
    expect(catalog.routines).toEqual([
      {
        system: 'OpenLineage',
        schema: 'etl',
        name: 'load',
        definition: 'select 1',
        properties: { 'openLineage.language': 'SQL (duckdb)' },
      },
    ]);
  });

  test('is not its own parent', async () => {
    const { entity } = await preview([
      runEvent({ runFacets: { parent: { job: { namespace: 'etl', name: 'load' } } } }),
    ]);
    expect(entity('load').properties).not.toHaveProperty(['openLineage.parentJob']);
  });

  test('keeps its routine through an event that has no SQL, and loses it on _deleted', async () => {
    const batches = [
      [runEvent({ facets })],
      [runEvent({ at: 1 })],
      [runEvent({ at: 2, facets: { sql: DELETED } })],
    ];
    expect((await previewBatches(batches.slice(0, 2))).catalog.routines).toHaveLength(1);
    expect((await previewBatches(batches)).catalog.routines).toEqual([]);
  });
});

test.each([
  [
    'the newest wins, also when it repeats an old one',
    [documented('A'), documented('B'), documented('A')],
    'A',
  ],
  ['silence keeps it', [documented('A'), {}], 'A'],
  ['_deleted takes it back', [documented('A'), { documentation: DELETED }], undefined],
  ['_deleted: null does not', [{ documentation: { description: 'A', _deleted: null } }], 'A'],
  [
    'it outlasts any number of other statements',
    [documented('A'), ...Array.from({ length: 20 }, (_, n) => schema(`c${n}`))],
    'A',
  ],
])('of a description, %s', async (_, facets, description) => {
  expect((await inTurn(...facets)).entity('t').description).toBe(description);
});

test('times are compared as times, to the microsecond', async () => {
  const at = (eventTime, text) => ({ ...datasetEvent(table('t', documented(text))), eventTime });
  const events = [
    at('2026-03-02T10:00:00.0000011+02:00', 'a'),
    at('2026-03-02 08:00:00.000002', 'newest'),
    at('2026-03-02T08:00:00Z', 'z'),
  ];
  expect((await preview(events)).entity('t').description).toBe('newest');
});

describe('columns', () => {
  test('are dotted when nested, in the order given', async () => {
    const address = {
      name: 'address',
      ordinal_position: 2,
      fields: [{ name: 'geo', fields: [{ name: 'lat' }] }],
    };
    expect((await inTurn(schema(address, { name: 'id', ordinal_position: 1 }))).fieldsOf('t')).toEqual([
      'id',
      'address',
      'address.geo',
      'address.geo.lat',
    ]);
  });

  test('outlast an empty schema, and keep what a schema does not say of them', async () => {
    const { entity } = await inTurn(
      schema({ name: 'id', type: 'int', description: 'Key' }, 'old:text'),
      schema('ID', 'old'),
      schema(),
    );
    expect(entity('t').fields).toEqual([
      { name: 'ID', type: 'int', description: 'Key' },
      { name: 'old', type: 'text' },
    ]);
  });

  test('go with a _deleted schema, unless lineage names them', async () => {
    const use = runEvent({ outputs: [table('x', columnLineage({ n: [from(table('t'), 'used')] }))] });
    const batches = [
      [datasetEvent(table('t', schema('id', 'used:int'))), use],
      [datasetEvent(table('t', { schema: DELETED }), 1)],
    ];
    const { entity, columns } = await previewBatches(batches, CLEANING);
    expect(entity('t').fields).toEqual([{ name: 'used' }]);
    expect(columns).toEqual(['t.used > x.n']);
  });
});

test('a table is spelled as the event with its schema spells it', async () => {
  const events = [
    datasetEvent(dataset(WAREHOUSE, 'DW.PUBLIC.ORDERS', schema('ID'))),
    datasetEvent(dataset(WAREHOUSE, 'dw.public.orders'), 5),
  ];
  for (const batches of [events, events.toReversed()]) {
    expect((await previewBatches(batches.map((event) => [event]))).datasets).toEqual(['ORDERS']);
  }
});

test('names too long for Blindata are cut, and stay distinct', async () => {
  const long = (ending) => 'n'.repeat(300) + ending;
  const { datasets, catalog, columns } = await preview([
    runEvent({
      job: long('job'),
      inputs: [table(long('a'))],
      outputs: [table(long('b'), columnLineage({ [long('c')]: [from(table(long('a')), 'n')] }))],
    }),
  ]);
  expect(new Set(datasets).size).toBe(2);
  expect(columns).toHaveLength(1);
  expect(catalog.flows.flatMap(({ scope, to }) => [scope.length, to.name.length])).toEqual(
    Array(6).fill(255),
  );
});
