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

  async prepareLocal(instance, log) {
    const java = await findJava();
    const jars = await downloadOnce(`kafka-${VERSION}`, log, (to) => copyWithDependencies(ARTIFACTS, to));
    const cwd = folderOf(instance);
    const config = 'server.properties';
    await writeFile(join(cwd, config), await serverProperties(instance.port));

    const jvm = [...jvmOptions(instance, '768m'), '-cp', join(jars, '*')];
    const format = ['format', `--cluster-id=${randomBytes(16).toString('base64url')}`, '--config', config];
    await run(java, [...jvm, 'kafka.tools.StorageTool', ...format], { cwd });
    return { command: java, args: [...jvm, 'kafka.Kafka', config] };
  },
};

async function serverProperties(port) {
  const broker = `PLAINTEXT://${LOOPBACK}:${port}`;
  const controller = `${LOOPBACK}:${await freePort()}`;
  return [
    ...(await sharedSettings()),
    `listeners=${broker},CONTROLLER://${controller}`,
    `advertised.listeners=${broker}`,
    `controller.quorum.voters=1@${controller}`,
    'log.dirs=data',
  ].join('\n');
}

async function sharedSettings() {
  const text = await readFile(new URL('kafka.env', import.meta.url), 'utf8');
  return [...text.matchAll(/^KAFKA_(\w+)=(.*)$/gm)].map(
    ([, key, value]) => `${key.toLowerCase().replaceAll('_', '.')}=${value}`,
  );
}
