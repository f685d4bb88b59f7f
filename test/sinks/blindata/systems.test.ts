import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { globsOverlap, matchesGlob } from '../../../src/model/glob.js';
import { collect } from '../../../src/sinks/blindata/client/blindata.js';
import { valuesOf } from '../../../src/sinks/blindata/client/objects.js';
import { codesIn, definitionOf, localPipeline, namesIn } from '../../support/catalog.js';
import { dataset, datasetEvent, DB, file, runEvent, schema, table } from '../../support/events.js';
import { crawl, forNamespace } from '../../support/tenant.js';

const { uuid: OURS } = definitionOf();
const stamped = (name, property, value) => ({ name, additionalProperties: [{ name: property, value }] });

/** Sends one event to a tenant that has these Systems. `rules` may be a function of their uuids. */
async function place(event, existing = [], rules = {}) {
  const uuids = existing.map(() => crypto.randomUUID());
  const { run, blindata, catalog } = localPipeline({
    allowedJobNamespaces: ['*'],
    ...(typeof rules === 'function' ? rules(uuids) : rules),
  });
  for (const [index, system] of existing.entries())
    await blindata.systems.replace({ ...system, uuid: uuids[index] });
  const report = await run(event);
  const [entity] = (await catalog()).entities;
  const systems = await collect(blindata.systems.list());
  return {
    gaps: codesIn(report),
    report,
    systems,
    in: entity?.system,
    schema: entity?.schema,
    system: systems.find(({ name }) => name === entity?.system),
  };
}

describe("a dataset's System", () => {
  const event = datasetEvent(table('t'));
  const [mapped, byProperty, byName] = [
    { name: 'Mapped' },
    forNamespace('By property', 'postgresql://DB.internal'),
    { name: DB },
  ];
  const namespaceMappings = [
    { match: 'postgres://*', systemName: 'Missing' },
    { match: 'postgres://*', systemName: 'Mapped' },
    { match: '*', systemName: DB },
  ];

  test('is that of the first mapping whose System exists, which is not changed', async () => {
    const result = await place(event, [byName, byProperty, mapped], { namespaceMappings });
    expect(result.system).toEqual({ ...mapped, uuid: expect.any(String) });
  });

  test('skips a mapping to a System that does not exist, and says so', async () => {
    expect(await place(event, [], { namespaceMappings: namespaceMappings.slice(0, 1) })).toMatchObject({
      in: DB,
      gaps: ['MAPPED_SYSTEM_NOT_FOUND'],
    });
  });

  test('can be mapped by uuid, and by database', async () => {
    const rules = ([first, second]) => ({
      namespaceMappings: [
        { match: DB, database: 'crm', systemUuid: first },
        { match: DB, database: 'SHOP', systemUuid: second },
      ],
    });
    expect((await place(event, [{ name: 'CRM' }, { name: 'Shop' }], rules)).in).toBe('Shop');
  });

  test('else is the one with the property, in any spelling', async () => {
    expect((await place(event, [byName, byProperty])).in).toBe('By property');
  });

  test('else is the one with the planned name, which is stamped but not owned', async () => {
    const { system } = await place(event, [{ ...byName, teamCode: 'dba' }], {
      systemPolicies: [{ match: '*', creation: 'NEVER' }],
    });
    expect(system).toMatchObject({
      teamCode: 'dba',
      additionalProperties: [{ name: 'openLineageNamespace', value: DB }],
    });
  });

  test('else is created with both stamps, as the first matching policy says', async () => {
    const systemPolicies = [
      { match: 'gs://*', creation: 'NEVER' },
      { match: 's3://*', subtype: 'DATABASE', technology: 'MinIO' },
      { match: '*', creation: 'NEVER' },
    ];
    const { system } = await place(datasetEvent(file('a/b')), [], { systemPolicies });
    expect(system).toMatchObject({ name: 'lake', subtype: 'DATABASE', technology: 'MinIO' });
    expect([valuesOf(system, 'openLineageNamespace'), valuesOf(system, 'openLineageOwner')]).toEqual([
      ['s3://lake'],
      [OURS],
    ]);
  });

  test('else is a gap', async () => {
    expect(
      await place(event, [], { systemPolicies: [{ match: 'postgres://*', creation: 'NEVER' }] }),
    ).toMatchObject({ gaps: ['UNMAPPED_NAMESPACE'], systems: [] });
  });

  test('for BigQuery goes by the project, and not to a bucket of that name', async () => {
    const visits = datasetEvent(dataset('bigquery', 'shop.web.visits'));
    expect((await place(visits, [stamped('Analytics', 'bigQueryProjectId', 'shop')])).in).toBe('Analytics');
    expect(
      (
        await place(visits, [{ name: 'Raw' }], {
          namespaceMappings: [{ match: 'bigquery', database: 'shop', systemName: 'Raw' }],
        })
      ).in,
    ).toBe('Raw');
    expect((await place(visits, [forNamespace('shop', 's3://shop')])).in).toBe('bigquery://shop');
  });
});

test('without entityCreation, stored tables are enriched and others are a gap', async () => {
  const { run, blindata, catalog } = localPipeline({
    systemPolicies: [{ match: DB, entityCreation: false }],
  });
  await crawl(blindata, forNamespace('Shop', DB), { 'public.stored': {} });
  expect(codesIn(await run(runEvent({ inputs: [table('stored', schema('id')), table('absent')] })))).toEqual([
    'ENTITY_NOT_FOUND',
    'FLOW_END_MISSING',
  ]);
  expect(namesIn(await catalog())).toMatchObject({ datasets: ['stored'], tables: ['stored > load'] });
});

test('two namespaces mapped to one System share an entity, in either order', async () => {
  const events = ['primary', 'replica'].map((host) =>
    datasetEvent(dataset(`postgres://${host}`, 'shop.public.t', schema(`id:${host}`, host))),
  );
  const catalogs = [];
  for (const order of [events, events.toReversed()]) {
    const { run, blindata, catalog } = localPipeline({
      namespaceMappings: [{ match: 'postgres://*', systemName: 'Shop' }],
    });
    await crawl(blindata, { name: 'Shop' });
    for (const event of order) await run(event);
    catalogs.push(await catalog());
  }
  expect(catalogs[1]).toEqual(catalogs[0]);
  expect(namesIn(catalogs[0]).fieldsOf('t')).toEqual(['id', 'primary', 'replica']);
});

describe("a job's System", () => {
  const namespace = 'git://code.example/data/reports';
  const event = runEvent({ namespace });
  const withRule = (rule) => ({
    jobSystems: [
      { match: 'other', systemName: 'Other' },
      { match: 'git://*', ...rule },
      { match: '*', systemName: 'Last' },
    ],
  });

  test.each([
    ['{namespace}', namespace, namespace],
    ['{scheme} at {host}', namespace, 'git at code.example'],
    ['{path}', namespace, 'data/reports'],
    ['Jobs of {lastSegment}', namespace, 'Jobs of reports'],
    ['{scheme}{path}{host}-{lastSegment}', 'nightly', 'nightly-nightly'],
  ])('is named by the template %s', async (nameTemplate, sent, name) => {
    const result = await place(runEvent({ namespace: sent }), [], {
      jobSystems: [{ match: '*', nameTemplate }],
    });
    expect(result).toMatchObject({ in: name, schema: sent });
  });

  test('is created by the first matching rule and stamped, and the default one is not', async () => {
    const { systems } = await place(event, [], withRule({ systemName: 'Repos', technology: 'Git' }));
    expect(systems).toMatchObject([{ name: 'Repos', technology: 'Git', subtype: 'JOB' }]);
    expect(valuesOf(systems[0], 'openLineageJobSystem')).toEqual([OURS]);
  });

  test("may be any that holds OpenLineage jobs, and keeps that one's stamp", async () => {
    const { system, gaps } = await place(
      event,
      [stamped('Repos', 'openLineageJobSystem', 'theirs')],
      withRule({ systemName: 'Repos' }),
    );
    expect([system.name, valuesOf(system, 'openLineageJobSystem'), gaps]).toEqual(['Repos', ['theirs'], []]);
  });

  test('may be another one only if shared, and is then stamped', async () => {
    expect(await place(event, [{ name: 'Repos' }], withRule({ systemName: 'Repos' }))).toMatchObject({
      in: 'OpenLineage',
      gaps: ['JOB_SYSTEM_NOT_SHARED'],
    });
    const { system } = await place(event, [{ name: 'Repos' }], ([systemUuid]) =>
      withRule({ systemUuid, shared: true }),
    );
    expect([system.name, valuesOf(system, 'openLineageJobSystem')]).toEqual(['Repos', [OURS]]);
  });

  test.each([[{ systemName: 'Repos', creation: 'NEVER' }], [{ systemUuid: crypto.randomUUID() }]])(
    'is the default one if %j is not found',
    async (rule) => {
      expect(await place(event, [], withRule(rule))).toMatchObject({
        in: 'OpenLineage',
        gaps: ['JOB_SYSTEM_NOT_FOUND'],
        report: { status: 'WARNING' },
      });
    },
  );
});

test.each([
  ['is kept on an owned System with one literal namespace', [], ['etl'], []],
  [
    'is changed on a System with no owner',
    [forNamespace('lake', 's3://lake')],
    ['etl'],
    ['SHARED_SYSTEM_DOWNGRADED'],
  ],
  [
    "is changed on another definition's System",
    [stamped('lake', 'openLineageOwner', 'theirs')],
    ['etl'],
    ['SHARED_SYSTEM_DOWNGRADED'],
  ],
  ['is changed with a pattern', [], ['etl*'], ['SHARED_SYSTEM_DOWNGRADED']],
  ['is changed with two namespaces', [], ['etl', 'more'], ['SHARED_SYSTEM_DOWNGRADED']],
])('CUTOFF %s', async (_, existing, allowedJobNamespaces, gaps) => {
  expect(
    (
      await place(datasetEvent(file('a')), existing, {
        allowedJobNamespaces,
        systemPolicies: [{ match: '*', cleanupMode: 'CUTOFF' }],
      })
    ).gaps,
  ).toEqual(gaps);
});

test('two globs overlap exactly when some text matches both', () => {
  const glob = fc.string({ unit: fc.constantFrom('a', 'b', '*'), maxLength: 4 });
  const texts = Array.from({ length: 255 }, (_, number) =>
    (number + 1).toString(2).slice(1).replaceAll('0', 'a').replaceAll('1', 'b'),
  );
  fc.assert(
    fc.property(glob, glob, (a, b) => {
      expect(globsOverlap(a, b)).toBe(texts.some((text) => matchesGlob(a, text) && matchesGlob(b, text)));
    }),
    { seed: 5, numRuns: 1500 },
  );
});
