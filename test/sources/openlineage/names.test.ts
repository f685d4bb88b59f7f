import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { matchesGlob } from '../../../src/model/glob.js';
import { datasetName } from '../../../src/model/names/dataset-name.js';
import { locate } from '../../../src/model/names/locate.js';
import { matchesNamespace, parseNamespace } from '../../../src/model/names/namespace.js';

const placeOf = (namespace, name) => {
  const { ref, spelling } = datasetName(namespace, name);
  const { systemName, schema, name: shown } = locate(ref, spelling);
  return `${systemName} | ${schema} | ${shown}`;
};

test.each([
  ['postgresql://DB.internal/', 'shop.public.orders', 'postgres://db.internal:5432 | shop.public | orders'],
  [
    'jdbc:postgresql://db:None',
    '"shop"."my.schema"."Orders"',
    'postgres://db:5432 | shop.my.schema | Orders',
  ],
  ['postgresql+psycopg2://b,a:6000', 'shop.public.t', 'postgres://a:6000,b:5432 | shop.public | t'],
  ['postgres:/db:5433', '.public.foo', 'postgres://db:5433 | public | foo'],
  ['postgres://[::1]', 'orders', 'postgres://[::1]:5432 | default | orders'],
  ['mysql://db', 'Shop.Orders', 'mysql://db:3306 | Shop | Orders'],
  ['oceanbase://db', 'shop.orders', 'oceanbase://db:2881 | shop | orders'],
  [
    'sqlserver://db;databaseName=shop',
    '[shop].[dbo].[Order Lines]',
    'mssql://db:1433 | shop.dbo | Order Lines',
  ],
  [
    'fabric-warehouse://x.fabric.example:1433',
    'dw.dbo.t',
    'fabric-warehouse://x.fabric.example | dw.dbo | t',
  ],
  ['oracle://db', 'ORCL.HR.STAFF', 'oracle://db:1521 | ORCL.HR | STAFF'],
  ['db2://db', 'a.b.c', 'db2://db:6789 | a.b | c'],
  ['crate://db', 'a.b.c', 'crate://db:5432 | a.b | c'],
  ['teradata://db', 'a.b', 'teradata://db:1025 | a | b'],
  ['cassandra://db', 'a.b', 'cassandra://db:9042 | a | b'],
  [
    'redshift://dwh.c1a2b3.eu-west-1.redshift.amazonaws.com',
    'dev.public.t',
    'redshift://dwh.eu-west-1:5439 | dev.public | t',
  ],
  [
    'redshift://dwh.eu-west-1.redshift.amazonaws.com:5439',
    'dev.public.t',
    'redshift://dwh.eu-west-1:5439 | dev.public | t',
  ],
  ['snowflake://ACME-PROD.snowflakecomputing.com', 'DW.public.T', 'snowflake://acme-prod | DW.public | T'],
  ['bigquery', 'shop-prod.web.visits', 'shop-prod | web | visits'],
  ['bigquery://', '`shop-prod:web.visits$20260301`', 'shop-prod | web | visits'],
  ['bigquery', 'example.com:shop.web.visits', 'example.com:shop | web | visits'],
  ['spanner://shop:main', 'db.public.t', 'spanner://shop:main | db.public | t'],
  [
    'awsathena://athena.eu-west-1.amazonaws.com',
    'c.db.t',
    'awsathena://athena.eu-west-1.amazonaws.com | c.db | t',
  ],
  ['arn:aws:glue:eu-west-1:123/', 'table/db/t', 'arn:aws:glue:eu-west-1:123 | db | t'],
  ['aws:glue:eu-west-1:123', 'db.t', 'arn:aws:glue:eu-west-1:123 | db | t'],
  ['hive://meta', 'db.t', 'hive://meta:9083 | db | t'],
  ['trino://host', 'c.s.t', 'trino://host:443 | c.s | t'],
  ['unitycatalog://host:443', 'c.s.t', 'unitycatalog://host | c.s | t'],
  ['azurecosmos://Host/dbs/Shop', 'colls/orders', 'azurecosmos://host/dbs/Shop | default | orders'],
  ['azurekusto://c.kusto.windows.net', 'logs/events', 'azurekusto://c.kusto.windows.net | logs | events'],
  ['duckdb:///data/Shop.duckdb', 'shop.main.t', 'duckdb:///data/Shop.duckdb | shop.main | t'],
  ['milvus://host', 'db.vectors', 'milvus://host:19530 | db | vectors'],
  ['s3n://Lake/', '/raw//orders/', 'lake | raw | orders'],
  ['s3://lake/raw', 'orders', 'lake | raw | orders'],
  ['s3://lake', '/', 'lake | / | /'],
  ['gs://lake', 'orders.csv', 'gs://lake | / | orders.csv'],
  ['gs.lake', 'gs://lake/in/orders.csv', 'gs://lake | in | orders.csv'],
  ['abfs://raw@acct.dfs.core.windows.net', '/a/b', 'abfss://raw@acct.dfs.core.windows.net | a | b'],
  ['wasb://raw@acct.blob.core.windows.net', 'a/b', 'wasbs://raw@acct.blob.core.windows.net | a | b'],
  ['hdfs://nn:8020', 'user/hive/t', 'hdfs://nn | /user/hive | t'],
  ['dbfs:/mnt', 'raw/t', 'dbfs | /mnt/raw | t'],
  ['file:///', '/tmp/a.json', 'file | /tmp | a.json'],
  ['file://Worker-1', '/tmp/a.json', 'file://worker-1 | /tmp | a.json'],
  ['box://acme', 'finance/q1.xlsx', 'box://acme | /finance | q1.xlsx'],
  ['kafka://Broker', 'shop.orders.v1', 'kafka://broker:9092 | default | shop.orders.v1'],
  ['pubsub', 'topic:shop:orders', 'pubsub | default | topic:shop:orders'],
  ['inmemory://', 'frame', 'inmemory | default | frame'],
  ['My Notebook/', 'a.b/c', 'My Notebook | default | a.b/c'],
])('%s %s is %s', (namespace, name, place) => {
  expect(placeOf(namespace, name)).toBe(place);
});

test.each([
  ['raw/orders/dt=2026-03-01/region=eu/', 'raw/orders'],
  ['raw/orders/dt=2026-03-01/part-00000-ab12.snappy.parquet', 'raw/orders'],
  ['raw/orders/2026/03/01/09', 'raw/orders'],
  ['raw/orders/year=2026/month=3/day=1', 'raw/orders'],
  ['raw/orders/20260301', 'raw/orders'],
  ['raw/orders/2026-03-01T09:00:00Z', 'raw/orders'],
  ['raw/orders/host=a.example.com', 'raw/orders'],
  ['raw/orders/*.parquet', 'raw/orders'],
  ['exports/2026-03-01/orders.csv', 'exports/orders.csv'],
  ['env=prod/orders', 'env=prod/orders'],
  ['accounts/795586375822/2026', 'accounts/795586375822/2026'],
  ['raw/part-time-staff', 'raw/part-time-staff'],
])('the path %s is the dataset %s', (path, name) => {
  expect(datasetName('s3://lake', path).ref.name).toBe(name);
});

test('case is ignored only where the store ignores it', () => {
  const isOne = (namespace) =>
    datasetName(namespace, 'A.B.T').ref.name === datasetName(namespace, 'a.b.t').ref.name;
  const ignoring = ['snowflake', 'redshift', 'mssql', 'oracle', 'hive', 'trino', 'databricks'].map(
    (scheme) => `${scheme}://h`,
  );
  expect([...ignoring, 'arn:aws:glue:r:1'].filter((namespace) => !isOne(namespace))).toEqual([]);
  expect(['postgres://h', 'mysql://h', 'bigquery', 's3://b', 'kafka://h'].filter(isOne)).toEqual([]);
});

describe('credentials', () => {
  test.each([
    'postgres://app:hunter2@db',
    'postgres://app:hun@ter2@db:5432',
    'postgres://app:hun/ter2@db',
    'postgres://app:123/ter2@db',
    'postgres://app:hun?ter2@db',
    'postgres://app:aHVudGVyMg==@db',
    'postgres://app:hun/ter=2@db:5432',
    'postgres://app:hun;a=ter2@db?sslmode=require',
    'postgres://app:12;ter2@db',
    'postgres://app/hunter2@db',
    'postgres://db?user=app@example.com&password=hun@ter2',
    'postgres://db:5432;password=hunter2',
    'postgres://db/USER=app,PASSWORD=hunter2',
    'postgres://db:5432:password=hunter2;user=app',
  ])('are cut from %s', (namespace) => {
    expect(parseNamespace(namespace).canonical).toBe('postgres://db:5432');
  });

  test('are cut from buckets, containers, signed paths and unknown stores', () => {
    expect(placeOf('s3a://AKIA:se/cret@lake', 'a/b?X-Amz-Signature=secret')).toBe('lake | a | b');
    expect(placeOf('abfss://raw:secret@acct.dfs.core.windows.net?sig=secret', 'a/b')).toBe(
      'abfss://raw@acct.dfs.core.windows.net | a | b',
    );
    expect(placeOf('app:secret@db:5432', 't')).toBe('db:5432 | default | t');
    expect(placeOf('Server=db;Password=secret;', 't')).toBe('Server=db;Password=***; | default | t');
    expect(placeOf('jdbc:oracle:thin:app/secret@//db:1521', 'HR.T')).toBe('oracle://db:1521 | HR | T');
  });
});

test.each([
  ['mysql://address=(host=h1)(port=3307)(password=hunter2)/shop', 'mysql://h1:3307'],
  ['jdbc:oracle:thin:app/hunter2@(DESCRIPTION=(ADDRESS=(PROTOCOL=TCP)(HOST=H2)))', 'oracle://h2:1521'],
  ['urn:team:sales@acme', 'urn:team:sales@acme'],
])('%s keeps what tells it from others', (sent, canonical) => {
  expect(parseNamespace(sent).canonical).toBe(canonical);
});

test('a folder that is named like a secret does not take the rest of the path with it', () => {
  expect(placeOf('s3://lake', 'prices/token=BTC/daily.csv')).toBe('lake | prices | daily.csv');
});

test('a canonical name is its own canonical name', () => {
  const text = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 8 });
  const scheme = fc.constantFrom(
    'postgresql://',
    's3a://',
    'abfs://c@',
    'file:',
    'snowflake://',
    'kafka://',
    'x://',
  );
  const host = fc.constantFrom('Host', 'a,B:1', 'u:p@h', 'h:5432/', 'h?x=1');
  fc.assert(
    fc.property(scheme, host, text('a', 'B', '.', '/', 'k=v', '2026-03-01'), (start, rest, name) => {
      const named = datasetName(start + rest, name);
      fc.pre(named !== undefined);
      expect(datasetName(named.ref.namespace, named.ref.name).ref).toEqual(named.ref);
    }),
    { seed: 1, numRuns: 2000 },
  );
});

test('a glob agrees with the regular expression that it stands for', () => {
  const text = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 7 });
  fc.assert(
    fc.property(text('a', '/', '.', '*'), text('a', '/', '.'), (glob, candidate) => {
      const pattern = new RegExp(`^${glob.replaceAll('.', '\\.').replaceAll('*', '.*')}$`);
      expect(matchesGlob(glob, candidate)).toBe(pattern.test(candidate));
    }),
    { seed: 1, numRuns: 3000 },
  );
});

test.each([
  ['s3a://*', 's3://lake', true],
  ['postgresql://DB.internal*', 'postgres://db.internal:5432', true],
  ['postgres://*.internal', 'postgres://db.internal:5432', true],
  ['postgres://app:secret@db.internal?x=1', 'postgres://db.internal:5432', true],
  ['redshift://dwh.*.redshift.amazonaws.com:5439', 'redshift://dwh.eu-west-1:5439', true],
  ['redshift://*.amazonaws.com:*', 'redshift://dwh.eu-west-1:5439', true],
  ['snowflake://*.snowflakecomputing.com', 'snowflake://acme', true],
  ['aws:glue:*', 'arn:aws:glue:eu-west-1:123', true],
  ['file:*', 'file', true],
  ['postgres://db.internal', 'postgres://db.internal:6000', false],
  ['s3://lake', 's3://lake-2', false],
  ['s3://*', 'gs://lake', false],
])('the glob %s against the namespace %s is %s', (glob, namespace, matches) => {
  expect(matchesNamespace(glob, namespace)).toBe(matches);
});

test('a long list of odd hosts is read', () => {
  expect(parseNamespace(`kafka://${'[a],'.repeat(500)}a:b:c`).canonical).toBe('kafka://[a]:9092,a:b:c:9092');
});
