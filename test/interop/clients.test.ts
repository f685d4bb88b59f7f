import { join } from 'node:path';
import { describe, expect, inject, test } from 'vitest';
import { findJava } from '../../scripts/services/install/java.mjs';
import { namesIn } from '../support/catalog.js';
import { deploy } from '../support/deployment.js';
import { addressOf, WITH_TOKENS } from '../support/http.js';
import { http, javaKafka, pythonKafka, runProducer } from './producers.js';

const CODECS = ['gzip', 'lz4', 'none', 'snappy', 'zstd'];
const here = (file) => join(import.meta.dirname, file);

describe.each([
  {
    client: 'openlineage-python',
    kafka: pythonKafka,
    program: async () => [join(inject('pythonBin'), 'python'), here('emit.py')],
  },
  {
    client: 'openlineage-java',
    kafka: javaKafka,
    program: async () => [
      await findJava(),
      '-XX:TieredStopAtLevel=1',
      '-cp',
      inject('classPath'),
      here('Emit.java'),
    ],
  },
])('$client', ({ kafka, program }) => {
  /** One process sends a run of each job, over that job's transport. */
  async function emit(transports) {
    const [command, ...args] = await program();
    const { status, output } = await runProducer(command, [...args, JSON.stringify(transports)]);
    expect(status, output).toBe(0);
  }

  async function expectRunsOf(names, { accountedFor, catalog }) {
    expect((await accountedFor(2 * names.length)).flatMap(({ gaps }) => gaps)).toEqual([]);
    const { jobs, tables, columns, entity } = namesIn(await catalog());
    expect(jobs).toEqual(names);
    expect(tables).toEqual(names.flatMap((job) => [`orders > ${job}`, `${job} > daily_${job}`]).sort());
    expect(columns).toEqual(names.map((job) => `orders.total > daily_${job}.revenue`));
    expect(entity('orders').fields).toEqual([
      { name: 'total', type: 'numeric', description: 'In €, with tax' },
    ]);
  }

  test('reaches the sandbox over Kafka, with every codec', async () => {
    const deployment = await deploy();
    deployment.serve();
    await emit(Object.fromEntries(CODECS.map((codec) => [codec, kafka(deployment.topic, codec)])));
    await expectRunsOf(CODECS, deployment);
  });

  test('reaches the sandbox over HTTP, with gzip and a token', async () => {
    const deployment = await deploy(WITH_TOKENS);
    await emit({ http: http(await addressOf(deployment.serve())) });
    await expectRunsOf(['http'], deployment);
  });
});
