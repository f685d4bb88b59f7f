/** The setups that Blindata's agent documents, each from the Google stand-in to a tenant in memory. */
import { expect, test } from 'vitest';
import { loadConfig } from '../../../src/app/config/load.js';
import { fromMillis } from '../../../src/model/time.js';
import { task } from '../../support/catalog.js';
import { scratchFolder } from '../../support/cli.js';
import {
  addExample,
  BUCKET,
  crawling,
  graphOf,
  JOB,
  moveClock,
  PROJECT,
  writesIn,
} from '../../support/dataform.js';
import { googleSandbox } from '../../support/google.js';
import { crawl as fill } from '../../support/tenant.js';

async function setUp(configuration) {
  const google = await googleSandbox();
  const repository = addExample(google);
  repository.invoke({ releaseConfig: 'production', outcomes: { no_future_revenue: 'BAD_DATA' } });
  const { crawlFrom, blindata } = crawling(configuration);
  const crawl = () => {
    const reader = google.reader({ ...JOB, ...configuration });
    return crawlFrom({
      readDataform: () => reader.readDataform(fromMillis(Date.now()), new Map()),
      readTables: (names) => reader.readTables(names),
    });
  };
  return { google, repository, blindata, crawl };
}
const systemsIn = ({ catalog }) => catalog.systems.map(({ name }) => name);
const TO_REVENUE = [
  'orders.total > stg_orders.total',
  'paid_orders.amount > daily_revenue.revenue',
  'stg_orders.total > paid_orders.amount',
];

test('everything on: Systems, columns, both kinds of flow, statements and results, and nothing to write the second time', async () => {
  const { crawl } = await setUp({
    systems: { projectSystems: [{ projectId: 'shop-raw', systemName: 'BigQuery Raw' }] },
  });
  const first = await crawl();
  expect(first.report).toMatchObject({
    kind: 'crawl',
    status: 'SUCCESS',
    crawl: { environments: [{ isComplete: true }] },
  });
  expect(systemsIn(first)).toEqual(['BigQuery Raw', 'Google Dataform', PROJECT]);
  expect(first.columns).toEqual(
    expect.arrayContaining([...TO_REVENUE, 'paid_orders.amount > customers.lifetime.revenue']),
  );
  expect(new Set(first.catalog.flows.map(({ scope }) => scope))).toEqual(new Set(['dataform', BUCKET]));
  expect(
    first.catalog.checks.map(({ target, results }) => [target.name, results.map(({ passed }) => passed)]),
  ).toEqual([
    ['daily_revenue', [false]],
    ['paid_orders', [true]],
    ['paid_orders', [true]],
  ]);
  expect(writesIn((await crawl()).report)).toBe(0);
});

test('a dry run reports what it would create', async () => {
  const { report } = await (await setUp({ outputOptions: { dryRun: true } })).crawl();
  expect(report).toMatchObject({
    dryRun: true,
    objects: { systems: { created: 3 }, checks: { created: 3 } },
  });
});

test('production only: other releases are left out, a repository with none is read, and what is gone goes after 30 days', async () => {
  const { google, repository, crawl } = await setUp({
    environments: { releaseConfigs: ['production'] },
    cleanupOptions: {
      daysFromLastUpdate: 30,
      dataFlowsDeletionEnabled: true,
      physicalEntitiesDeletionEnabled: true,
      physicalFieldsDeletionEnabled: true,
    },
  });
  repository.release('dev', graphOf({ dev_table: 'SELECT 1 AS one' }));
  const unreleased = google.addRepository({
    id: 'unreleased',
    graph: graphOf({ rates: 'SELECT 1 AS one' }),
    releaseConfigs: [],
  });
  google.addRepository({
    id: 'trial',
    graph: graphOf({ tried: 'SELECT 1 AS one' }),
    releaseConfigs: ['dev'],
  });
  const first = await crawl();
  expect(first.report.crawl).toMatchObject({
    environments: [
      { name: expect.stringMatching(/sales\/production$/) },
      { name: expect.stringMatching(/unreleased\/default$/) },
    ],
    skipped: [{ reason: 'NO_SELECTED_ENVIRONMENT', count: 1 }],
  });

  google.removeRepository(unreleased);
  moveClock(31);
  const later = await crawl();
  expect(later.jobs).toEqual(first.jobs.filter((name) => !name.endsWith('rates')));
  expect(later.datasets).toEqual(first.datasets);
});

test("pinned to a BigQuery crawl's Systems, it enriches them and makes no others", async () => {
  const projectSystems = [
    { projectId: PROJECT, systemName: 'BigQuery Analytics' },
    { projectId: 'shop-raw', systemName: 'BigQuery Raw' },
  ];
  const { blindata, crawl } = await setUp({ systems: { projectSystems } });
  await fill(blindata, { name: 'BigQuery Analytics' }, { 'marts.paid_orders': {} });
  await fill(blindata, { name: 'BigQuery Raw' }, { 'sales.orders': {} });
  const outcome = await crawl();
  expect(systemsIn(outcome)).toEqual(['BigQuery Analytics', 'BigQuery Raw', 'Google Dataform']);
  expect(outcome.report.objects).toMatchObject({ systems: { created: 1 }, entities: { updated: 2 } });
});

test('enrichment only: lineage from table to table, with no Dataform System and no checks', async () => {
  const outcome = await (
    await setUp({ capabilities: { processLayer: false, qualityChecks: false } })
  ).crawl();
  expect(systemsIn(outcome)).toEqual([PROJECT, 'shop-raw']);
  expect(outcome.tables).toEqual([
    'orders > stg_orders',
    'paid_orders > customers',
    'paid_orders > daily_revenue',
    'stg_orders > paid_orders',
  ]);
  expect([outcome.catalog.checks, outcome.catalog.routines]).toEqual([[], []]);
});

test('with no BigQuery access it does not call BigQuery, and takes the columns that Blindata has', async () => {
  const { google, blindata, crawl } = await setUp({ capabilities: { bigQueryMetadata: false } });
  const physicalFields = ['id', 'customer_id', 'status', 'total', 'placed_at'].map((name) => ({ name }));
  await fill(blindata, { name: 'shop-raw' }, { 'sales.orders': { physicalFields } });
  const { columns, report } = await crawl();
  expect(report.status).toBe('SUCCESS');
  expect(columns).toEqual(expect.arrayContaining(TO_REVENUE));
  expect(Object.keys(google.calls().byRoute).filter((route) => route.includes('tables.'))).toEqual([]);
});

test("one team's repositories: two locations, whole ids, and a scope of its own", async () => {
  const { google, crawl } = await setUp({
    locations: ['europe-west3', 'europe-west8'],
    dataFlowScope: 'dataform-sales',
    repositories: { includePatterns: ['sales-.*'], excludePatterns: ['.*-sandbox'] },
    capabilities: { columnLineage: false },
  });
  const add = (id, location) =>
    google.addRepository({ id, location, graph: graphOf({ [id.slice(6)]: 'SELECT 1 AS one' }) });
  add('sales-north', 'europe-west8');
  add('sales-sandbox', 'europe-west3');
  add('sales-west', 'us-central1');
  const { datasets, report, catalog } = await crawl();
  expect(datasets).toEqual(['north']);
  expect(report.crawl.skipped).toMatchObject([{ reason: 'FILTERED', count: 2 }]);
  expect(catalog.flows).toMatchObject([{ scope: 'dataform-sales' }]);
});

test('table lineage only: no column flow, statement or check, and no call about invocations', async () => {
  const { google, crawl } = await setUp({ capabilities: { columnLineage: false, qualityChecks: false } });
  const { tables, columns, catalog, report } = await crawl();
  expect(tables).toContain(`orders > ${PROJECT}.staging.stg_orders`);
  expect([columns, catalog.statements, catalog.checks, report.gaps]).toEqual([[], [], [], []]);
  expect(Object.keys(google.calls().byRoute).join()).not.toMatch(/invocation/i);
});

const GOOGLE = { name: 'google-cloud', type: 'GOOGLE_CLOUD', useApplicationDefaultCredentials: true };
const load = (job, connections = [GOOGLE]) =>
  loadConfig(
    scratchFolder().save('tributary.yaml', {
      kafka: { brokers: '127.0.0.1:1' },
      redis: { url: 'redis://127.0.0.1:1' },
      connections,
      jobs: [
        {
          name: 'dataform',
          type: 'DATAFORM',
          schedule: '0 0 2 * * ?',
          timeZone: 'Europe/Rome',
          configuration: JOB,
          ...job,
        },
      ],
    }),
    {},
    task.log,
  );

test('a job with a schedule as the agent writes it loads, as a dry run', async () => {
  expect((await load({})).definitions).toMatchObject([{ schedule: '0 0 2 * * ?', connection: undefined }]);
});

test.each([
  [{ schedule: 'nightly' }, undefined, 'jobs[0].schedule must be a cron expression'],
  [{ schedule: '0 0 31 2 *' }, undefined, 'it never comes true'],
  [{ timeZone: 'Rome' }, undefined, 'jobs[0].timeZone must be a time zone'],
  [{ topics: ['events'] }, undefined, 'jobs[0].topics is only for an OPENLINEAGE job'],
  [
    { type: 'OPENLINEAGE', configuration: { allowedJobNamespaces: ['a'] } },
    undefined,
    'jobs[0].schedule is only for a DATAFORM or BIGQUERY_HISTORY job',
  ],
  [{}, [], 'connectionName names google-cloud, which is not a GOOGLE_CLOUD connection'],
  [
    {},
    [{ ...GOOGLE, keyfile: 'key.json' }],
    'connections[0].keyfile is not a known key; did you mean keyFile?',
  ],
  [{}, [{ ...GOOGLE, type: 'GCP' }], 'connections[0].type must be BLINDATA or GOOGLE_CLOUD'],
  [
    { configuration: { ...JOB, outputOptions: { dryRun: false, targetConnectionName: 'google-cloud' } } },
    undefined,
    'names google-cloud, which is not a BLINDATA connection',
  ],
])('%j is refused', (job, connections, message) => expect(load(job, connections)).rejects.toThrow(message));
