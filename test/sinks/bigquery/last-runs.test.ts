import { expect, test } from 'vitest';
import { rowsByTable } from '../../../src/sinks/bigquery/rows.js';
import { bigQuerySandbox, exportedActivity, exportedJob, FULL_BATCH } from '../../support/bigquery.js';

const rowsOf = (activities) =>
  Object.fromEntries(
    Array.from(rowsByTable({ subjects: [], activities, results: [], reports: [] }), ([{ name }, rows]) => [
      name,
      rows.map(({ line }) => JSON.parse(line)),
    ]),
  );

test('a run and a write change their own tables, and no other', () => {
  expect(rowsOf(FULL_BATCH.activities)).toEqual({
    last_runs: [
      expect.objectContaining({
        job_name: 'sum',
        state: 'FAIL',
        duration_seconds: 1.5,
        error: 'Out of memory',
      }),
    ],
    last_writes: [expect.objectContaining({ written_at: '2026-01-01T12:00:00.000000Z', row_count: 7 })],
  });
});

test('a running job has no duration, and a removed job has no row', () => {
  const job = exportedJob('sum');
  const [running] = rowsOf([
    exportedActivity(job, { lastRun: { state: 'RUNNING', startedAt: 0, at: 9 } }),
  ]).last_runs;
  expect([running.state, running.duration_seconds]).toEqual(['RUNNING', undefined]);
  expect(rowsOf([exportedActivity(job)])).toEqual({ last_runs: [] });
});

test('a dataset from before last runs gains their tables and columns, and keeps its own tables', async () => {
  const google = await bigQuerySandbox();
  await google.start().write(FULL_BATCH);
  const { tables } = google;
  const jobs = tables.get('jobs');
  const { creationTime } = jobs;
  for (const name of ['last_runs', 'last_writes']) tables.delete(name);
  jobs.schema.fields = jobs.schema.fields.filter(
    ({ name }) => !['failing_since', 'dependencies'].includes(name),
  );

  expect(await google.start().write({ ...FULL_BATCH, id: 'later' })).toEqual([]);
  expect([...tables.keys()]).toEqual(expect.arrayContaining(['last_runs', 'last_writes']));
  expect(tables.get('jobs').creationTime).toBe(creationTime);
  expect(tables.get('jobs').schema.fields.map(({ name }) => name)).toContain('failing_since');
});
