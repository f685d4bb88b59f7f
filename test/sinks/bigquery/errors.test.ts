import { describe, expect, test } from 'vitest';
import { validate } from '../../../src/app/config/validate.js';
import { bigQuerySink } from '../../../src/sinks/bigquery/plugin.js';
import { BigQueryDestinationSettings } from '../../../src/sinks/bigquery/settings.js';
import { bigQuerySandbox, exportedDataset, SETTINGS } from '../../support/bigquery.js';
import { PROJECT } from '../../support/google.js';

const ONE = { subjects: [exportedDataset('orders', ['id'])] };
const failing = (kind, reason, message) => (google) =>
  google.warehouse.jobFaults.push({ kind, reason, message });
const table = (options) => (google) => google.addTable(`${PROJECT}.lineage.datasets`, options);
const statuses = (findings) => Object.fromEntries(findings.map(({ check, status }) => [check, status]));

/** The check that finds it, what is wrong, the problem and the remedy. */
const CASES = [
  [
    'staging bucket',
    ({ warehouse }) => warehouse.buckets.clear(),
    'GCS staging bucket staging not found or not accessible',
    'roles/storage.bucketViewer',
  ],
  [
    'staging bucket',
    ({ deny }) => deny({ path: '/storage/' }),
    'GCS staging bucket staging not found or not accessible',
    'roles/storage.objectUser',
  ],
  [
    'staging bucket',
    ({ warehouse }) => warehouse.addBucket('staging', 'US-CENTRAL1'),
    'GCS staging bucket location US-CENTRAL1 does not match BigQuery location US',
    'Use a bucket in US',
  ],
  [
    'dataset',
    ({ warehouse }) => warehouse.addDataset(`${PROJECT}.lineage`, { location: 'EU' }),
    'BigQuery dataset location EU does not match configured location US',
    'set location to EU',
  ],
  [
    'dataset',
    ({ deny }) => deny({ path: '/datasets/' }),
    'lineage cannot be used',
    'roles/bigquery.dataEditor',
  ],
  [
    'tables',
    table({ requirePartitionFilter: true }),
    'lineage.datasets requires a partition filter',
    'Disable require_partition_filter',
  ],
  ['tables', table({ type: 'VIEW' }), 'lineage.datasets is a VIEW', 'Rename it'],
  [
    'tables',
    table({ fields: [{ name: 'name', maxLength: '10' }] }),
    'name is STRING(10), which cannot hold every STRING',
    'Widen or drop',
  ],
  [
    'jobs',
    ({ deny }) => deny({ path: `${PROJECT}/jobs` }),
    `The billing project ${PROJECT} cannot create jobs`,
    'roles/bigquery.jobUser',
  ],
  [
    'authentication',
    ({ addFault }) => addFault({ path: '/token', status: 400 }),
    'Authentication fails',
    'key is active',
  ],
  ['authentication', ({ folder }) => folder.save('key.json', {}), 'Authentication fails', 'key is active'],
  [
    'load',
    ({ deny }) => deny({ path: '/upload/' }),
    'GCS staging bucket staging not found or not accessible',
    'roles/storage.objectUser',
  ],
  [
    'load',
    ({ deny }) => deny({ method: 'POST', path: '/tables' }),
    'lineage cannot be used',
    'roles/bigquery.dataEditor',
  ],
  [
    'load',
    failing('load', 'accessDenied', 'Access Denied: File gs://staging/x'),
    'A load is denied access',
    'roles/storage.objectUser',
  ],
  [
    'load',
    failing('load', 'quotaExceeded', 'Your project exceeded its imports'),
    `A quota of ${PROJECT} is exceeded`,
    'batchSeconds',
  ],
  [
    'load',
    failing('load', 'stopped', 'Job execution was cancelled: Job timed out after 1 sec'),
    'exceeds the job timeout',
    'jobTimeoutSeconds',
  ],
  [undefined, failing('query', 'timeout', 'Too slow'), 'exceeds the job timeout', 'jobTimeoutSeconds'],
  [
    undefined,
    failing('query', 'invalidQuery', 'Query error: Custom quota exceeded'),
    'is exceeded',
    'custom quota',
  ],
  [
    undefined,
    failing('query', 'bytesBilledLimitExceeded', 'Too much'),
    'exceeds the maximum bytes billed',
    'maximumBytesBilled',
  ],
  [
    undefined,
    failing('query', 'invalidQuery', 'Query exceeded limit for bytes billed: 5'),
    'exceeds the maximum bytes billed',
    'maximumBytesBilled',
  ],
  [
    undefined,
    failing('query', 'billingNotEnabled', 'No DML in the free tier'),
    'cannot create jobs',
    'enable billing',
  ],
];

test.each(CASES.map(([check, spoil, problem, remedy]) => ({ check, spoil, problem, remedy })))(
  'a write and the connection test say: $problem',
  async ({ check, spoil, problem, remedy }) => {
    const google = await bigQuerySandbox();
    spoil(google);
    const failures = (await google.start().check(true)).filter(({ status }) => status === 'failed');
    const finding = {
      check,
      message: expect.stringContaining(problem),
      remedy: expect.stringContaining(remedy),
    };
    expect(failures).toMatchObject(check ? [finding] : []);
    const { message } = await google
      .start()
      .write(ONE)
      .catch((error) => error);
    expect(message).toContain(problem);
    expect(message).toContain(remedy);
  },
);

test('a missing dataset is a warning, and a failure once it cannot be created', async () => {
  const google = await bigQuerySandbox();
  google.deny({ method: 'POST', path: '/datasets' });
  const destination = google.start({ dataset: 'missing' });
  expect(statuses(await destination.check(true))).toMatchObject({
    dataset: 'warning',
    tables: 'skipped',
    load: 'skipped',
  });
  await expect(destination.write(ONE)).rejects.toThrow(
    /missing does not exist, and cannot be created.*roles\/bigquery.user/,
  );
});

test('the connection test writes only if it may, and then leaves nothing', async () => {
  const google = await bigQuerySandbox();
  const passed = { authentication: 'ok', jobs: 'ok', 'staging bucket': 'ok', dataset: 'ok', tables: 'ok' };
  expect(statuses(await google.start().check())).toEqual(passed);
  const posts = google.exchanges.filter(
    ({ request }) => request.method !== 'GET' && request.path !== '/token',
  );
  expect(posts.map(({ request }) => JSON.parse(request.body).configuration.dryRun)).toEqual([true]);

  expect(statuses(await google.start().check(true))).toEqual({ ...passed, load: 'ok' });
  expect([google.jobs('load').length, google.tables.size, google.objects.size]).toEqual([1, 0, 0]);
});

test('a job that is refused for another cause is not blamed on the billing project', async () => {
  const google = await bigQuerySandbox();
  google.addFault({ method: 'POST', path: '/jobs', status: 400 });
  await expect(google.start().write(ONE)).rejects.toThrow(/^BigQuery answered 400/);
});

test('an outage is not blamed on the set-up', async () => {
  const google = await bigQuerySandbox();
  google.addFault({ path: '/storage/', status: 503 });
  await expect(google.start().write(ONE)).rejects.toThrow(/^Cloud Storage answered 503/);
});

describe('the settings', () => {
  const rulesOf = (changes) =>
    validate(BigQueryDestinationSettings, { ...SETTINGS, ...changes }).problems.map(({ rule }) => rule);

  test('have these defaults', () => {
    expect(
      BigQueryDestinationSettings.parse({
        ...SETTINGS,
        project: 'example.com:my-project',
        billingProject: '',
      }),
    ).toMatchObject({
      stagingPrefix: 'tributary',
      stagingTableExpirationHours: 72,
      maximumBadRecords: 10_000,
      maximumBytesBilled: 0,
      jobTimeoutSeconds: 0,
      batchSeconds: 300,
    });
  });

  test.each([
    [{ dataset: undefined }, 'is required for a BigQuery destination: name the dataset'],
    [{ dataset: ' ' }, 'is required for a BigQuery destination: name the dataset'],
    [{ stagingBucket: null }, 'is required for a BigQuery destination: name a Cloud Storage bucket'],
    [{ stagingBucket: 'gs://staging' }, 'with no gs://'],
    [{ dataset: 'shop.lineage' }, 'without its project'],
    [{ dataset: 'a`b' }, 'must be the id of a dataset'],
    [{ project: 'a`b' }, 'must be a project id'],
    [{ stagingPrefix: 'a/*' }, 'must be a path'],
    [{ stagingPrefix: '../a' }, 'must be a path'],
    [{ stagingTableExpirationHours: 169 }, 'at most 168'],
    [{ jobTimeoutSeconds: 86_401 }, 'at most 86400'],
    [{ maximumBadRecords: -1 }, 'at least 0'],
  ])('refuse %j', (changes, words) => {
    expect(rulesOf(changes)).toEqual([expect.stringContaining(words)]);
  });

  test('need a Google connection, and a dataset of their own', () => {
    const destinations = [
      SETTINGS,
      { ...SETTINGS, dataset: 'other', connectionName: 'blindata' },
      { ...SETTINGS, name: 'twin' },
    ];
    const site = { definitions: [], googleConnections: [{ name: 'google-cloud' }] };
    expect(
      destinations.map((one, index) => bigQuerySink.problems(one, site, destinations.slice(0, index))),
    ).toEqual([
      [],
      [{ path: ['connectionName'], rule: expect.stringContaining('not a GOOGLE_CLOUD connection') }],
      [{ path: ['dataset'], rule: expect.stringContaining('is that of warehouse') }],
    ]);
  });
});
