import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { onTestFinished } from 'vitest';
import { service } from '../support/deployment.js';
import { tokenOf } from '../support/http.js';

const SERIALIZER = 'org.apache.kafka.common.serialization.StringSerializer';

const brokersWith = (codec) => ({ 'bootstrap.servers': service('KAFKA_BROKERS'), 'compression.type': codec });

// The transports, as docs/guides/sending-events.md gives them.

export const pythonKafka = (topic, codec) => ({ type: 'kafka', topic, config: brokersWith(codec) });

export const javaKafka = (topicName, codec) => ({
  type: 'kafka',
  topicName,
  properties: { ...brokersWith(codec), 'key.serializer': SERIALIZER, 'value.serializer': SERIALIZER },
});

export const http = (url) => ({
  type: 'http',
  url,
  compression: 'gzip',
  auth: { type: 'api_key', apiKey: tokenOf('etl') },
});

/** Runs a producer to its end. The developer's own settings could send its events elsewhere, and are left out. */
export async function runProducer(command, args, { cwd, env }: { cwd?: string; env?: object } = {}) {
  const inherited = Object.entries(process.env).filter(([name]) => !/^(OPENLINEAGE|DBT)_/.test(name));
  const child = spawn(command, args, { cwd, env: { ...Object.fromEntries(inherited), ...env } });
  onTestFinished(() => void child.kill('SIGKILL'));
  let output = '';
  for (const stream of [child.stdout, child.stderr])
    stream.setEncoding('utf8').on('data', (text) => (output += text));
  const [status] = await once(child, 'close');
  return { status, output };
}
