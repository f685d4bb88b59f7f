/** Runs the shop on real Spark and Airflow. Each sends its events through its own Kafka transport. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, readdirSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { javaKafka, pythonKafka } from '../interop/producers.js';
import { installPython, installSparkPlugins } from './install.js';

const LOOPBACK = '127.0.0.1';

/** Copies the shop's code and files to the folder in which the programs run and keep their state. */
export const copyShop = (folder) => cpSync(join(import.meta.dirname, 'shop'), folder, { recursive: true });

/** A program inherits none of the developer's settings, which could send its events or credentials elsewhere. */
async function runProgram(program, args, folder, env) {
  const { PATH, JAVA_HOME } = process.env;
  const bin = await installPython();
  const child = spawn(join(bin, program), args, {
    cwd: folder,
    env: { PATH: bin + delimiter + PATH, JAVA_HOME, HOME: folder, LANG: 'C.UTF-8', ...env },
  });
  onTestFinished(() => {
    child.kill('SIGKILL');
  });
  let output = '';
  for (const stream of [child.stdout, child.stderr])
    stream.setEncoding('utf8').on('data', (text) => (output += text));
  const [status] = await once(child, 'close');
  return { status, output };
}

/** `{ a: { b: 1 } }` becomes the line `a.b=1`. */
const propertyLines = (settings, prefix) =>
  Object.entries(settings).flatMap(([key, value]) =>
    typeof value === 'object' ? propertyLines(value, `${prefix}.${key}`) : `${prefix}.${key}=${value}`,
  );

export async function runSpark({ folder, topic, database }, version) {
  const plugins = await installSparkPlugins();
  const jars = readdirSync(plugins).filter((file) => file.endsWith('.jar'));
  const settings = {
    master: 'local[1]',
    jars: jars.map((jar) => join(plugins, jar)).join(),
    'ui.enabled': false,
    driver: {
      host: LOOPBACK,
      bindAddress: LOOPBACK,
      extraJavaOptions: '-XX:TieredStopAtLevel=1 -XX:+UseSerialGC',
    },
    sql: {
      'ansi.enabled': true,
      'shuffle.partitions': 1,
      'warehouse.dir': join(folder, 'warehouse'),
      extensions: 'org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions',
      'catalog.lake': 'org.apache.iceberg.spark.SparkCatalog',
      'catalog.lake.type': 'hadoop',
      'catalog.lake.warehouse': join(folder, 'iceberg'),
    },
    extraListeners: 'io.openlineage.spark.agent.OpenLineageSparkListener',
    openlineage: { namespace: 'spark', transport: javaKafka(topic, 'zstd') },
  };
  writeFileSync(join(folder, 'spark.conf'), propertyLines(settings, 'spark').join('\n'));
  return runProgram('spark-submit', ['--properties-file', 'spark.conf', 'lake.py'], folder, {
    SHOP_VERSION: version,
    SHOP_JDBC_URL: `jdbc:postgresql://${database.host}:${database.port}/${database.name}?user=${database.user}`,
    SPARK_LOCAL_IP: LOOPBACK,
    SPARK_LOCAL_HOSTNAME: 'localhost',
    // With no region, the listener may ask for one at the metadata address of EC2.
    AWS_REGION: 'us-east-1',
    AWS_EC2_METADATA_DISABLED: 'true',
  });
}

/** Airflow 3 has no telemetry, and these commands open no port. */
const airflow = ({ folder, topic, database }, version, ...args) =>
  runProgram('airflow', args, folder, {
    SHOP_VERSION: version,
    AIRFLOW_HOME: folder,
    AIRFLOW_CONN_SHOP: `postgres://${database.user}@${database.host}:${database.port}/${database.name}`,
    AIRFLOW__CORE__LOAD_EXAMPLES: 'false',
    // The default looks the machine's name up in DNS.
    AIRFLOW__CORE__HOSTNAME_CALLABLE: 'socket.gethostname',
    AIRFLOW__OPENLINEAGE__NAMESPACE: 'airflow',
    AIRFLOW__OPENLINEAGE__TRANSPORT: JSON.stringify(pythonKafka(topic, 'zstd')),
    // After ten seconds by default, the provider gives an event up. A busy machine can take longer.
    AIRFLOW__OPENLINEAGE__EXECUTION_TIMEOUT: '120',
  });

/** Runs the DAG once, with no scheduler. */
export async function runAirflow(shop, version) {
  if (!existsSync(join(shop.folder, 'airflow.db'))) {
    const { status, output } = await airflow(shop, version, 'db', 'migrate');
    expect(status, output).toBe(0);
  }
  return airflow(shop, version, 'dags', 'test', 'sales');
}
