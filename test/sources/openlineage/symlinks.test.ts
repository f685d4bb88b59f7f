import { describe, expect, test } from 'vitest';
import { preview, previewBatches } from '../../support/catalog.js';
import {
  CLEANING,
  columnLineage,
  dataset,
  dropped,
  file,
  from,
  HIVE,
  runEvent,
  schema,
  symlink,
  table,
} from '../../support/events.js';

const GLUE = 'arn:aws:glue:eu-west-1:123456789012';
const ATHENA = 'awsathena://athena.eu-west-1.amazonaws.com';
const REST = 'https://lake.example.com/api/v1';
const UUID = '5b0f1c2d-3e4a-4b5c-8d6e-7f8091a2b3c4';
const PATH = file(`wh/${UUID}`);

const linked = (own, other, type = 'TABLE') => ({
  ...own,
  facets: symlink(other.namespace, other.name, type),
});
const placesIn = ({ catalog }) =>
  catalog.entities
    .filter(({ role }) => role === 'DATASET')
    .map((one) => `${one.system} | ${one.schema} | ${one.name}`);

describe.each([
  [
    'Unity on Databricks',
    PATH,
    dataset('unity-catalog', 'main.web.Visits'),
    'unity-catalog | main.web | Visits',
  ],
  ['Unity', PATH, dataset('unitycatalog://uc', 'main.web.visits'), 'unitycatalog://uc | main.web | visits'],
  ['a REST catalog', PATH, dataset(REST, 'web.visits'), `${REST} | web | visits`],
  ['BigLake', PATH, dataset('gcp_lakehouse', 'web.visits'), 'gcp_lakehouse | web | visits'],
  ['Snowflake', PATH, dataset('snowflake://a-b', 'DW.WEB.VISITS'), 'snowflake://a-b | DW.WEB | VISITS'],
  [
    'Athena',
    dataset(ATHENA, 'awsdatacatalog.web.visits'),
    dataset(GLUE, 'table/web/visits'),
    `${GLUE} | web | visits`,
  ],
  ['Trino', dataset('trino://t', 'ice.web.visits'), dataset(REST, 'web.visits'), `${REST} | web | visits`],
  [
    'StarRocks',
    dataset('starrocks://s', 'lake.web.visits'),
    dataset(HIVE, 'web.visits'),
    `${HIVE} | web | visits`,
  ],
  ['two metastores', dataset(HIVE, 'web.visits'), dataset(GLUE, 'web.visits'), `${GLUE} | web | visits`],
  [
    'a Hadoop catalog',
    file('wh/web/visits'),
    dataset('s3://lake/wh', 'web.visits'),
    'lake | wh/web | visits',
  ],
  ['a warehouse of ids', PATH, dataset('s3://lake/wh', 'web.visits'), 'lake | wh | web.visits'],
  ['an unknown catalog', file('wh/visits'), dataset('acme://cat', 'web.visits'), 'lake | wh | visits'],
  ['a mount', dataset('dbfs', '/mnt/visits'), file('wh/visits'), 'lake | wh | visits', 'LOCATION'],
])('the two names of a table in %s', (_, first, second, place, type) => {
  test.each([
    ['the first', first, second],
    ['the second', second, first],
  ])('are one entity when %s has the symlink, also in events that name one side', async (_, own, other) => {
    const events = [
      runEvent({ job: 'a', inputs: [first] }),
      runEvent({ job: 'both', at: 1, outputs: [linked(own, other, type)] }),
      runEvent({ job: 'b', at: 2, inputs: [second] }),
    ];
    const result = await preview(events);
    const name = place.split(' | ')[2];
    expect(placesIn(result)).toEqual([place]);
    expect(result.tables).toEqual([`both > ${name}`, `${name} > a`, `${name} > b`].sort());
    expect((await previewBatches(events.toReversed().map((event) => [event]))).catalog).toEqual(
      result.catalog,
    );
  });
});

test.each([
  ['is one table if the names agree', 'visits', ['spark > visits', 'visits > airflow', 'visits > bare']],
  ['holds two tables if they do not', 'clicks', ['clicks > airflow', 'clicks > bare', 'spark > visits']],
])('a path that two catalogs list %s', async (_, name, tables) => {
  const athena = dataset(ATHENA, `awsdatacatalog.web.${name}`);
  const events = [
    runEvent({ job: 'spark', outputs: [linked(PATH, dataset(GLUE, 'table/web/visits'))] }),
    runEvent({ job: 'airflow', at: 1, inputs: [linked(athena, PATH)] }),
    runEvent({ job: 'bare', at: 2, inputs: [PATH] }),
  ];
  const result = await preview(events);
  expect(result.tables).toEqual(tables);
  expect(result.datasets).toEqual([...new Set([name, 'visits'])]);
  expect((await previewBatches(events.toReversed().map((event) => [event]))).catalog).toEqual(result.catalog);
});

test('a table is not rewritten when two producers know different names of it', async () => {
  const glue = dataset(GLUE, 'table/web/visits');
  const bySpark = (at) => [runEvent({ job: 'spark', at, outputs: [linked(PATH, glue)] })];
  const byDbt = [runEvent({ job: 'dbt', at: 1, inputs: [linked(dataset(ATHENA, 'c.web.visits'), glue)] })];
  const before = await previewBatches([bySpark(0), byDbt]);
  const after = await previewBatches([bySpark(0), byDbt, bySpark(2)]);
  expect(after.entity('visits')).toEqual(before.entity('visits'));
});

test.each([
  ['a SQL table over a topic', dataset('kafka://b', 'clicks'), dataset(HIVE, 'web.clicks')],
  ['a SQL table over a stream', dataset('kinesis://eu', 'clicks'), dataset(HIVE, 'web.clicks')],
  ['a table in the memory of a Flink job', table('t'), dataset('flink://', 'default_database.t')],
  ['a view over a table', dataset('trino://t', 'c.s.view'), dataset('trino://t', 'c.s.t')],
  ['a whole bucket', dataset(HIVE, 'web.visits'), file('/')],
  ['a folder beside the path', file('wh/web.db/t'), dataset('s3://lake/wh', 't')],
  ['a partition of an unknown kind of table', dataset('acme://cat', 'web.eu'), file('wh/region=eu')],
])('a symlink does not merge %s', async (_, own, other) => {
  const { datasets } = await preview([
    runEvent({ outputs: [linked(own, other)] }),
    runEvent({ job: 'other', inputs: [other] }),
  ]);
  expect(datasets).toHaveLength(2);
});

test('two tables over one path stay two, in one event too', async () => {
  const [a, b] = ['web.a', 'web.b'].map((name) => linked(PATH, dataset(HIVE, name)));
  expect((await preview([runEvent({ inputs: [a], outputs: [b] })])).tables).toEqual(['a > load', 'load > b']);
});

test('tables with dates in their names stay apart, and one of them can be dropped', async () => {
  const [first, second] = ['t_20260301', 't_20260302'].map((name) =>
    linked(file(`wh/web/${name}`), dataset('s3://lake/wh', `web.${name}`)),
  );
  const batches = [
    [runEvent({ outputs: [first, second] })],
    [runEvent({ job: 'drop', at: 1, outputs: [dropped(first)] })],
  ];
  expect((await previewBatches(batches, CLEANING)).datasets).toEqual(['t_20260302']);
});

test("Spark's DROP finds its table though the path has the database twice", async () => {
  const created = ['t', 'kept'].map((name) =>
    linked(file(`wh/g.db/${name}`), dataset('s3://lake/wh', `g.${name}`)),
  );
  const gone = dropped(linked(file('wh/g.db/g.db/t'), dataset('s3://lake/wh/g.db', 'g.t')));
  const batches = [
    [runEvent({ outputs: created })],
    [runEvent({ job: 'drop', at: 1, outputs: [gone, gone] })],
  ];
  expect((await previewBatches(batches, CLEANING)).datasets).toEqual(['kept']);
});

describe("Iceberg's derived tables", () => {
  const at = (path, name, facets?) => file(path, { ...symlink(REST, name), ...facets });

  test('do not take the path from their table when they hold metadata', async () => {
    const snapshots = at('wh/web/visits', 'web.visits.snapshots', schema('snapshot_id'));
    const audit = table('audit', columnLineage({ id: [from(snapshots, 'snapshot_id')] }));
    const { tables, fieldsOf } = await preview([
      runEvent({ outputs: [at('wh/web/visits', 'web.visits', schema('id'))] }),
      runEvent({ job: 'audit_job', at: 1, inputs: [snapshots], outputs: [audit] }),
      runEvent({ job: 'bare', at: 2, inputs: [file('wh/web/visits')] }),
    ]);
    expect(tables).toEqual(['audit_job > audit', 'load > visits', 'visits > bare']);
    expect(fieldsOf('visits')).toEqual(['id']);
  });

  test('are their table when they are a branch or its changes', async () => {
    const [changes, branch] = ['web.a.changes', 'web.b.branch_audit'].map((name) =>
      at(`wh/${name[4]}`, name),
    );
    const { tables } = await preview([runEvent({ inputs: [changes], outputs: [branch] })]);
    expect(tables).toEqual(['a > load', 'load > b']);
  });

  test('are not confused with a real table of such a name', async () => {
    const inputs = [
      at('wh/eu/web/history', 'eu.web.history'),
      dataset(HIVE, 'web.files'),
      dataset(HIVE, 'hive_metastore.web.refs'),
      dataset('trino://t', 'c.web.snapshots'),
    ];
    expect((await preview([runEvent({ inputs })])).datasets).toEqual([
      'files',
      'history',
      'refs',
      'snapshots',
    ]);
  });
});

test.each([
  ['ice.web.visits', ['visits']],
  ['ice.web.views', ['views', 'visits']],
])('an engine that links hive.web.visits to %s has the tables %j', async (other, names) => {
  const inputs = [
    dataset('trino://t', 'hive.web.visits', symlink('trino://t', other)),
    dataset('trino://t', other),
  ];
  expect((await preview([runEvent({ inputs })])).datasets).toEqual(names);
});
