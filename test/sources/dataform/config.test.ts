import { describe, expect, it } from 'vitest';
import { keyOf, unknownKeys, validate } from '../../../src/app/config/validate.js';
import { DataformConfiguration } from '../../../src/sources/dataform/analysis/configuration.js';

const minimal = { connectionName: 'google', projects: ['shop-analytics'], dataFlowScope: 'dataform' };

const problemsOf = (changes) =>
  validate(DataformConfiguration, { ...minimal, ...changes }).problems.map(
    ({ path, rule }) => `${keyOf(path)} ${rule}`,
  );

describe('the configuration of a Dataform job', () => {
  it('fills in every default', () => {
    expect(DataformConfiguration.parse(minimal)).toEqual({
      ...minimal,
      locations: [],
      includeIndirect: false,
      cleanup: {},
      repositories: { includePatterns: [], excludePatterns: [] },
      environments: { releaseConfigs: [], fallback: 'INVOCATION_THEN_COMPILATION' },
      systems: {
        projectSystems: [],
        projectSystemNamePattern: '<projectId>',
        dataformSystem: { name: 'Google Dataform' },
      },
      capabilities: {
        bigQueryMetadata: true,
        processLayer: true,
        columnLineage: true,
        qualityChecks: true,
        assertionViews: false,
        runMetadata: false,
      },
      runtimeLineage: { mode: 'OFF' },
      quality: { firstImportLookbackDays: 7 },
      queryBucketPattern: '<projectId>/<repository>/<environment> (Dataform)',
      limits: {
        maxParallelism: 4,
        retryMaxAttempts: 5,
        invocationRequestsPerMinute: 50,
        maxInvocationsPerRepository: 500,
        maxInvocationsQueriedPerEnvironment: 50,
        maxCompilationResultsListed: 200,
        maxTablesListedPerDataset: 10_000,
      },
      outputOptions: { dryRun: true },
      cleanupOptions: {
        daysFromLastUpdate: 0,
        dataFlowsDeletionEnabled: false,
        physicalEntitiesDeletionEnabled: false,
        physicalFieldsDeletionEnabled: false,
        systemRoutinesDeletionEnabled: false,
      },
    });
  });

  it('requires three keys', () => {
    const { problems } = validate(DataformConfiguration, {});
    expect(problems).toEqual(Object.keys(minimal).map((key) => ({ path: [key], rule: 'is required' })));
  });

  it.each(['abcdef', 'a'.repeat(30), 'shop-1', 'example.com:my-project'])('takes the project %s', (id) => {
    expect(problemsOf({ projects: [id] })).toEqual([]);
  });

  it.each(['short', 'a'.repeat(31), '123456789012', 'My Project', 'shop_raw', 'example.com:x', 'shop-raw/x'])(
    'refuses the project %s',
    (id) => expect(problemsOf({ projects: [id] })).toEqual([expect.stringContaining('must be a project id')]),
  );

  const pins = (...entries) => ({
    systems: { projectSystems: entries.map((entry) => ({ projectId: 'shop-raw', ...entry })) },
  });

  it.each([
    [{ projects: [] }, 'projects must not be empty'],
    [pins({}), 'systems.projectSystems[0] needs exactly one of systemName, systemUuid'],
    [
      pins({ systemName: 'a', systemUuid: 'b' }),
      'systems.projectSystems[0] needs exactly one of systemName, systemUuid',
    ],
    [pins({ systemName: 'a' }, { systemName: 'b' }), 'systems.projectSystems[1].projectId is listed twice'],
    [
      { systems: { projectSystemNamePattern: 'BigQuery' } },
      'systems.projectSystemNamePattern must contain <projectId>',
    ],
    [
      { queryBucketPattern: '<repository>' },
      'queryBucketPattern must contain <repository> and <environment>',
    ],
    [
      { queryBucketPattern: '<project>/<repository>/<environment>' },
      'queryBucketPattern may use only <projectId>, <location>, <repository>, <environment>',
    ],
    [
      { repositories: { excludePatterns: ['(a)\\1'] } },
      'repositories.excludePatterns[0] uses a backreference, which is not supported',
    ],
    [
      { runtimeLineage: { mode: 'DATAPLEX' } },
      'runtimeLineage.mode must be OFF: runtime lineage from Dataplex is not available',
    ],
    [{ limits: { maxParallelism: 0 } }, 'limits.maxParallelism must be at least 1'],
  ])('refuses %j', (changes, problem) => expect(problemsOf(changes)).toEqual([problem]));

  it('passes over the other keys of runtimeLineage in silence, and no others', () => {
    const document = { ...minimal, runtimeLineage: { lookbackDays: 3 }, limits: { maxParalelism: 2 } };
    expect(problemsOf(document)).toEqual([]);
    expect(unknownKeys(DataformConfiguration, document).map(({ path }) => keyOf(path))).toEqual([
      'limits.maxParalelism',
    ]);
  });
});
