import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { beforeAll, expect, test } from 'vitest';
import { namesIn } from '../support/catalog.js';
import { ROOT } from '../support/cli.js';
import { deploy, service } from '../support/deployment.js';
import { addressOf, tokenOf, WITH_TOKENS } from '../support/http.js';

const run = promisify(execFile);
const ENVIRONMENT = join(ROOT, '.services/python');
const PYTHON = join(ENVIRONMENT, 'bin/python');
const emit = (job, transport) =>
  run(PYTHON, [join(ROOT, 'test/interop/emit.py'), job, JSON.stringify(transport)]);

beforeAll(async () => {
  await run('python3', ['-m', 'venv', ENVIRONMENT]);
  await run(PYTHON, [
    '-m',
    'pip',
    'install',
    '--quiet',
    '--requirement',
    join(ROOT, 'test/interop/requirements.txt'),
  ]);
});

test("openlineage-python's Kafka transport reaches the sandbox, with every codec", async () => {
  const { serve, topic, accountedFor, catalog } = await deploy();
  const codecs = ['gzip', 'lz4', 'none', 'snappy', 'zstd'];
  serve();
  for (const codec of codecs) {
    await emit(codec, {
      type: 'kafka',
      topic,
      config: { 'bootstrap.servers': service('KAFKA_BROKERS'), 'compression.type': codec },
    });
  }
  expect((await accountedFor(10)).flatMap(({ gaps }) => gaps)).toEqual([]);
  const { jobs, tables, columns, entity } = namesIn(await catalog());
  expect(jobs).toEqual(codecs);
  expect(tables).toEqual(
    codecs.flatMap((codec) => [`orders > ${codec}`, `${codec} > daily_${codec}`]).sort(),
  );
  expect(columns).toEqual(codecs.map((codec) => `orders.total > daily_${codec}.revenue`));
  expect(entity('orders').fields).toEqual([{ name: 'total', type: 'numeric' }]);
});

test("openlineage-python's HTTP transport reaches the sandbox, with gzip and a token", async () => {
  const { serve, accountedFor, catalog } = await deploy(WITH_TOKENS);
  await emit('http', {
    type: 'http',
    url: await addressOf(serve()),
    compression: 'gzip',
    auth: { type: 'api_key', apiKey: tokenOf('etl') },
  });
  await accountedFor(2);
  expect(namesIn(await catalog()).columns).toEqual(['orders.total > daily_http.revenue']);
});
