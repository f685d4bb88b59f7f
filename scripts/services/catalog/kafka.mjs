import { randomBytes } from 'node:crypto';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { LOOPBACK, freePort } from '../addresses.mjs';
import { run } from '../commands.mjs';
import { downloadOnce } from '../install/download.mjs';
import { findJava, jvmOptions } from '../install/java.mjs';
import { copyWithDependencies } from '../install/maven.mjs';
import { folderOf } from '../instances.mjs';
import { probeKafka } from '../probes.mjs';

const VERSION = '4.1.2';
const ARTIFACTS = [`org.apache.kafka:kafka_2.13:${VERSION}`, 'org.slf4j:slf4j-simple:1.7.36'];

export const kafka = {
  name: 'kafka',
  title: 'Kafka',
  variable: 'TRIBUTARY_KAFKA_BROKERS',
  composePortVariable: 'TRIBUTARY_KAFKA_PORT',
  preferredPort: 19092,
  addressAt: (port) => `${LOOPBACK}:${port}`,
  probe: probeKafka,
  listeningMessage: /Kafka Server started/,

  prepareLocal: (instance, log) => prepareBroker(instance, log),
};

export const newClusterId = () => randomBytes(16).toString('base64url');

/** `listeners` come on top of the plain one, `settings` override the shared ones, and `formatArgs` seed the storage. */
export async function prepareBroker(instance, log, options = {}) {
  const { listeners = [], settings = [], formatArgs = [], clusterId = newClusterId() } = options;
  const { heap = '768m' } = options;
  const java = await findJava();
  const jars = await downloadOnce(`kafka-${VERSION}`, log, (to) => copyWithDependencies(ARTIFACTS, to));
  const cwd = folderOf(instance);
  const config = 'server.properties';
  await writeFile(
    join(cwd, config),
    [...(await serverProperties(instance.port, listeners)), ...settings].join('\n'),
  );

  const jvm = [...jvmOptions(instance, heap), '-cp', join(jars, '*')];
  const format = ['format', `--cluster-id=${clusterId}`, '--config', config];
  await run(java, [...jvm, 'kafka.tools.StorageTool', ...format, ...formatArgs], { cwd });
  return { command: java, args: [...jvm, 'kafka.Kafka', config] };
}

async function serverProperties(port, moreListeners) {
  const listeners = [`PLAINTEXT://${LOOPBACK}:${port}`, ...moreListeners].join();
  const controller = `${LOOPBACK}:${await freePort()}`;
  return [
    ...(await sharedSettings()),
    `listeners=${listeners},CONTROLLER://${controller}`,
    `advertised.listeners=${listeners}`,
    `controller.quorum.voters=1@${controller}`,
    'log.dirs=data',
  ];
}

async function sharedSettings() {
  const text = await readFile(new URL('kafka.env', import.meta.url), 'utf8');
  return [...text.matchAll(/^KAFKA_(\w+)=(.*)$/gm)].map(
    ([, key, value]) => `${key.toLowerCase().replaceAll('_', '.')}=${value}`,
  );
}
