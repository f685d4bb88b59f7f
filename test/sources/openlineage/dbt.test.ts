import { describe, expect, test } from 'vitest';
import { localPipeline, preview } from '../../support/catalog.js';
import { dataset, DB, runEvent, table } from '../../support/events.js';

const ofType = (jobType) => ({ jobType: { integration: 'DBT', jobType, processingType: 'BATCH' } });
const parent = (runId, name) => ({ parent: { run: { runId }, job: { namespace: 'etl', name } } });

/** The events of one node as dbt's structured logs give them: the node's own, and a job for each statement. */
function node(job, statements, { at = 0, type = 'COMPLETE', runFacets, ...datasets } = {}) {
  const run = `${job} ${at}`;
  const own = {
    job,
    run,
    facets: ofType(job.split('.')[0].toUpperCase()),
    runFacets: { ...parent(`command ${at}`, 'dbt-run-shop'), ...runFacets },
    ...datasets,
  };
  const ofStatements = statements.flatMap((query, index) =>
    ['START', 'COMPLETE'].map((state) =>
      runEvent({
        job: `${job}.sql.${index + 1}`,
        run: `${run} ${index}`,
        at: at + 1 + index,
        type: state,
        facets: { ...ofType('SQL'), sql: { query: `/* {"app": "dbt"} */ ${query}` } },
        runFacets: parent(`run-${run}`, job),
      }),
    ),
  );
  return [runEvent({ ...own, at, type: 'START' }), ...ofStatements, runEvent({ ...own, at: at + 20, type })];
}

const ORDERS = { inputs: [table('raw_orders')], outputs: [table('orders')] };
const sqlOf = ({ routines }) => routines.map(({ definition }) => definition).join();

describe('the statements of a node', () => {
  test.each([
    [
      'a table',
      [
        'BEGIN',
        'create table "orders__dbt_tmp" as (\n-- Paid ones\nselect id from raw_orders)',
        'alter table "orders__dbt_tmp" rename to "orders"',
        'insert into audit_log select now()',
        'COMMIT',
      ],
    ],
    [
      'an incremental model',
      [
        'create or replace temporary view orders__dbt_tmp as (select id from raw_orders)',
        'describe table orders__dbt_tmp',
        'merge into orders using orders__dbt_tmp as DBT_INTERNAL_SOURCE on (false) when not matched then insert row',
      ],
    ],
    [
      'a merge',
      [
        'merge into orders using (select id from raw_orders) as DBT_INTERNAL_SOURCE on false when not matched then insert row',
      ],
    ],
  ])('are no jobs, and %s gets its query', async (_, statements) => {
    const { jobs, tables, catalog } = await preview(node('model.shop.orders', statements, ORDERS));
    expect(jobs).toEqual(['model.shop.orders']);
    expect(tables).toEqual(['model.shop.orders > orders', 'raw_orders > model.shop.orders']);
    expect(sqlOf(catalog)).toContain('select id from raw_orders');
  });

  test('rewrite nothing when they run again with another temporary table', async () => {
    const pipeline = localPipeline();
    const run = (at) =>
      node(
        'model.shop.orders',
        ['BEGIN', `create temporary table orders__dbt_tmp08${at} as (select 1)`, 'COMMIT'],
        { at, ...ORDERS },
      );
    await pipeline.run(...run(100));
    const before = await pipeline.catalog();
    for (const event of run(200)) {
      await pipeline.run(event);
      expect(await pipeline.catalog()).toEqual(before);
    }
  });

  test('say nothing of a node that is ignored, or if they are ignored', async () => {
    const events = node('model.shop.orders', ['create view orders as select 1'], ORDERS);
    expect((await preview(events, { ignoredJobs: ['model.shop.orders'] })).jobs).toEqual([]);
    expect((await preview(events, { ignoredJobs: ['*.sql.*'] })).catalog.routines).toEqual([]);
  });
});

test('a date or a hash in the name of a node stays', async () => {
  const names = [
    'model.shop.orders_20250101',
    'model.shop.orders_20260101',
    'test.shop.unique_id.1744510712',
  ];
  expect((await preview(names.flatMap((name) => node(name, [])))).jobs).toEqual(names);
});

describe('a test', () => {
  const withChecks = (events) => preview(events, { quality: { enabled: true } });
  const audit = dataset(DB, 'shop.public_dbt_test__audit.no_refunds');
  const assertion = {
    assertion: 'no_refunds',
    name: 'no_refunds',
    success: false,
    severity: 'WARN',
    actual: '7',
  };
  const asserted = table('orders', { dataQualityAssertions: { assertions: [assertion] } });
  const tests = (...list) => ({ test: { tests: list } });
  const failed = { name: 'test.shop.no_refunds', status: 'fail', severity: 'warn', actual: '7' };
  const summary = ({ catalog }) =>
    catalog.checks.map(({ name, target, results }) => [
      target.name,
      name,
      results.map(({ metric }) => metric),
    ]);

  test('has its SQL, one result with the failing rows, and no audit table', async () => {
    const result = await withChecks(
      node(
        'test.shop.no_refunds',
        ['select count(*) from (select * from orders where total < 0) dbt_internal_test'],
        {
          inputs: [asserted],
          outputs: [audit],
          runFacets: tests({ ...failed, description: 'No order is negative' }),
        },
      ),
    );
    expect(result).toMatchObject({ datasets: ['orders'], jobs: ['test.shop.no_refunds'], gaps: [] });
    expect(sqlOf(result.catalog)).toContain('where total < 0');
    expect(summary(result)).toEqual([['orders', 'no_refunds', [7]]]);
    expect(result.catalog.checks[0]).toMatchObject({
      description: 'No order is negative',
      properties: { 'openLineage.severity': 'warn' },
    });
  });

  test('has one result where its own run and that of its model both report it', async () => {
    const common = { facets: ofType('TEST') };
    const result = await withChecks([
      runEvent({ ...common, job: 'shop.orders.test', run: 'model', inputs: [asserted] }),
      runEvent({
        ...common,
        job: failed.name,
        run: 'own',
        inputs: [table('orders')],
        runFacets: tests(failed),
      }),
    ]);
    expect(summary(result)).toEqual([['orders', 'no_refunds', [7]]]);
  });

  test('has no result if dbt skipped it', async () => {
    expect(summary(await withChecks(node(failed.name, [], { inputs: [asserted], type: 'ABORT' })))).toEqual(
      [],
    );
  });

  test('of another producer checks the one table that is read, or else the job', async () => {
    const runFacets = tests(
      { name: 'row_count', status: 'fail', expected: '1000', actual: '999' },
      { name: 'freshness', status: 'skip' },
    );
    const result = await withChecks([
      runEvent({ job: 'check', runFacets, inputs: [table('a')] }),
      runEvent({ job: 'load', runFacets, inputs: [table('b')], outputs: [table('c')] }),
    ]);
    expect(summary(result).sort()).toEqual([
      ['a', 'row_count', [1]],
      ['load', 'row_count', [1]],
    ]);
  });

  test('that is malformed costs only itself', async () => {
    const runFacets = tests({ name: 'a', status: 'maybe' }, { name: 'b', status: 'PASS', severity: 3 });
    const result = await withChecks([runEvent({ runFacets, inputs: [table('orders')] })]);
    expect([result.gaps, summary(result)]).toEqual([['INVALID_FACET'], [['orders', 'b', [0]]]]);
  });
});
