/** Fetches Spark and Airflow the first time that a test needs them. */
import { join } from 'node:path';
import { jarsOf } from '../../scripts/services/install/maven.mjs';
import { pythonWith } from '../../scripts/services/install/python.mjs';

const SPARK_PLUGINS = [
  'io.openlineage:openlineage-spark_2.12:1.53.0',
  'org.apache.iceberg:iceberg-spark-runtime-3.5_2.12:1.10.2',
  'org.apache.kafka:kafka-clients:4.1.2',
  'org.postgresql:postgresql:42.7.15',
];

/** The requirements file pins every package, so pip has nothing to resolve. PySpark has no wheel. */
const PIP_FLAGS = ['--no-deps', '--no-compile', '--no-binary=pyspark'];

export const installPython = () =>
  pythonWith('live-python', join(import.meta.dirname, 'requirements.txt'), ...PIP_FLAGS);

export const installSparkPlugins = () => jarsOf('live-spark', SPARK_PLUGINS);
