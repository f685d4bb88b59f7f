/** How a store names things: dotted tables, paths, or names that are not taken apart. */
export type Family = 'database' | 'files' | 'other';

export interface Store {
  scheme: string;
  aliases?: string[];
  technology?: string;
  family: Family;
  subtype: 'DATABASE' | 'ARCHIVE' | 'QUEUE' | 'APPLICATION';
  tableType: string;
  /** Added to a host that has none. */
  defaultPort?: number;
  /** Dropped from a host that has it, for stores that are usually named without a port. */
  impliedPort?: number;
  /** Ends the host in JDBC URLs, and is not part of the canonical name. */
  endpointSuffix?: string;
  ignoresCase?: boolean;
  /** A metastore only lists tables, and an engine queries tables that others list. A plain database has no role. */
  role?: 'metastore' | 'engine';
  /** The number of parts in a table's full name. Set for the stores whose address can end in a database. */
  nameDepth?: number;
  /** The catalog that a name without one is in. It is cut from the names that have it. */
  defaultCatalog?: string;
  /** What follows the host may be one of several servers on that host, and not a database. */
  hasInstances?: boolean;
  /** A query cannot reach a table in another database of the server. */
  isolatesDatabases?: boolean;
  /** Object keys have no leading slash; paths of a file system have one. */
  hasBuckets?: boolean;
  /** `container@account` is an address, not a login. */
  hasContainers?: boolean;
  /** What follows the scheme is not a host, and keeps its case. */
  hasNoHost?: boolean;
}

const store =
  (family: Family, subtype: Store['subtype'], tableType: string, role?: Store['role']) =>
  (scheme: string, technology?: string, traits: Partial<Store> = {}): Store => ({
    scheme,
    technology,
    family,
    subtype,
    tableType,
    role,
    ...traits,
  });
const database = store('database', 'DATABASE', 'TABLE');
const engine = store('database', 'DATABASE', 'TABLE', 'engine');
const metastore = store('database', 'DATABASE', 'TABLE', 'metastore');
const files = store('files', 'ARCHIVE', 'FILE');
const queue = store('other', 'QUEUE', 'TOPIC');
const other = store('other', 'APPLICATION', 'DATASET');

const ignoresCase = true;
const hasBuckets = true;

export const STORES: readonly Store[] = [
  database('postgres', 'PostgreSQL', {
    aliases: ['postgresql'],
    defaultPort: 5432,
    nameDepth: 3,
    isolatesDatabases: true,
  }),
  database('mysql', 'MySQL', { defaultPort: 3306, nameDepth: 2 }),
  database('mariadb', 'MariaDB', { defaultPort: 3306, nameDepth: 2 }),
  database('oceanbase', 'OceanBase', { defaultPort: 2881, nameDepth: 2 }),
  database('mssql', 'SQL Server', {
    aliases: ['sqlserver'],
    defaultPort: 1433,
    nameDepth: 3,
    hasInstances: true,
    ignoresCase,
  }),
  database('fabric-warehouse', 'Microsoft Fabric', { impliedPort: 1433, nameDepth: 3 }),
  database('oracle', 'Oracle', { defaultPort: 1521, nameDepth: 3, ignoresCase }),
  database('db2', 'Db2', { defaultPort: 6789, nameDepth: 3, ignoresCase }),
  database('crate', 'CrateDB', { defaultPort: 5432, nameDepth: 3 }),
  database('teradata', 'Teradata', { defaultPort: 1025, nameDepth: 2, ignoresCase }),
  database('cassandra', 'Cassandra', { defaultPort: 9042, nameDepth: 2, ignoresCase }),
  database('redshift', 'Amazon Redshift', {
    defaultPort: 5439,
    endpointSuffix: '.redshift.amazonaws.com',
    nameDepth: 3,
    ignoresCase,
  }),
  database('snowflake', 'Snowflake', {
    impliedPort: 443,
    endpointSuffix: '.snowflakecomputing.com',
    nameDepth: 3,
    ignoresCase,
  }),
  database('bigquery', 'BigQuery'),
  database('spanner', 'Spanner', { hasNoHost: true, ignoresCase }),
  database('azurecosmos', 'Azure Cosmos DB', { impliedPort: 443 }),
  database('azurekusto', 'Azure Data Explorer', { impliedPort: 443 }),
  database('clickhouse', 'ClickHouse', { defaultPort: 8123, nameDepth: 2 }),
  database('duckdb', 'DuckDB', { hasNoHost: true, ignoresCase }),
  database('sqlite', 'SQLite', { hasNoHost: true, ignoresCase }),
  database('milvus', 'Milvus', { defaultPort: 19530, nameDepth: 2 }),
  database('mongodb', 'MongoDB', { defaultPort: 27017, nameDepth: 2 }),
  database('vertica', 'Vertica', { defaultPort: 5433, nameDepth: 3, ignoresCase }),
  database('hana', 'SAP HANA', { aliases: ['saphana'], ignoresCase }),
  // HANA's JDBC driver has this scheme, but so may any other SAP system.
  database('sap', 'SAP', { ignoresCase }),
  database('exasol', 'Exasol', { aliases: ['exa'], ignoresCase }),
  database('netezza', 'Netezza', { nameDepth: 3, ignoresCase }),
  database('informix', 'Informix', { aliases: ['informix-sqli'], ignoresCase }),
  database('firebird', 'Firebird', { aliases: ['firebirdsql'], ignoresCase }),

  engine('awsathena', 'Amazon Athena', { impliedPort: 443, ignoresCase }),
  engine('spark', 'Spark SQL', { nameDepth: 2, defaultCatalog: 'spark_catalog', ignoresCase }),
  engine('trino', 'Trino', { defaultPort: 443, nameDepth: 3, ignoresCase }),
  engine('presto', 'Presto', { nameDepth: 3, ignoresCase }),
  engine('databricks', 'Databricks', { impliedPort: 443, ignoresCase }),
  engine('impala', 'Apache Impala', { nameDepth: 2, ignoresCase }),
  engine('hive2', 'HiveServer2', { nameDepth: 2, ignoresCase }),
  engine('dremio', 'Dremio', { ignoresCase }),
  engine('starrocks', 'StarRocks', { impliedPort: 9030, nameDepth: 2, defaultCatalog: 'default_catalog' }),

  metastore('glue', 'AWS Glue', { nameDepth: 2, ignoresCase }),
  metastore('hive', 'Hive', {
    aliases: ['thrift'],
    defaultPort: 9083,
    nameDepth: 2,
    defaultCatalog: 'spark_catalog',
    ignoresCase,
  }),
  metastore('unitycatalog', 'Unity Catalog', { impliedPort: 443, ignoresCase }),
  metastore('unity-catalog', 'Unity Catalog', { ignoresCase }),
  metastore('gcp_lakehouse', 'BigLake', { ignoresCase }),
  metastore('iceberg', 'Apache Iceberg'),
  metastore('nessie', 'Nessie'),

  files('s3', 'Amazon S3', { aliases: ['s3a', 's3n'], hasBuckets }),
  files('gs', 'Google Cloud Storage', { aliases: ['gcs'], hasBuckets }),
  files('abfss', 'Azure Data Lake Storage', { aliases: ['abfs'], hasBuckets, hasContainers: true }),
  files('wasbs', 'Azure Blob Storage', { aliases: ['wasb'], hasBuckets, hasContainers: true }),
  files('adl', 'Azure Data Lake Storage Gen1', { impliedPort: 443 }),
  files('oss', 'Alibaba Cloud OSS', { hasBuckets }),
  files('cos', 'IBM Cloud Object Storage', { hasBuckets }),
  files('cosn', 'Tencent Cloud COS', { hasBuckets }),
  files('obs', 'Huawei Cloud OBS', { hasBuckets }),
  files('oci', 'OCI Object Storage', { hasBuckets, hasContainers: true }),
  files('r2', 'Cloudflare R2', { hasBuckets }),
  files('swift', 'OpenStack Swift', { hasBuckets }),
  files('lakefs', 'lakeFS', { hasBuckets }),
  files('hdfs', 'HDFS', { impliedPort: 8020 }),
  files('webhdfs', 'HDFS', { aliases: ['swebhdfs'] }),
  files('viewfs', 'HDFS'),
  files('ofs', 'Apache Ozone'),
  files('o3fs', 'Apache Ozone', { hasBuckets }),
  files('alluxio', 'Alluxio'),
  files('jfs', 'JuiceFS'),
  files('maprfs', 'MapR'),
  files('dbfs', 'DBFS'),
  files('file', 'File system'),
  files('ftp', 'FTP', { impliedPort: 21 }),
  files('ftps', 'FTP'),
  files('smb', 'SMB', { impliedPort: 445 }),
  files('sftp', 'SFTP', { impliedPort: 22 }),
  files('box', 'Box'),
  files('filenet', 'FileNet'),
  files('mssharepoint', 'SharePoint', { aliases: ['sharepoint'] }),

  queue('kafka', 'Apache Kafka', { defaultPort: 9092 }),
  queue('pubsub', 'Google Pub/Sub'),
  other('inmemory'),
  other('http', undefined, { impliedPort: 80 }),
  other('https', undefined, { impliedPort: 443 }),
];

const BY_SCHEME = new Map(
  STORES.flatMap((known) => [known.scheme, ...(known.aliases ?? [])].map((scheme) => [scheme, known])),
);

export function knownStore(scheme: string): Store | undefined {
  return BY_SCHEME.get(scheme.toLowerCase());
}

export function storeOf(scheme: string): Store {
  return knownStore(scheme) ?? other(scheme.toLowerCase());
}

const DOTTED_NAME = /^[\p{L}\d_$-]+(?:\.[\p{L}\d_$-]+)+$/u;
const FILE_OR_VERSION = /\.(?:csv|tsv|jsonl?|ndjson|xml|html?|parquet|avro|orc|txt|gz|zip|xlsx?|pdf|v\d+)$/i;

/** Whether a name has the form `database.table`, and is no file name such as `rates.json`. */
export function looksLikeTable(name: string): boolean {
  return DOTTED_NAME.test(name) && !FILE_OR_VERSION.test(name);
}

/**
 * The store that holds the dataset of this name. An Iceberg REST catalog or Nessie has a plain web address, so only the
 * name tells its tables from the resources of any other web service.
 */
export function storeHolding(name: string, ofNamespace: Store): Store {
  const { scheme, impliedPort } = ofNamespace;
  const isInRestCatalog = (scheme === 'http' || scheme === 'https') && looksLikeTable(name);
  return isInRestCatalog ? metastore(scheme, undefined, { impliedPort }) : ofNamespace;
}
