/** Events shaped as Airflow's SQL operators send them: with SQL and the columns that the database has, but no lifecycle. */
import { expect, test } from 'vitest';
import { readEvent } from '../../../src/sources/openlineage/events/event.js';
import { fingerprintOf } from '../../../src/sources/openlineage/events/fingerprint.js';
import { preview, previewBatches } from '../../support/catalog.js';
import { columnLineage, DAY, dataset, DB, from, runEvent, schema, table } from '../../support/events.js';

const orders = table('orders', schema('id', 'cents'));
const users = table('users', schema('id', 'country'));

/** A table whose columns each come from the column of that name in a source. */
const built = (name, sources) =>
  table(name, {
    ...schema(...Object.keys(sources)),
    ...columnLineage(
      Object.fromEntries(Object.entries(sources).map(([column, source]) => [column, [from(source, column)]])),
    ),
  });

/** The two events of a task. The provider lists the tables that exist before it, and those that exist after it. */
function task(job, at, query, before, after = before, type = 'COMPLETE') {
  const parent = {
    run: { runId: `dag-run-${Math.floor(at / DAY)}` },
    job: { namespace: 'etl', name: 'dag' },
  };
  const common = { job, run: at, facets: { sql: { query } }, runFacets: { parent } };
  return [
    runEvent({ ...common, ...before, at, type: 'START' }),
    runEvent({ ...common, ...after, at: at + 1, type }),
  ];
}

const create = (at, name, sources) => {
  const inputs = [...new Set(Object.values(sources))];
  const query = `CREATE TABLE public.${name} AS SELECT 1`;
  return task('build', at, query, { inputs }, { inputs, outputs: [built(name, sources)] });
};

const drop = (after, type?) =>
  task(
    'tidy',
    DAY,
    'DROP TABLE totals',
    { outputs: [table('totals', schema('cents'))] },
    { outputs: [after] },
    type,
  );

test('a table that is built and renamed into place has the lineage and the columns of its latest build', async () => {
  const night = (at, sources, old) => [
    ...create(at, 'totals_new', sources),
    ...task(
      'publish',
      at + 2,
      'DROP TABLE IF EXISTS public.totals;\nALTER TABLE public.Totals_New RENAME TO Totals',
      { inputs: [table('totals_new', schema(...Object.keys(sources)))], outputs: old },
      { outputs: [table('totals', schema(...Object.keys(sources)))] },
    ),
  ];
  const { datasets, tables, columns, gone } = await previewBatches([
    night(0, { country: users, cents: orders }, []),
    night(DAY, { id: orders, cents: orders }, [table('totals', schema('country', 'cents'))]),
  ]);
  expect(datasets).toEqual(['orders', 'totals', 'users']);
  expect(tables).toEqual(['build > totals', 'orders > build', 'publish > totals']);
  expect(columns).toEqual(['orders.cents > totals.cents', 'orders.id > totals.id']);
  expect(gone).toEqual(['totals.country']);
});

test('a table that a task drops is gone', async () => {
  const { gone, columns, tables } = await previewBatches([
    create(0, 'totals', { cents: orders }),
    drop(table('totals')),
  ]);
  expect(gone).toEqual(['totals']);
  expect([...columns, ...tables.filter((flow) => flow.includes('totals'))]).toEqual([]);
});

test.each([
  ['the task fails', drop(table('totals'), 'FAIL')],
  ['the database still has its columns', drop(table('totals', schema('cents')))],
  [
    'the name fits two tables',
    task('tidy', DAY, 'DROP TABLE totals', { outputs: [table('totals'), dataset(DB, 'shop.old.totals')] }),
  ],
])('a DROP removes nothing if %s', async (_, events) => {
  const { gone, columns } = await previewBatches([create(0, 'totals', { cents: orders }), events]);
  expect(gone).toEqual([]);
  expect(columns).toEqual(['orders.cents > totals.cents']);
});

test.each([
  ['TRUNCATE totals; INSERT INTO totals SELECT 1', ['users.id > totals.id']],
  ['INSERT INTO totals SELECT 1', ['orders.id > totals.id', 'users.id > totals.id']],
])('the lineage after a change of source in: %s', async (query, expected) => {
  const fill = (at, source) =>
    task('fill', at, query, { inputs: [source], outputs: [built('totals', { id: source })] });
  const { columns } = await preview([...fill(0, orders), ...fill(DAY, users)]);
  expect(columns).toEqual(expected);
});

test('a script that also reads the table that it renames keeps that read', async () => {
  const query = 'INSERT INTO totals SELECT id FROM orders; ALTER TABLE orders RENAME TO archive';
  const outputs = [table('totals', schema('id')), table('archive', schema('id', 'cents'))];
  const { tables, datasets } = await preview(task('rotate', 0, query, { inputs: [orders] }, { outputs }));
  expect(datasets).toEqual(['archive', 'totals']);
  expect(tables).toContain('archive > rotate');
});

test('the COMPLETE of a DROP is not taken for a repeat of its START', () => {
  const [start, complete] = task('tidy', 0, 'DROP TABLE totals', { outputs: [table('totals')] });
  expect(fingerprintOf(readEvent(complete))).not.toBe(fingerprintOf(readEvent(start)));
});
