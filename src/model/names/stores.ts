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
  /** Object keys have no leading slash; paths of a file system have one. */
  hasBuckets?: boolean;
  /** `container@account` is an address, not a login. */
  hasContainers?: boolean;
  /** What follows the scheme is not a host, and keeps its case. */
  hasNoHost?: boolean;
}

const store =
  (family: Family, subtype: Store['subtype'], tableType: string) =>
  (scheme: string, technology?: string, traits: Partial<Store> = {}): Store => ({
    scheme,
    technology,
    family,
    subtype,
    tableType,
    ...traits,
  });
const database = store('database', 'DATABASE', 'TABLE');
const files = store('files', 'ARCHIVE', 'FILE');
const queue = store('other', 'QUEUE', 'TOPIC');
const other = store('other', 'APPLICATION', 'DATASET');

const ignoresCase = true;
const hasBuckets = true;

export const STORES: readonly Store[] = [
  database('postgres', 'PostgreSQL', { aliases: ['postgresql'], defaultPort: 5432 }),
  database('mysql', 'MySQL', { defaultPort: 3306 }),
  database('mariadb', 'MariaDB', { defaultPort: 3306 }),
  database('oceanbase', 'OceanBase', { defaultPort: 2881 }),
  database('mssql', 'SQL Server', { aliases: ['sqlserver'], defaultPort: 1433, ignoresCase }),
  database('fabric-warehouse', 'Microsoft Fabric', { impliedPort: 1433 }),
  database('oracle', 'Oracle', { defaultPort: 1521, ignoresCase }),
  database('db2', 'Db2', { defaultPort: 6789 }),
  database('crate', 'CrateDB', { defaultPort: 5432 }),
  database('teradata', 'Teradata', { defaultPort: 1025 }),
  database('cassandra', 'Cassandra', { defaultPort: 9042 }),
  database('redshift', 'Amazon Redshift', {
    defaultPort: 5439,
    endpointSuffix: '.redshift.amazonaws.com',
    ignoresCase,
  }),
  database('snowflake', 'Snowflake', {
    impliedPort: 443,
    endpointSuffix: '.snowflakecomputing.com',
    ignoresCase,
  }),
  database('bigquery', 'BigQuery'),
  database('spanner', 'Spanner', { hasNoHost: true }),
  database('awsathena', 'Amazon Athena', { impliedPort: 443, ignoresCase }),
  database('glue', 'AWS Glue', { ignoresCase }),
  database('hive', 'Hive', { defaultPort: 9083, ignoresCase }),
  database('spark', 'Spark SQL', { ignoresCase }),
  database('trino', 'Trino', { defaultPort: 443, ignoresCase }),
  database('presto', 'Presto', { ignoresCase }),
  database('databricks', 'Databricks', { impliedPort: 443, ignoresCase }),
  database('unitycatalog', 'Unity Catalog', { impliedPort: 443, ignoresCase }),
  database('azurecosmos', 'Azure Cosmos DB', { impliedPort: 443 }),
  database('azurekusto', 'Azure Data Explorer', { impliedPort: 443 }),
  database('clickhouse', 'ClickHouse', { defaultPort: 8123 }),
  database('dremio', 'Dremio'),
  database('duckdb', 'DuckDB', { hasNoHost: true }),
  database('sqlite', 'SQLite', { hasNoHost: true }),
  database('milvus', 'Milvus', { defaultPort: 19530 }),
  database('mongodb', 'MongoDB', { defaultPort: 27017 }),
  database('vertica', 'Vertica', { defaultPort: 5433 }),

  files('s3', 'Amazon S3', { aliases: ['s3a', 's3n'], hasBuckets }),
  files('gs', 'Google Cloud Storage', { aliases: ['gcs'], hasBuckets }),
  files('abfss', 'Azure Data Lake Storage', { aliases: ['abfs'], hasBuckets, hasContainers: true }),
  files('wasbs', 'Azure Blob Storage', { aliases: ['wasb'], hasBuckets, hasContainers: true }),
  files('hdfs', 'HDFS', { impliedPort: 8020 }),
  files('dbfs', 'DBFS'),
  files('file', 'File system'),
  files('ftp', 'FTP', { impliedPort: 21 }),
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
