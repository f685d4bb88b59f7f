import { expect, test } from 'vitest';
import { bigQuerySandbox, FULL_BATCH } from '../../support/bigquery.js';
import { problemsIn } from '../../support/doctor.js';
import { PROJECT } from '../../support/google.js';

const DAY_MS = 86_400_000;
const MONTH = String(30 * DAY_MS);
const BOTH = { defaultTableExpirationMs: MONTH, defaultPartitionExpirationMs: MONTH };

async function datasetWith(defaults) {
  const google = await bigQuerySandbox();
  const setDefaults = (some) =>
    google.warehouse.addDataset(`${PROJECT}.lineage`, { location: 'US', ...some });
  setDefaults(defaults);
  return {
    ...google,
    setDefaults,
    write: () => google.start().write(FULL_BATCH),
    problems: async () => problemsIn(await google.start().check()),
    expiring: () =>
      [...google.tables]
        .filter(([, table]) => table.expirationTime ?? table.timePartitioning?.expirationMs)
        .map(([name]) => name)
        .sort(),
    /** Leaves the tables as a release did that neither labelled them nor removed what they inherit. */
    async createUnmended() {
      google.deny({ method: 'PATCH' });
      await expect(google.start().write(FULL_BATCH)).rejects.toThrow('403');
      google.clearFaults();
    },
  };
}

test.each([[{ defaultTableExpirationMs: MONTH }], [{ defaultPartitionExpirationMs: MONTH }], [BOTH]])(
  'no table keeps what it inherits from %j, and that is seen to once',
  async (defaults) => {
    const { write, expiring, problems, calls, resetCalls, tables } = await datasetWith(defaults);
    await write();
    expect([expiring(), await problems()]).toEqual([[], []]);
    expect(tables.get('run_reports').timePartitioning).toEqual({ type: 'DAY', field: 'finished_at' });
    resetCalls();
    await write();
    expect(calls().byRoute['PATCH tables.patch']).toBeUndefined();
  },
);

test("an earlier release's tables are mended, but for an expiry that a person has set", async () => {
  const { createUnmended, write, expiring, problems, tables, jobs } = await datasetWith(BOTH);
  await createUnmended();
  expect([expiring().length, jobs('load')]).toEqual([tables.size, []]);
  expect(await problems()).toEqual([
    expect.stringContaining('rows of run_reports after 30 days (inherited)'),
  ]);

  tables.get('run_gaps').timePartitioning.expirationMs = String(7 * DAY_MS);
  Object.assign(tables.get('jobs'), { expirationTime: String(Date.UTC(2099, 0)), labels: { team: 'data' } });
  await write();
  expect(expiring()).toEqual(['jobs', 'run_gaps']);
  expect(tables.get('jobs').labels.team).toBe('data');
  expect(await problems()).toEqual([
    expect.stringMatching(/^warning .*rows of run_gaps after 7 days; the table jobs at 2099-01-01T\S+ →/),
  ]);
});

test.each([[{}], [BOTH]])(
  'an expiry set later stays although it equals the default (at first %j)',
  async (first) => {
    const { write, expiring, setDefaults, tables } = await datasetWith(first);
    await write();
    setDefaults(BOTH);
    tables.get('run_reports').timePartitioning.expirationMs = MONTH;
    await write();
    expect(expiring()).toEqual(['run_reports']);
  },
);

test('a label that cannot be set holds up no export', async () => {
  const { write, tables, deny } = await datasetWith({});
  await write();
  for (const table of tables.values()) delete table.labels;
  deny({ method: 'PATCH' });
  expect(await write()).toEqual([]);
});
