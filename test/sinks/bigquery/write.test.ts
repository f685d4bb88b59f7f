/** Staging, loads and failures, on the stand-in. It runs no SQL: test/interop has what a merge does. */
import { describe, expect, test } from 'vitest';
import { TABLES } from '../../../src/sinks/bigquery/tables.js';
import { bigQuerySandbox, exportedDataset, FULL_BATCH } from '../../support/bigquery.js';
import { PROJECT } from '../../support/google.js';

const ONE = { subjects: [exportedDataset('orders', [])] };
const BROKEN_MERGE = { kind: 'query', reason: 'internalError', message: 'Lost', times: 1 };
const idsOf = (jobs) => jobs.map(({ jobReference }) => jobReference.jobId);
const linesIn = (objects, table) =>
  [...objects].flatMap(([name, bytes]) =>
    name.includes(`/${table}_`)
      ? String(bytes)
          .trim()
          .split('\n')
          .map((line) => JSON.parse(line))
      : [],
  );

test('a batch makes the dataset and the tables, is loaded and merged, and leaves no staging', async () => {
  const google = await bigQuerySandbox();
  const settings = {
    dataset: 'fresh',
    billingProject: 'payer',
    maximumBytesBilled: 5e9,
    jobTimeoutSeconds: 90,
  };
  expect(await google.start(settings).write(FULL_BATCH)).toEqual([]);

  expect(google.warehouse.datasets.get(`${PROJECT}.fresh`).location).toBe('US');
  const tables = google.warehouse.tablesOf(`${PROJECT}.fresh`);
  expect([...tables.keys()].sort()).toEqual(TABLES.map(({ name }) => name).sort());
  expect(tables.get('quality_results').timePartitioning).toEqual({ type: 'DAY', field: 'measured_at' });
  expect(google.objects.size).toBe(0);
  expect(google.jobs('load')).toHaveLength(11);
  expect(google.jobs('query')).toMatchObject([
    { configuration: { query: { maximumBytesBilled: '5000000000' } } },
  ]);
  for (const job of google.warehouse.jobs.values())
    expect(job).toMatchObject({
      jobReference: { projectId: 'payer', location: 'US' },
      configuration: { jobTimeoutMs: '90000' },
    });
});

test('by default no limit is sent', async () => {
  const google = await bigQuerySandbox();
  await google.start().write(ONE);
  const [{ configuration }] = google.jobs('query');
  expect([configuration.jobTimeoutMs, configuration.query.maximumBytesBilled]).toEqual([
    undefined,
    undefined,
  ]);
});

test.each([
  ['a key', {}, 'crawler@'],
  ['ambient credentials', { keyFile: undefined, useApplicationDefaultCredentials: true }, 'crawler@'],
  [
    'impersonation',
    { impersonateServiceAccount: 'reader@sandbox-project.iam.gserviceaccount.com' },
    'reader@',
  ],
])('it signs in with %s', async (_, connection, account) => {
  const google = await bigQuerySandbox();
  await google.start({}, connection).write(ONE);
  const calls = google.exchanges.filter(({ request }) => /bigquery|storage/.test(request.path));
  expect(new Set(calls.map((call) => call.account.replace(/@.*/, '@')))).toEqual(new Set([account]));
});

test('a failed load keeps its objects under the prefix, and its table expires', async () => {
  const google = await bigQuerySandbox();
  google.warehouse.jobFaults.push({ ...BROKEN_MERGE, kind: 'load' });
  const destination = google.start({ stagingPrefix: 'tmp/loads/', stagingTableExpirationHours: 2 });
  await expect(destination.write(ONE)).rejects.toThrow('failed (internalError): Lost');

  expect([...google.objects.keys()]).toEqual([
    expect.stringMatching(/^tmp\/loads\/lineage\/datasets_\w+_0\.json$/),
  ]);
  const { expirationTime } = google.tables.get(google.stagingTables()[0]);
  expect((expirationTime - Date.now()) / 3_600_000).toBeCloseTo(2, 1);
  expect(google.jobs('query')).toEqual([]);
});

describe('a load id that exists', () => {
  async function afterAFailedMerge() {
    const google = await bigQuerySandbox();
    google.warehouse.jobFaults.push({ ...BROKEN_MERGE });
    await expect(google.start().write(ONE)).rejects.toThrow('Lost');
    return { google, first: idsOf(google.jobs('load')) };
  }

  test('is adopted by the next process', async () => {
    const { google, first } = await afterAFailedMerge();
    await google.start().write(ONE);
    expect(idsOf(google.jobs('load'))).toEqual(first);
    expect(google.jobs('query')).toHaveLength(2);
    expect([...google.objects.keys(), ...google.stagingTables()]).toEqual([]);
  });

  test('is not taken for done once its staging table is gone', async () => {
    const { google } = await afterAFailedMerge();
    for (const name of google.stagingTables()) google.tables.delete(name);
    await google.start().write(ONE);
    expect(google.jobs('load')).toHaveLength(4);
  });

  test('does not stop the same batch from being written again', async () => {
    const google = await bigQuerySandbox();
    for (let time = 0; time < 3; time++) await google.start().write(ONE);
    expect([google.jobs('load').length, google.jobs('query').length]).toEqual([6, 3]);
  });

  test('does not wedge the batch if it failed, however often', async () => {
    const google = await bigQuerySandbox();
    google.warehouse.jobFaults.push({ ...BROKEN_MERGE, kind: 'load', times: 2 });
    for (let time = 0; time < 2; time++) await expect(google.start().write(ONE)).rejects.toThrow('Lost');
    await google.start().write(ONE);
    expect(google.jobs('query')).toHaveLength(1);
  });

  test('is not that of other rows, or of another dataset', async () => {
    const { google, first } = await afterAFailedMerge();
    await google.start().write({ subjects: [exportedDataset('other', [])] });
    await google.start({ dataset: 'second' }).write(ONE);
    const later = idsOf(google.jobs('load')).slice(2);
    expect(later).toHaveLength(4);
    expect(later.filter((id) => first.some((used) => id.startsWith(used)))).toEqual([]);
  });
});

test.each([
  ['POST', '/jobs', '"load"'],
  ['POST', '/jobs', '"query"'],
  ['POST', '/tables', '_staging_'],
  ['POST', '/upload', ''],
  ['DELETE', '/tables', ''],
  ['DELETE', '/storage', ''],
])('a lost reply to %s %s %s starts no second job', async (method, path, bodyIncludes) => {
  const google = await bigQuerySandbox();
  google.addFault({ method, path, bodyIncludes, dropReply: true, times: 1 });
  await google.start().write(ONE);
  expect(google.clock.waits.some((ms) => ms >= 6000)).toBe(true);
  expect([google.jobs('load').length, google.jobs('query').length]).toEqual([2, 1]);
  expect([...google.objects.keys(), ...google.stagingTables()]).toEqual([]);
});

test("a merge that meets another instance's is tried again, without a new load", async () => {
  const google = await bigQuerySandbox();
  const message = 'Query error: Transaction is aborted due to concurrent update against table last_export';
  google.warehouse.jobFaults.push({ kind: 'query', reason: 'invalidQuery', message, times: 3 });
  await google.start().write(ONE);
  expect([google.jobs('load').length, google.jobs('query').length]).toEqual([2, 4]);
});

test('after a failed job, no other is started until a rest is over', async () => {
  const google = await bigQuerySandbox();
  google.warehouse.jobFaults.push({ ...BROKEN_MERGE });
  const destination = google.start();
  for (let time = 0; time < 3; time++) {
    await expect(destination.write(ONE)).rejects.toThrow('Lost');
    await google.clock.sleep(100_000);
  }
  expect(google.jobs('query')).toHaveLength(1);
  await destination.write(ONE);
});

test('staging that cannot be removed does not fail the batch', async () => {
  const google = await bigQuerySandbox();
  google.deny({ method: 'DELETE', path: '/storage/' });
  expect(await google.start().write(ONE)).toEqual([]);
  expect([google.objects.size, google.stagingTables().length]).toEqual([2, 0]);
});

describe('bad records', () => {
  const columns = Array.from({ length: 8 }, (_, index) => `é poison ${index}`);
  const batch = { subjects: [exportedDataset('good', ['é']), exportedDataset('bad', ['id', ...columns])] };

  test('are all given back, also those that the job does not list, and their origin is not merged', async () => {
    const google = await bigQuerySandbox({
      observe: () => versions.push(...linesIn(google.objects, 'versions')),
    });
    const versions = [];
    google.warehouse.badText = 'poison';
    const rejections = await google.start({ maximumBadRecords: 8 }).write(batch);

    expect(rejections.map(({ content }) => JSON.parse(content).name).sort()).toEqual(columns);
    for (const rejection of rejections)
      expect(rejection).toMatchObject({ id: batch.subjects[1].id, subject: 'postgres://db:5432 bad' });
    expect(rejections.filter(({ message }) => message.includes('Could not convert'))).toHaveLength(5);
    expect(new Set(versions.map(({ _origin }) => _origin))).toEqual(new Set([batch.subjects[0].id]));
    expect([...google.objects.keys()]).toEqual([expect.stringContaining('/columns_')]);
  });

  test('beyond the maximum hold the batch until it is raised', async () => {
    const google = await bigQuerySandbox();
    google.warehouse.badText = 'poison';
    await expect(google.start({ maximumBadRecords: 7 }).write(batch)).rejects.toThrow(
      /more rejected rows than maximumBadRecords.*gs:\/\/staging\/tributary.*tributary_load_columns_/,
    );
    expect(google.jobs('query')).toEqual([]);
    expect(await google.start().write(batch)).toHaveLength(8);
  });

  test('that leave nothing to merge start no merge', async () => {
    const google = await bigQuerySandbox();
    google.warehouse.badText = 'orders';
    expect(await google.start().write(ONE)).toHaveLength(1);
    expect([...google.jobs('query'), ...google.stagingTables()]).toEqual([]);
  });
});

test('a large table is staged as several objects of one load', async () => {
  const google = await bigQuerySandbox();
  google.warehouse.badText = '"name":"t2"';
  const description = 'x'.repeat(9 * 2 ** 20);
  const subjects = ['t0', 't1', 't2'].map((name) => exportedDataset(name, [], 1, { description }));
  expect(await google.start().write({ subjects })).toMatchObject([
    { id: subjects[2].id, message: expect.stringContaining('position 0') },
  ]);
  expect(google.jobs('load')[0].configuration.load.sourceUris).toHaveLength(2);
});

test('no text of a row reaches the SQL', async () => {
  const google = await bigQuerySandbox();
  await google.start().write({ subjects: [exportedDataset("o'`; marker", ['`marker`'])] });
  expect(google.jobs('query')[0].configuration.query.query).not.toContain('marker');
});
