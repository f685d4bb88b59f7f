/** What the merge does, on an emulator that runs its SQL. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import {
  exportedDataset,
  exportedJob,
  exportedResult,
  exportTo,
  FULL_BATCH,
  SETTINGS,
} from '../support/bigquery.js';
import { ROOT } from '../support/cli.js';
import { deploy } from '../support/deployment.js';
import { asserted, columnLineage, DB, from, jobEvent, runEvent, table } from '../support/events.js';
import { emulatedGoogle, startEmulators } from './emulators.js';

let emulators;
beforeAll(async () => {
  emulators = await startEmulators();
  return emulators.stop;
}, 600_000);

describe('a merge', () => {
  async function warehouse(intercept?) {
    const google = await emulatedGoogle(emulators, intercept);
    const list = async (sql) => (await google.query(sql)).flat().sort();
    return {
      ...google,
      write: (batch, deployment?) =>
        exportTo(google, { dataset: google.dataset }, {}, deployment).write(batch),
      columns: () => list("SELECT CONCAT(dataset_name, '.', name) FROM lineage.columns"),
      edges: () =>
        list(
          "SELECT CONCAT(from_name, '.', from_column, '>', to_name, '.', to_column) FROM lineage.column_lineage",
        ),
      list,
    };
  }

  test('fills every table with typed values, and a second changes nothing', async () => {
    const { write, query, list, staging } = await warehouse();
    const description = 'It\'s `odd`\n"é😀" \\';
    const odd = exportedDataset('odd', [], 1, { description, owners: ['data-team'] });
    for (let time = 0; time < 2; time++)
      await write({ ...FULL_BATCH, subjects: [...FULL_BATCH.subjects, odd] });

    expect(
      await query("SELECT description, JSON_VALUE(owners, '$[0]') FROM lineage.datasets WHERE name = 'odd'"),
    ).toEqual([[description, 'data-team']]);
    expect(await query('SELECT name, position FROM lineage.columns ORDER BY 2')).toEqual([
      ['id', '1'],
      ['total', '2'],
    ]);
    expect(await list('SELECT name FROM lineage.jobs')).toEqual(['sum']);
    expect(await query('SELECT from_name, to_name, job_name FROM lineage.table_lineage')).toEqual([
      ['orders', 'revenue', 'sum'],
    ]);
    expect(
      await query('SELECT passed, column_name, UNIX_MICROS(measured_at) FROM lineage.quality_results'),
    ).toEqual([['true', 'id', String(FULL_BATCH.results[0].at)]]);
    expect(
      await query(
        'SELECT events_read, code, occurrences FROM lineage.run_reports JOIN lineage.run_gaps USING (run_id)',
      ),
    ).toEqual([['3', 'INVALID_FACET', '2']]);
    expect(await query('SELECT job_name, state, duration_seconds, error FROM lineage.last_runs')).toEqual([
      ['sum', 'FAIL', '1.5', 'Out of memory'],
    ]);
    expect(await query('SELECT dataset_name, row_count FROM lineage.last_writes')).toEqual([['orders', '7']]);
    expect(await list('SELECT COUNT(merged_at) FROM lineage.last_export')).toEqual(['1']);
    expect(await staging()).toEqual({ tables: [], objects: [] });
  });

  test("removes what an origin no longer has, and a former owner's late batch undoes nothing", async () => {
    const { write, columns, edges, list } = await warehouse();
    const first = {
      subjects: [
        ...['a', 'b', 'c'].map((name) => exportedDataset(name, ['x', 'y'])),
        exportedJob('one', ['a.x>b.x', 'a.y>b.y']),
        exportedJob('two', ['a.x>b.x', 'b.x>c.x']),
      ],
      results: [exportedResult('r1'), exportedResult('r2')],
    };
    await write(first);
    await write({
      subjects: [
        exportedDataset('a', ['x', 'z'], 2),
        exportedDataset('c', undefined, 2),
        exportedJob('one', ['a.x>b.x', 'a.z>b.y'], 2),
        exportedJob('two', undefined, 2),
      ],
      results: [exportedResult('r1', 2, { metric: 1 }), exportedResult('r2', 2, { isWithdrawn: true })],
    });
    const late = first.subjects.map((subject) => ({ ...subject, changedAt: subject.changedAt + 60_000 }));
    await write({ ...first, subjects: [...late, exportedDataset('d', ['x'])] });

    expect(await columns()).toEqual(['a.x', 'a.z', 'b.x', 'b.y', 'd.x']);
    expect(await edges()).toEqual(['a.x>b.x', 'a.z>b.y']);
    expect(await list('SELECT name FROM lineage.datasets UNION ALL SELECT name FROM lineage.jobs')).toEqual([
      'a',
      'b',
      'd',
      'one',
    ]);
    expect(await list('SELECT passed FROM lineage.quality_results')).toEqual(['false']);

    // Kafka was set up anew, so the offset is lower and the time later. No table has a row to load.
    await write({ subjects: [{ ...exportedDataset('a', undefined, 0), changedAt: Date.now() }] });
    expect(await columns()).toEqual(['b.x', 'b.y', 'd.x']);

    // Under a new prefix, a lower offset counts at once.
    const moved = exportedDataset('d', ['y'], 0);
    await write({ subjects: [{ ...moved, changedAt: moved.changedAt + 1000 }] }, 'another');
    expect(await columns()).toEqual(['b.x', 'b.y', 'd.y']);
  });

  test('does not take an emptied staging table for a removal', async () => {
    let empties = false;
    const { write, columns, query, staging } = await warehouse(async ({ body }) => {
      if (!empties || !body.includes('BEGIN TRANSACTION')) return;
      const name = (await staging()).tables.find((table) => table.includes('columns'));
      await query(`DELETE FROM lineage.${name} WHERE TRUE`);
    });
    await write({ subjects: [exportedDataset('a', ['x'])] });
    empties = true;
    await expect(write({ subjects: [exportedDataset('a', ['x', 'y'], 2)] })).rejects.toThrow(
      'A staging table has changed',
    );
    expect(await columns()).toEqual(['a.x']);
  });
});

describe('the pipeline', () => {
  const [orders, paid, revenue, report, audit] = ['orders', 'paid', 'revenue', 'report', 'audit'].map(
    (name) => table(name),
  );
  const step = (job, input, source, output, target) => (at) =>
    jobEvent({
      at,
      job,
      inputs: [input],
      outputs: [{ ...output, facets: columnLineage({ [target]: [from(input, source)] }) }],
    });
  const JOBS = {
    pay: step('pay', orders, 'total', paid, 'amount'),
    sum: step('sum', paid, 'AMOUNT', revenue, 'gross'),
    show: step('show', revenue, 'gross', report, 'figure'),
    // Two cycles, of which one leads back to the start.
    correct: step('correct', revenue, 'gross', paid, 'amount'),
    refund: step('refund', report, 'figure', orders, 'total'),
    other: step('other', orders, 'id', audit, 'id'),
  };
  const snapshot = (at, ...without) =>
    Object.entries(JOBS).flatMap(([name, event]) => (without.includes(name) ? [] : event(at)));
  const checked = runEvent({
    job: 'test',
    inputs: [{ ...asserted(orders, { 'not_null id': false, 'unique id': true }), facets: { schema: 5 } }],
  });
  const [RECURSIVE, STEPWISE, FAILING, GAPS] = Array.from(
    readFileSync(join(ROOT, 'docs/reference/bigquery.md'), 'utf8').matchAll(/```sql\n([^]*?)```/g),
    ([, sql]) => sql,
  );

  async function deployed(intercept?) {
    const google = await emulatedGoogle(emulators, intercept);
    const deployment = await deploy({
      google: google.connection,
      rules: { snapshotMode: 'BATCH_SNAPSHOT', quality: { enabled: true }, outputOptions: { dryRun: false } },
      job: { removalGraceSeconds: 0 },
      kafka: { sessionTimeoutSeconds: 6 },
      settings: { destinations: [{ ...SETTINGS, dataset: google.dataset }] },
    });
    return { ...deployment, query: google.query, staging: google.staging };
  }

  test("fills the tables, and the docs' queries give the right rows before and after a removal", async () => {
    const { submit, drain, query } = await deployed();
    const expectDownstream = async (...rows) => {
      for (const sql of [RECURSIVE, STEPWISE])
        expect(await query(sql)).toEqual(
          rows.map(([{ name }, column], index) => [DB, name, column, String(index + 1)]),
        );
    };
    await submit([...snapshot(0), checked]);
    await drain();
    await expectDownstream([paid, 'amount'], [revenue, 'gross'], [report, 'figure']);
    expect(await query(FAILING)).toEqual([
      [orders.name, expect.stringContaining('not_null'), expect.anything()],
    ]);
    expect(await query(GAPS)).toEqual([['etl', 'INVALID_FACET', '1', expect.any(String)]]);

    await submit(snapshot(10, 'show'));
    await drain();
    await expectDownstream([paid, 'amount'], [revenue, 'gross']);
    expect((await query('SELECT name FROM lineage.jobs ORDER BY 1')).flat()).toEqual([
      'correct',
      'other',
      'pay',
      'refund',
      'sum',
    ]);
  });

  test('has each row once after its exporter is killed between load and merge, and after a replay', async () => {
    const { submit, drain, serve, cli, query, staging } = await deployed(
      ({ body }) =>
        body.includes('BEGIN TRANSACTION') &&
        exporter.child.signalCode === null &&
        exporter.child.kill('SIGKILL'),
    );
    const counts = async () => {
      const selects = Object.keys(EXPECTED).map(
        (name) => `SELECT '${name}', COUNT(*), COUNT(DISTINCT _id) FROM lineage.${name}`,
      );
      const rows = await query(selects.join(' UNION ALL '));
      for (const [name, all, distinct] of rows) expect(all, name).toBe(distinct);
      return Object.fromEntries(rows.map(([name, all]) => [name, Number(all)]));
    };
    // Each job has an edge in, one out and one across, and they name six columns.
    const EXPECTED = {
      datasets: 5,
      columns: 6,
      jobs: 7,
      table_lineage: 19,
      column_lineage: 6,
      quality_results: 2,
      run_reports: 1,
      run_gaps: 1,
    };
    await submit([...snapshot(0), checked]);
    const exporter = serve('--drain');
    await exporter.finished;
    expect(exporter.child.signalCode).toBe('SIGKILL');
    const [loaded] = (await staging()).tables.filter((name) => name.startsWith('_staging_versions'));
    expect(await query(`SELECT COUNT(*) > 0 FROM lineage.${loaded}`)).toEqual([['true']]);
    expect(new Set(Object.values(await counts()))).toEqual(new Set([0]));

    await drain();
    expect(await counts()).toEqual(EXPECTED);

    await query("DELETE FROM lineage.column_lineage WHERE job_name = 'pay'");
    await query('DELETE FROM lineage.quality_results WHERE passed');
    serve('--roles', 'export');
    const replay = await cli('replay', '--from', 'catalog', '--destination', SETTINGS.name);
    expect(replay.status, replay.stderr).toBe(0);
    expect(await counts()).toEqual(EXPECTED);
  });
});
