import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { run } from '../../scripts/services/commands.mjs';
import { downloadOnce } from '../../scripts/services/install/download.mjs';
import { copyWithDependencies } from '../../scripts/services/install/maven.mjs';

const REQUIREMENTS = join(import.meta.dirname, 'requirements.txt');
const ARTIFACTS = [
  'io.openlineage:openlineage-java:1.55.0',
  'org.apache.kafka:kafka-clients:4.1.2',
  'org.slf4j:slf4j-simple:1.7.36',
];

const digest = (...parts) => createHash('sha256').update(parts.join('\n')).digest('hex').slice(0, 8);

async function createEnvironment(folder) {
  await run('python3', ['-m', 'venv', folder]);
  await run(join(folder, 'bin/pip'), ['install', '--only-binary=:all:', '--requirement', REQUIREMENTS]);
}

/** Vitest's global setup: it runs once, before any test file. A changed pin gets a new folder. */
export async function setup({ provide }) {
  // A virtual environment holds its own path, so a checkout that has moved needs a new one.
  const environment = `interop-python-${digest(REQUIREMENTS, readFileSync(REQUIREMENTS))}`;
  const [python, jars] = await Promise.all([
    downloadOnce(environment, console.error, createEnvironment),
    downloadOnce(`interop-java-${digest(...ARTIFACTS)}`, console.error, (folder) =>
      copyWithDependencies(ARTIFACTS, folder),
    ),
  ]);
  provide('pythonBin', join(python, 'bin'));
  provide('classPath', join(jars, '*'));
}
