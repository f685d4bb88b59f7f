import { describe, expect, test } from 'vitest';
import { withoutRunIds } from '../../../src/model/names/run-ids.js';
import { OpenLineageConfiguration } from '../../../src/sources/openlineage/events/settings.js';
import { codesIn, preview, previewBatches } from '../../support/catalog.js';
import {
  CLEANING,
  columnLineage,
  dataset,
  dropped,
  file,
  from,
  HIVE,
  runEvent,
  schema,
  symlink,
  table,
} from '../../support/events.js';

const bigQuery = (name) => dataset('bigquery', `shop.web.${name}`);
const UUID = '0190a0c4-52f1-7d3e-8b6a-1f2e3d4c5b6a';

test.each([
  [`load_${UUID}`, 'load'],
  [`load.${UUID.replaceAll('-', '_')}.insert`, 'load.insert'],
  [`${UUID}-load`, 'load'],
  ['load_0cc175b9c0f1b6a831c399e269772661', 'load_0cc175b9c0f1b6a831c399e269772661'],
  ['dag.2026-03-01T00:00:00-05:00', 'dag'],
  ['dag_2026_03_01T00_00_00_00_00', 'dag'],
  ['nightly.scheduled__2026-03-02T00:00:00+00:00.load', 'nightly.load'],
  ['export-20260302T080000Z', 'export'],
  ['etl_application_1772438400000_0042', 'etl'],
  ['job-81-run-94713302.merge', 'job-81.merge'],
  [UUID, UUID],
  ['_private.load_2026_q1', '_private.load_2026_q1'],
  ['dry_run_2', 'dry_run_2'],
])('the job %s is %s', (sent, name) => {
  expect(withoutRunIds(sent)).toBe(name);
});

describe('the built-in rewrites', () => {
  const inputs = ['events_20260301', 'events_202603*', 'accounts_12345678'].map(bigQuery);
  const events = [
    runEvent({
      job: `load_${UUID}`,
      inputs: [...inputs, table('log_20260301')],
      outputs: [table('visits__dbt_tmp123')],
    }),
  ];

  test('join shards, temporary tables and runs', async () => {
    expect(await preview(events)).toMatchObject({
      jobs: ['load'],
      datasets: ['accounts_12345678', 'events_*', 'log_20260301', 'visits'],
    });
  });

  test('can be switched off', async () => {
    const { jobs, datasets } = await preview(events, {
      builtInRewrites: { dateShards: false, dbtTemporaryTables: false, runIds: false },
    });
    expect(jobs).toEqual([`load_${UUID}`]);
    expect(datasets).toEqual(expect.arrayContaining(['events_20260301', 'visits__dbt_tmp123']));
  });

  test('make no loop of the merge of a temporary table, and take no type from it', async () => {
    const temporary = table('visits__dbt_tmp', { datasetType: { datasetType: 'VIEW' } });
    const { tables, columns, entity } = await preview([
      runEvent({
        inputs: [temporary],
        outputs: [table('visits', columnLineage({ n: [from(temporary, 'n')] }))],
      }),
    ]);
    expect([tables, columns, entity('visits').tableType]).toEqual([['load > visits'], [], 'TABLE']);
  });

  test.each([
    ['a temporary table', table('visits'), table('visits__dbt_tmp')],
    ['a shard', bigQuery('events_20260302'), bigQuery('events_20260301')],
    ['a partition', bigQuery('visits'), bigQuery('visits$20260301')],
    ['a partition folder', file('raw/visits'), file('raw/visits/dt=2026-03-01')],
  ])('the DROP of %s does not drop the whole', async (_, whole, part) => {
    const { datasets } = await previewBatches(
      [[runEvent({ outputs: [whole] })], [runEvent({ at: 5, outputs: [dropped(part)] })]],
      CLEANING,
    );
    expect(datasets).toHaveLength(1);
  });
});

test('nameRewrites apply in order, to their own kind and namespace', async () => {
  const nameRewrites = [
    { of: 'DATASET', match: 'postgres://*', pattern: '_v(\\d+)$', replacement: '_old$1' },
    { of: 'DATASET', pattern: '_old\\d+$' },
    { of: 'JOB', pattern: '^(\\w+)-pr\\d+$', replacement: '$1' },
    { of: 'JOB', pattern: '.*' },
  ];
  const result = await preview(
    [runEvent({ job: 'ci-pr12', inputs: [table('a_v2'), table('a_v3'), file('b_v2')] })],
    { nameRewrites },
  );
  expect(result).toMatchObject({ jobs: ['ci'], datasets: ['a', 'b_v2'] });
});

test.each([
  [{ nameRewrites: [{ of: 'JOB', pattern: '(?=a)' }] }, 'must be an RE2 regular expression'],
  [{ defaultMetastore: 's3://lake' }, 'must be the namespace of a metastore'],
])('%j is refused', (rules, words) => {
  expect(
    OpenLineageConfiguration.safeParse({ allowedJobNamespaces: ['etl'], ...rules }).error.message,
  ).toContain(words);
});

test('ignored jobs and datasets are left out, with no gap', async () => {
  const inputs = [table('kept'), table('tmp_1'), file('scratch/a'), dataset(HIVE, 'STAGE.t')];
  const events = [runEvent({ inputs }), runEvent({ job: 'adhoc.query', inputs: [table('seen_only_there')] })];
  const rules = {
    ignoredJobs: ['etl/adhoc.*'],
    ignoredDatasets: ['*.tmp_*', 's3://lake/scratch/*', 'Stage.*'],
  };
  expect(await preview(events, rules)).toMatchObject({
    jobs: ['load'],
    datasets: ['kept'],
    report: { status: 'SUCCESS', events: { accepted: 2 } },
  });
});

test('jobs that touch no dataset can be left out, also when the datasets come late', async () => {
  const batches = [
    [runEvent({ job: 'dag' }), runEvent({ run: 1, type: 'START' })],
    [runEvent({ run: 1, at: 1, outputs: [table('t')] })],
  ];
  expect(await previewBatches(batches, { includeJobsWithoutDatasets: false })).toMatchObject({
    jobs: ['load'],
    tables: ['load > t'],
    gaps: [],
  });
});

test('a symlink into a folder goes to the default metastore', async () => {
  const events = [
    runEvent({
      inputs: [file('wh/t1', symlink('s3://lake/wh', 'sales.t1'))],
      outputs: [dataset(HIVE, 'SALES.T1', schema('id'))],
    }),
  ];
  const { catalog } = await preview(events, { defaultMetastore: 'hive://meta.internal' });
  expect(catalog.entities.filter(({ role }) => role === 'DATASET')).toMatchObject([
    { system: HIVE, fields: [{ name: 'id' }] },
  ]);
});

test('an alias makes two spellings of an account one', async () => {
  const inputs = [
    dataset('snowflake://XY12345.eu-central-1', 'DW.PUBLIC.T'),
    dataset('snowflake://acme-prod', 'dw.public.t', schema('id')),
  ];
  const { datasets, entity } = await preview([runEvent({ inputs })], {
    namespaceAliases: [{ match: 'snowflake://xy12345*', namespace: 'snowflake://acme-prod' }],
  });
  expect([datasets, entity('t').system]).toEqual([['t'], 'snowflake://acme-prod']);
});

test('an alias for a folder replaces that folder, however it was sent', async () => {
  const inputs = [
    dataset('dbfs', '/mnt/lake/a/x'),
    dataset('dbfs:/mnt/lake', 'a/x'),
    file('a/x'),
    dataset('dbfs', '/mnt/lakes/y'),
  ];
  const { datasets, entity } = await preview([runEvent({ inputs })], {
    namespaceAliases: [{ match: 'dbfs:/mnt/lake', namespace: 's3://lake' }],
  });
  expect([datasets.toSorted(), entity('x').system, entity('y').system]).toEqual([['x', 'y'], 'lake', 'dbfs']);
});

test('a rewrite ignores case where the store does', async () => {
  const inputs = ['DW.S.ORDERS_V2', 'dw.s.orders_v2'].map((name) => dataset('snowflake://acme', name));
  const { datasets } = await preview([runEvent({ inputs })], {
    nameRewrites: [{ of: 'DATASET', pattern: '_v\\d+$' }],
  });
  expect(datasets.map((name) => name.toLowerCase())).toEqual(['orders']);
});

test.each([
  ['postgres://db/a.s.*', dataset('postgres://db', 'a.s.t')],
  ['snowflake://old/*', dataset('snowflake://old', 'a.s.t')],
  ['s3://lake/tmp/*', file('tmp/2026-03-01')],
])('%s ignores a dataset as it was sent', async (glob, ignored) => {
  const { datasets } = await preview([runEvent({ inputs: [ignored, file('kept')] })], {
    ignoredDatasets: [glob],
    namespaceAliases: [{ match: 'snowflake://old', namespace: 'snowflake://new' }],
  });
  expect(datasets).toEqual(['kept']);
});

test('tables in folders that look like partitions stay apart', async () => {
  const inputs = ['eu', 'us'].map((region) => file(`wh/region=${region}`, symlink(HIVE, `sales.${region}`)));
  const { tables } = await preview([
    runEvent({ inputs: [...inputs, file('wh/t/dt=2026-03-01', symlink(HIVE, 'sales.t'))] }),
    runEvent({ job: 'bare', inputs: [file('wh/region=eu'), file('wh/t')] }),
  ]);
  expect(tables.toSorted()).toEqual(['eu > load', 't > bare', 't > load', 'us > load', 'wh > bare']);
});

test('a symlink does not reach a path of the same name under another folder', async () => {
  const inputs = [dataset('s3://lake/a', 'data', symlink(HIVE, 'sales.t')), dataset('s3://lake/b', 'data')];
  expect((await preview([runEvent({ inputs })])).tables.toSorted()).toEqual(['data > load', 't > load']);
});

test('a report warns once names of one shape keep coming, over several runs', async () => {
  const batchOf = (start, nameOf) =>
    Array.from({ length: 10 }, (_, index) =>
      runEvent({ at: start + index, outputs: [table(nameOf(start + index))] }),
    );
  const stamped = (number) => `stage_${1772438400 + number}`;
  const { reports } = await previewBatches([0, 10, 20, 20].map((start) => batchOf(start, stamped)));
  expect(reports.map(codesIn)).toEqual([[], [], ['NAMES_MULTIPLYING'], []]);
  expect(reports[2].gaps[0].message).toBe('30 names so far are like shop.public.stage_*');
  expect(
    (await previewBatches([0, 10, 20].map((start) => batchOf(start, (number) => `region_${number}`)))).gaps,
  ).toEqual([]);
});
