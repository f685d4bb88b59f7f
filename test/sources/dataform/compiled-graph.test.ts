import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import example from '../../../examples/compiled-graph.json';
import events from '../../../examples/events.json';
import { Action } from '../../../src/sources/dataform/analysis/action.js';
import { isCompiledGraph, readCompiledGraph } from '../../../src/sources/dataform/analysis/compiled-graph.js';
import { readSettings } from '../../../src/sources/dataform/analysis/settings.js';

const projectConfig = { defaultDatabase: 'shop', defaultSchema: 'marts' };
const target = (name) => ({ database: 'shop', schema: 'marts', name });
const table = (name, rest = {}) => ({ target: target(name), enumType: 'TABLE', query: 'SELECT 1', ...rest });
const bare = (query) => ({ preOperations: [], query, postOperations: [] });

function read(lists, settings?) {
  const { compilations, gaps } = readCompiledGraph({ projectConfig, ...lists }, undefined, settings);
  return { ...compilations[0], messages: gaps.map(({ message }) => message) };
}

describe('a compiled graph', () => {
  it('is told from events and from other JSON', () => {
    const graphs = [example, { projectConfig }, { tables: [table('a')] }];
    const others = [
      ...events,
      { ...events[0], ...example },
      { projectConfig, actions: [] },
      { tables: ['a'] },
      {},
      [example],
      null,
    ];
    expect([...graphs, ...others].filter(isCompiledGraph)).toEqual(graphs);
  });

  it('is one environment, named after the default dataset unless a name is given', () => {
    const { compilations, ...rest } = readCompiledGraph(example);
    const environment = {
      project: 'shop-analytics',
      location: 'local',
      repository: 'marts',
      name: 'default',
    };
    expect(rest).toEqual({ skipped: [], gaps: [], blindSpots: [] });
    expect(compilations).toMatchObject([{ environment, defaultProject: 'shop-analytics', isBroken: false }]);
    expect(readCompiledGraph(example, 'shop').compilations[0].environment.repository).toBe('shop');
  });

  it("gives the example's actions", () => {
    const { actions } = readCompiledGraph(example).compilations[0];
    const named = (name) => actions.find(({ target }) => target.endsWith(name));
    expect(actions).toHaveLength(8);
    expect(named('marts.paid_orders')).toStrictEqual({
      kind: 'INCREMENTAL_TABLE',
      target: 'shop-analytics.marts.paid_orders',
      filePath: 'definitions/marts/paid_orders.sqlx',
      tags: ['daily', 'finance'],
      dependencies: ['shop-analytics.staging.stg_orders'],
      descriptor: {
        description: 'One row per paid order.',
        labels: { team: 'finance' },
        columns: expect.arrayContaining([{ name: 'amount', description: 'What was paid, in euros.' }]),
        partitionBy: 'order_date',
        clusterBy: ['customer_id'],
        uniqueKey: ['order_id'],
      },
      build: bare(expect.not.stringContaining('MAX(order_date)')),
      incrementalBuild: bare(expect.stringContaining('MAX(order_date) - 3')),
    });
    expect(named('customers').descriptor.columns.map(({ name }) => name)).toContain('lifetime.revenue');
    expect(named('daily_revenue')).toMatchObject({
      kind: 'OPERATIONS',
      hasOutput: true,
      queries: [expect.stringContaining('MERGE')],
    });
    expect(named('shop-raw.sales.orders').kind).toBe('DECLARATION');
    expect(named('rowConditions').parent).toBe('shop-analytics.marts.paid_orders');
    expect(named('no_future_revenue')).not.toHaveProperty('parent');
  });

  it('has every kind, and those of older cores', () => {
    const { actions } = read({
      tables: [
        table('a', { enumType: 'VIEW', materialized: true }),
        table('b', { enumType: undefined, type: 'incremental' }),
        table('c', { enumType: 'UNSPECIFIED', type: 'view' }),
        table('d', { enumType: undefined, type: 'inline' }),
      ],
      notebooks: [{ target: target('e') }],
      dataPreparations: [
        { target: target('f'), query: 'FROM a' },
        { target: target('g'), dataPreparationYaml: 'nodes: []' },
      ],
      propertyGraphs: [{ target: target('h') }],
    });
    expect(actions.map(({ kind, build }) => [kind, build?.query])).toEqual([
      ['MATERIALIZED_VIEW', 'SELECT 1'],
      ['INCREMENTAL_TABLE', 'SELECT 1'],
      ['VIEW', 'SELECT 1'],
      ['UNKNOWN', undefined],
      ['NOTEBOOK', undefined],
      ['DATA_PREPARATION', 'FROM a'],
      ['DATA_PREPARATION', undefined],
      ['UNKNOWN', undefined],
    ]);
  });

  it("leaves out what is empty, and what Google's API does not give", () => {
    const bigquery = {
      partitionBy: '',
      clusterBy: [],
      labels: {},
      partitionExpirationDays: 0,
      requirePartitionFilter: false,
      tableFormat: 'TABLE_FORMAT_UNSPECIFIED',
    };
    const { actions } = read({
      tables: [table('a', { bigquery, disabled: false, uniqueKey: ['id'] })],
      operations: [{ target: target('b'), disabled: true, actionDescriptor: { description: 'No output' } }],
      declarations: [{ target: target('c'), tags: ['source'] }],
    });
    const empty = { tags: [], dependencies: [], descriptor: {} };
    expect(actions).toStrictEqual([
      { kind: 'TABLE', target: 'shop.marts.a', ...empty, build: bare('SELECT 1') },
      { kind: 'OPERATIONS', target: 'shop.marts.b', ...empty, disabled: true },
      { kind: 'DECLARATION', target: 'shop.marts.c', ...empty },
    ]);
  });

  it("is completed by the folder's settings, and wins over them", () => {
    const settings = {
      defaultDatabase: 'other',
      defaultSchema: 'other',
      assertionSchema: 'checks',
      defaultIcebergConfig: { bucketName: 'lake', connection: 'shop.eu.lake' },
    };
    const { actions } = read(
      {
        projectConfig: { defaultSchema: 'marts' },
        tables: [
          table('', { target: { name: 'a' }, bigquery: { tableFormat: 'ICEBERG' } }),
          table('b', { bigquery: { tableFormat: 'ICEBERG', storageUri: 'gs://own/b' } }),
        ],
        assertions: [{ target: { name: 'c' }, dependencyTargets: [{ schema: 'raw', name: 'd' }] }],
      },
      settings,
    );
    expect(actions).toMatchObject([
      {
        target: 'other.marts.a',
        descriptor: { storageUri: 'gs://lake/_dataform/marts/a', connection: 'shop.eu.lake' },
      },
      { target: 'shop.marts.b', descriptor: { storageUri: 'gs://own/b' } },
      { target: 'other.checks.c', dependencies: ['other.raw.d'] },
    ]);
  });

  it.each([
    [{ graphErrors: { compilationErrors: [{ fileName: 'b.sqlx', message: 'No ref' }] } }, 'b.sqlx: No ref'],
    [{ graphErrors: { validationErrors: [{ message: 'A cycle' }] } }, 'A cycle'],
    [
      { operations: [{ target: target('b'), fileName: 'b.sqlx', queries: [1] }] },
      'b.sqlx: operations[0] is left out: its queries.0 is missing or malformed',
    ],
    [
      { tables: [table('a', { dependencyTargets: [target('b')] })], targets: [target('a')] },
      'The graph is only a part of its project: it lacks shop.marts.b.',
    ],
    [{ assertions: 'none' }, 'assertions[0] is left out: its entry is missing or malformed'],
    [
      { declarations: [{ target: target('a') }] },
      'declarations[0] is left out: another action is shop.marts.a too',
    ],
    [
      { projectConfig: {}, notebooks: [{ target: { schema: 'x', name: 'b' } }] },
      'notebooks[0] is left out: b has no project, and there is no default',
    ],
  ])('is broken by %j, and keeps the rest', (fault, message) => {
    expect(read({ tables: [table('a')], ...fault })).toMatchObject({
      isBroken: true,
      messages: [message],
      actions: [{ target: 'shop.marts.a' }],
    });
  });

  it('of another warehouse gives nothing', () => {
    expect(read({ projectConfig: { warehouse: 'snowflake' }, tables: [table('a')] })).toMatchObject({
      isBroken: true,
      actions: [],
      messages: [expect.stringContaining('snowflake')],
    });
  });

  it('accounts for an action, whatever one of its keys holds', () => {
    const [entry] = example.tables.filter(({ uniqueKey }) => uniqueKey);
    const accounts = (key, value) => {
      const { actions, messages } = read({ tables: [{ ...entry, [key]: value }] });
      expect(actions.length + messages.length).toBe(1);
      expect(actions.map((action) => Action.parse(action))).toStrictEqual(actions);
    };
    fc.assert(fc.property(fc.constantFrom(...Object.keys(entry)), fc.jsonValue(), accounts), {
      seed: 1,
      numRuns: 300,
    });
  });
});

describe("a project's settings", () => {
  it('are the same in both files', () => {
    const shared = {
      defaultLocation: 'EU',
      vars: { tier: 'gold' },
      defaultIcebergConfig: { bucketName: 'lake' },
    };
    const settings = {
      defaultDatabase: 'shop',
      defaultSchema: 'marts',
      assertionSchema: 'checks',
      databaseSuffix: 'dev',
      schemaSuffix: '7',
      tablePrefix: 'pr',
      ...shared,
    };
    const workflow = {
      defaultProject: 'shop',
      defaultDataset: 'marts',
      defaultAssertionDataset: 'checks',
      projectSuffix: 'dev',
      datasetSuffix: 7,
      namePrefix: 'pr',
      ...shared,
    };
    expect(readSettings('dataform.json', JSON.stringify(settings))).toEqual({ settings });
    expect(readSettings('workflow_settings.yaml', JSON.stringify(workflow))).toEqual({ settings });
  });

  it.each([
    ['workflow_settings.yaml', 'a: 1\nb: secret: c', 'it is not valid YAML at line 2'],
    ['workflow_settings.yaml', '', 'it must be a set of keys and values'],
    ['workflow_settings.yaml', 'defaultProject: [secret]', 'defaultProject must be text'],
    [
      'dataform.json',
      '{\n"a": "secret"\n"b": 1}',
      expect.stringMatching(/^it is not valid JSON at line \d$/),
    ],
    ['dataform.json', '{"vars": "secret"}', 'vars must be a set of keys and values'],
  ])('in %s are refused: %j', (file, text, problem) => expect(readSettings(file, text)).toEqual({ problem }));
});
