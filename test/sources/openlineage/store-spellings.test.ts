import { expect, test } from 'vitest';
import { datasetName } from '../../../src/model/names/dataset-name.js';
import { locate } from '../../../src/model/names/locate.js';
import { matchesNamespaceOf } from '../../../src/model/names/matching.js';
import { matchesNamespace, parseNamespace } from '../../../src/model/names/namespace.js';
import { preview } from '../../support/catalog.js';
import { dataset, runEvent } from '../../support/events.js';

test.each([
  ['XY12345.eu-central-1', 'xy12345.eu-central-1.aws'],
  ['xy12345.eu-central-1.aws.snowflakecomputing.com:443', 'xy12345.eu-central-1.aws'],
  ['xy12345.eu-central-1.privatelink', 'xy12345.eu-central-1.aws'],
  ['xy12345.east-us-2', 'xy12345.east-us-2.azure'],
  ['xy12345.west-europe.azure', 'xy12345.west-europe.azure'],
  ['xy12345.us-central1', 'xy12345.us-central1.gcp'],
  ['xy12345.us-west-1.aws', 'xy12345'],
  ['xy12345.snowflakecomputing.com', 'xy12345'],
  ['acme-prod.privatelink.snowflakecomputing.com', 'acme-prod'],
  ['acme-eu_prod', 'acme-eu-prod'],
  ['xy12345.northeurope', 'xy12345.northeurope.azure'],
  ['proxy.internal', 'proxy.internal'],
])('the Snowflake host %s is the account %s', (host, account) => {
  expect(parseNamespace(`snowflake://${host}`).canonical).toBe(`snowflake://${account}`);
});

test.each([
  ['snowflake://*.eu-central-1', 'snowflake://xy12345.eu-central-1.aws', true],
  ['snowflake://*.eu-central-1.snowflakecomputing.com', 'snowflake://xy12345.eu-central-1.aws', true],
  ['snowflake://acme-eu_*', 'snowflake://acme-eu-prod', true],
  ['snowflake://xy12345.*', 'snowflake://xy12345', true],
  ['snowflake://xy12345.eu-west-1', 'snowflake://xy12345.eu-central-1.aws', false],
])('the glob %s against the account %s is %s', (glob, namespace, matches) => {
  expect(matchesNamespace(glob, namespace)).toBe(matches);
});

test.each([
  ['jdbc:postgresql://db/shop?ssl=true', 'public.t', 'postgres://db:5432 shop.public.t'],
  ['postgres://db/shop', 'shop.public.t', 'postgres://db:5432 shop.public.t'],
  ['mysql://db/shop', 't', 'mysql://db:3306 shop.t'],
  ['mysql://db/shop', 'crm.t', 'mysql://db:3306 crm.t'],
  ['oracle://db/ORCL', 'HR.T', 'oracle://db:1521 orcl.hr.t'],
  ['teradata://db/DATABASE=Shop,TMODE=ANSI', 'T', 'teradata://db:1025 shop.t'],
  ['snowflake://a-b/DW/RAW', 'T', 'snowflake://a-b dw.raw.t'],
  ['snowflake://a-b/?db=DW&warehouse=W', 'RAW.T', 'snowflake://a-b dw.raw.t'],
  ['trino://t/ice/web', 'mart.t', 'trino://t:443 ice.mart.t'],
  ['starrocks://s:9030/lake.web', 't', 'starrocks://s lake.web.t'],
  ['starrocks://s', 'default_catalog.web.T', 'starrocks://s web.T'],
  ['hive://m', 'spark_catalog.web.t', 'hive://m:9083 web.t'],
  ['thrift://m:9083', 'Web.T', 'hive://m:9083 web.t'],
  ['jdbc:impala://h:21050/web', 'T', 'impala://h:21050 web.t'],
  ['jdbc:exa:h:8563', 'WEB.T', 'exasol://h:8563 web.t'],
  ['mssql://db/shop', 'dbo.t', 'mssql://db:1433 shop.dbo.t'],
  ['sqlserver://db;databaseName=shop', 'dbo.t', 'mssql://db:1433 shop.dbo.t'],
  ['sqlserver://db/second', 'shop.dbo.t', 'mssql://db:1433/second shop.dbo.t'],
  ['postgres://app:hun;db=ter2;x@db', 'public.t', 'postgres://db:5432 public.t'],
  ['duckdb:///data/shop.duckdb', 'main.T', 'duckdb:///data/shop.duckdb main.t'],
])('%s %s is the table %s, also when it is read again', (namespace, name, expected) => {
  const { ref } = datasetName(namespace, name);
  expect(`${ref.namespace} ${ref.name}`).toBe(expected);
  expect(datasetName(ref.namespace, ref.name).ref).toEqual(ref);
});

test.each([
  ['postgres://db/shop', dataset('postgres://db', 'shop.public.t'), true],
  ['postgresql://*/shop', dataset('postgres://db/shop', 'public.t'), true],
  ['snowflake://a-b/DW/RAW', dataset('snowflake://a-b', 'DW.RAW.T'), true],
  ['postgres://db/shop', dataset('postgres://db/crm', 'public.t'), false],
])('the glob %s against %j is %s', (glob, { namespace, name }, matches) => {
  expect(matchesNamespaceOf(glob, datasetName(namespace, name).ref)).toBe(matches);
});

test.each(['public.tmp_*', 'postgres://db/shop/public.tmp_*', 'shop.public.tmp_*'])(
  '%s ignores a table that was sent with its database in the namespace',
  async (glob) => {
    const inputs = ['public.tmp_1', 'public.kept'].map((name) => dataset('postgres://db/shop', name));
    expect((await preview([runEvent({ inputs })], { ignoredDatasets: [glob] })).datasets).toEqual(['kept']);
  },
);

test.each([
  [true, ['teradata', 'db2', 'vertica', 'duckdb', 'sqlite', 'cassandra', 'dremio', 'unity-catalog']],
  [true, ['hana', 'sap', 'exasol', 'netezza', 'informix', 'firebird', 'impala', 'hive2']],
  [false, ['clickhouse', 'mongodb', 'starrocks', 'mariadb', 'fabric-warehouse', 'https']],
])('that case is ignored is %s for %j', (ignoresCase, schemes) => {
  const nameIn = (scheme, name) => datasetName(`${scheme}://h`, name).ref.name;
  expect(schemes.filter((one) => (nameIn(one, 'A.T') === nameIn(one, 'a.t')) !== ignoresCase)).toEqual([]);
});

test.each(['oss', 'cosn', 'obs', 'adl', 'viewfs', 'webhdfs', 'ofs', 'alluxio'])(
  '%s holds files',
  (scheme) => {
    const { ref } = datasetName(`${scheme}://h`, '/raw/orders/dt=2026-03-01');
    expect(locate(ref)).toMatchObject({ schema: expect.stringMatching(/^\/?raw$/), name: 'orders' });
  },
);

test.each([
  ['web.visits', 'web'],
  ['rates.json', 'default'],
  ['orders.v2', 'default'],
  ['v1/orders.list', 'default'],
])('at a web address, %s is in the schema %s', (name, schema) => {
  expect(locate(datasetName('https://host', name).ref).schema).toBe(schema);
});
