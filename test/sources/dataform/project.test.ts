/** What a crawl makes of the analysis of a whole project. */
import { expect, onTestFinished, test, vi } from 'vitest';
import { fileRef } from '../../../src/model/names/bigquery.js';
import { datasetName } from '../../../src/model/names/dataset-name.js';
import { ofKind } from '../../../src/model/statement.js';
import { readCompiledGraph } from '../../../src/sources/dataform/analysis/compiled-graph.js';
import { judgeCrawled } from '../../../src/sources/dataform/plugin.js';
import { SqlProject } from '../../../src/sql/project.js';
import {
  assertion,
  build,
  compilation,
  crawling,
  dataformDefinition,
  declaration,
  full,
  operations,
  relation,
  stored,
} from '../../support/dataform.js';

const BIGQUERY = {
  orders: stored(['id', 'total', 'state', 'shop']),
  shops: stored(['id', 'name']),
  log: stored(['line']),
};
const direct = (actions, configuration = {}) =>
  crawling({ capabilities: { processLayer: false }, ...configuration }).crawl(actions, BIGQUERY);

test('each action is analyzed once, from the reading to the catalog', async () => {
  let analyses = 0;
  const { analyze } = SqlProject.prototype;
  const spy = vi.spyOn(SqlProject.prototype, 'analyze').mockImplementation(function* (schemas) {
    const analysis = analyze.call(this, schemas);
    for (let next = analysis.next(); ; next = analysis.next()) {
      if (next.done) return next.value;
      analyses += 1;
      yield;
    }
  });
  onTestFinished(() => spy.mockRestore());
  const { columns } = await direct([
    assertion('sound', 'SELECT * FROM mart.copy WHERE total < 0'),
    relation('copy', 'SELECT * FROM mart.paid'),
    relation('paid', 'SELECT total FROM mart.orders'),
  ]);
  expect([analyses, columns]).toEqual([3, ['orders.total > paid.total', 'paid.total > copy.total']]);
});

test('a table that only dynamic SQL names gets its columns from BigQuery', async () => {
  const script = "EXECUTE IMMEDIATE FORMAT('CREATE TABLE mart.copy AS SELECT * FROM mart.%s', 'shops')";
  const { columns, gaps } = await direct([operations('copy_shops', script)]);
  expect([columns, gaps]).toEqual([['shops.id > copy.id', 'shops.name > copy.name'], []]);
});

test.each([
  [
    'a table that ends with a call',
    relation('a', '', { build: build('SELECT id FROM mart.orders', [], ['CALL ops.note()']) }),
    ['orders > a'],
  ],
  [
    'a query with an unknown function',
    relation('a', 'SELECT lib.clean(id) AS id FROM mart.orders'),
    ['orders > a'],
  ],
  [
    'operations that also make a call',
    operations('a', 'INSERT mart.log SELECT id FROM mart.orders; CALL ops.note()'),
    ['orders > log'],
  ],
  ['a table from an unknown table function', relation('a', 'SELECT id FROM lib.rows_of(1)'), ['shops > a']],
  [
    'operations whose output is built by unknown SQL',
    operations('a', 'INSERT mart.log SELECT id FROM mart.orders; EXECUTE IMMEDIATE @sql', {
      hasOutput: true,
    }),
    ['orders > log', 'shops > a'],
  ],
])('the run order stands in only for what is not understood: %s', async (_, action, expected) => {
  const { tables } = await direct([declaration('shops'), { ...action, dependencies: [full('shops')] }]);
  expect(tables).toEqual(expected);
});

const FLAGGED = relation(
  'flagged',
  "SELECT o.id, IF(o.total > 9, 'big', 'small') AS size FROM mart.orders o JOIN mart.shops s ON o.shop = s.id WHERE o.state = 'paid'",
);
const described = ({ catalog }) =>
  catalog.flows
    .filter(({ from }) => from.field)
    .map(({ from, to, description = '' }) =>
      `${from.name}.${from.field} > ${to.field} ${/[A-Z ]{8,}$/.exec(description)?.[0].trim() ?? ''}`.trim(),
    );

test('a condition is a flow, and the uses in filters and joins are kept without being published', async () => {
  const { crawl, pipeline } = crawling();
  expect(described(await crawl([FLAGGED], BIGQUERY))).toEqual([
    'orders.id > id',
    'orders.total > size DIRECT CONDITIONAL',
  ]);
  const [{ content }] = [...pipeline.subjects.values()].flatMap(({ subject }) =>
    ofKind(subject.statements, 'lineage'),
  );
  const kept = content.outputs[0].sources.flatMap(({ columns }) =>
    columns.filter(({ indirect }) => indirect),
  );
  expect(kept.map(({ from, transformations }) => `${from} ${transformations}`)).toEqual([
    'shop INDIRECT JOIN',
    'state INDIRECT FILTER',
    'id INDIRECT JOIN',
  ]);
});

test('includeIndirect publishes them, into every column', async () => {
  const flows = described(await direct([FLAGGED], { includeIndirect: true }));
  expect(flows.filter((flow) => flow.includes('INDIRECT'))).toEqual(
    [
      ['orders.shop', 'JOIN'],
      ['orders.state', 'FILTER'],
      ['shops.id', 'JOIN'],
    ].flatMap(([from, use]) => ['id', 'size'].map((to) => `${from} > ${to} INDIRECT ${use}`)),
  );
});

test.each([
  ['gs://lake/arrivals/*.parquet', 'gs://lake', 'arrivals'],
  ['gs://lake/arrivals/part_*.csv.gz', 'gs://lake', '/arrivals/'],
  ['gs://lake/arrivals/dt=2026-03-01/*', 'gs://lake', 'arrivals/dt=2026-04-02'],
  ['gs://lake/arrivals/*/data.csv', 'gs://lake', 'arrivals'],
  ['gs://lake/rates/today.csv', 'gs://lake', 'rates/today.csv'],
  ['gs://lake/in/orders_20260301.csv', 'gs://lake', 'in/orders_*.csv'],
  ['gs://lake/*', 'gs://lake', '/'],
  ['s3://lake/out/*', 's3a://lake', 'out'],
  ['azure://shop.blob.core.windows.net/lake/out/*', 'wasbs://lake@shop.blob.core.windows.net', 'out'],
])('%s is the dataset that OpenLineage calls %s %s', (uri, namespace, name) => {
  expect(fileRef(uri)).toEqual(datasetName(namespace, name).ref);
});

test('folders and models are entities, and BigQuery is not missed for them', async () => {
  const { tables, entity, gaps } = await direct([
    operations(
      'ship',
      "EXPORT DATA OPTIONS(uri='gs://partner/outbox/o_*.csv') AS SELECT total FROM mart.orders",
    ),
    operations('load', "LOAD DATA INTO mart.log FROM FILES(uris=['gs://partner/outbox/*'])"),
    operations('keep', "EXPORT DATA OPTIONS(uri='gs://partner/day_20260301/*') AS SELECT line FROM mart.log"),
    operations('churn', 'CREATE MODEL mart.churn AS SELECT total FROM mart.orders', { hasOutput: true }),
  ]);
  expect(tables).toEqual(['log > day_*', 'orders > churn', 'orders > outbox', 'outbox > log']);
  expect(entity('outbox')).toMatchObject({ system: 'gs://partner', tableType: 'FILE' });
  expect(entity('churn').tableType).toBe('MODEL');
  expect(gaps).not.toContain('METADATA_UNAVAILABLE');
});

test('a record of an earlier release, which has columns in place of an analysis, still gives its lineage', () => {
  const { environment, defaultProject } = compilation([]);
  const item = {
    type: 'action',
    environment,
    defaultProject,
    isEnvironmentComplete: true,
    mayLackColumns: false,
    action: relation('copy', 'SELECT * FROM mart.log'),
    reads: [full('log')],
    writes: [full('copy')],
    schemas: { [full('log')]: [{ name: 'line' }] },
  };
  const { facts } = judgeCrawled(
    { crawl: 'old', at: 1, dryRun: false, index: 0, size: 1, item },
    dataformDefinition(),
  );
  expect(ofKind(facts[0].statements, 'lineage')[0].content.outputs).toMatchObject([
    { dataset: { name: full('copy') }, sources: [{ columns: [{ from: 'line', to: 'line' }] }] },
  ]);
});

test('a project with no default dataset is valid, unless a table lacks its dataset', async () => {
  const target = (name, schema?) => ({ database: 'shop', schema, name });
  const users = {
    target: target('users', 'mart'),
    query: 'SELECT id FROM raw.people',
    dependencyTargets: [target('prepare')],
  };
  const graph = {
    projectConfig: { defaultDatabase: 'shop' },
    tables: [users],
    operations: [{ target: target('prepare'), queries: ['SELECT 1'] }],
    assertions: [{ target: target('sound'), query: 'SELECT id FROM mart.users WHERE id IS NULL' }],
  };
  const crawlOf = (json) => crawling().crawlFrom({ readDataform: async () => readCompiledGraph(json) });
  const { gaps, columns, catalog } = await crawlOf(graph);
  expect([gaps, columns]).toEqual([[], ['people.id > users.id']]);
  expect(catalog.checks).toMatchObject([{ name: 'sound', target: { name: 'users' } }]);
  expect((await crawlOf({ ...graph, tables: [{ ...users, target: target('users') }] })).gaps).toContain(
    'COMPILATION_ERRORS',
  );
});
