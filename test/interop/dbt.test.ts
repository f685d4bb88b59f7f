import { cpSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect, inject, test } from 'vitest';
import { namesIn } from '../support/catalog.js';
import { scratchFolder } from '../support/cli.js';
import { deploy, total } from '../support/deployment.js';
import { addressOf, WITH_TOKENS } from '../support/http.js';
import { http, pythonKafka, runProducer } from './producers.js';

const QUALITY = { rules: { quality: { enabled: true } } };
const TABLES = ['customers', 'orders', 'paid_orders', 'revenue'];
const TESTS_OF_MODELS = [
  ['paid_orders.order_id', 'not_null_paid_orders_order_id (not_null on order_id)', ['passed']],
  ['paid_orders.order_id', 'unique_paid_orders_order_id (unique on order_id)', ['passed']],
  ['revenue.country', 'not_null_revenue_country (not_null on country)', ['failed']],
  ['revenue.total', 'not_null_revenue_total (not_null on total)', ['passed']],
];

/** Builds a copy of the project, and gives the catalog once it has every event that dbt-ol sent. */
async function catalogAfterBuild({ accountedFor, catalog }, transport, ...options) {
  const project = scratchFolder();
  cpSync(join(import.meta.dirname, 'dbt'), project.path, { recursive: true });
  project.save('openlineage.yml', { transport });
  const bin = inject('pythonBin');
  const { status, output } = await runProducer(join(bin, 'dbt-ol'), ['build', ...options], {
    cwd: project.path,
    env: { PATH: bin + delimiter + process.env.PATH, OPENLINEAGE_NAMESPACE: 'etl', DO_NOT_TRACK: '1' },
  });
  // The one error is the test that is meant to fail.
  expect(output).toContain('PASS=8 WARN=0 ERROR=1 SKIP=0');
  expect(output).not.toContain('failed to emit');
  expect(status, output).toBe(1);

  const sent = Number(/Emitted (\d+) OpenLineage events/.exec(output)?.[1]);
  expect(sent, output).toBeGreaterThan(0);
  const reports = await accountedFor(sent);
  expect(total(reports, 'rejected')).toBe(0);
  expect(reports.flatMap(({ gaps }) => gaps)).toEqual([]);
  return catalog();
}

const resultsIn = ({ checks }) =>
  checks.map(({ target, name, results }) => [
    `${target.name}.${target.field}`,
    name,
    results.map(({ passed }) => (passed ? 'passed' : 'failed')),
  ]);

function expectModels(catalog, jobOf) {
  const { entity, tables } = namesIn(catalog);
  for (const name of TABLES)
    expect(entity(name)).toMatchObject({ system: 'duckdb://shop.duckdb', schema: 'shop.main' });
  expect(entity('revenue')).toMatchObject({
    description: 'Revenue by country',
    fields: [
      { name: 'country', description: 'Where the customers live' },
      { name: 'total', description: 'The sum of paid orders' },
    ],
  });

  const [paid, revenue] = ['paid_orders', 'revenue'].map(jobOf);
  expect(tables.filter((arrow) => arrow.split(' > ').some((end) => end === paid || end === revenue))).toEqual(
    [
      `orders > ${paid}`,
      `${paid} > paid_orders`,
      `customers > ${revenue}`,
      `paid_orders > ${revenue}`,
      `${revenue} > revenue`,
    ].sort(),
  );
}

test('dbt-ol build gives tables, lineage and one result for each test of a model, over Kafka', async () => {
  const deployment = await deploy(QUALITY);
  deployment.serve();
  const catalog = await catalogAfterBuild(deployment, pythonKafka(deployment.topic, 'zstd'));

  expectModels(catalog, (model) => `shop.main.shop.${model}.build.run`);
  const { datasets, columns } = namesIn(catalog);
  expect(datasets).toEqual(TABLES);
  expect(columns).toEqual([
    'customers.country > revenue.country',
    'orders.cents > paid_orders.amount',
    'orders.customer_id > paid_orders.customer_id',
    'orders.id > paid_orders.order_id',
    'paid_orders.amount > revenue.total',
  ]);
  // dbt-ol sends each result at the start and at the end of its run, and none for a test of a seed.
  expect(resultsIn(catalog)).toEqual(TESTS_OF_MODELS);
});

test('with structured logs, it also gives the seeds and their tests, over HTTP', async () => {
  const deployment = await deploy({ ...QUALITY, ...WITH_TOKENS });
  const transport = http(await addressOf(deployment.serve()));
  const catalog = await catalogAfterBuild(deployment, transport, '--consume-structured-logs');

  expectModels(catalog, (model) => `model.shop.${model}`);
  const { datasets, entity, jobs, tables } = namesIn(catalog);
  expect(datasets).toEqual(TABLES);
  expect(jobs.filter((job) => job.includes('.sql.'))).toEqual([]);
  expect(catalog.routines.map(({ name }) => name)).toEqual(jobs.filter((job) => /^(model|test)\./.test(job)));
  expect(tables).toContain('seed.shop.customers > customers');
  expect(entity('customers').description).toBe('Everyone who has an account');
  expect(resultsIn(catalog)).toEqual([
    ['customers.id', 'unique_customers_id (unique on id)', ['passed']],
    ...TESTS_OF_MODELS,
  ]);
});
