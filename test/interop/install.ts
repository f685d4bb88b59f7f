import { join } from 'node:path';
import { jarsOf } from '../../scripts/services/install/maven.mjs';
import { pythonWith } from '../../scripts/services/install/python.mjs';

const ARTIFACTS = [
  'io.openlineage:openlineage-java:1.55.0',
  'org.apache.kafka:kafka-clients:4.1.2',
  'org.slf4j:slf4j-simple:1.7.36',
];

/** Vitest's global setup: it runs once, before any test file. */
export async function setup({ provide }) {
  const [pythonBin, jars] = await Promise.all([
    pythonWith('interop-python', join(import.meta.dirname, 'requirements.txt')),
    jarsOf('interop-java', ARTIFACTS),
  ]);
  provide('pythonBin', pythonBin);
  provide('classPath', join(jars, '*'));
}
