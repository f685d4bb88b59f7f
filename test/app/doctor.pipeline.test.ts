import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { expect, onTestFinished, test } from 'vitest';
import { loadConfig } from '../../src/app/config/load.js';
import { areasOf, examine } from '../../src/app/doctor/examine.js';
import { kafkajs } from '../../src/clients/kafka/kafkajs.js';
import { collect } from '../../src/sinks/blindata/client/blindata.js';
import { task } from '../support/catalog.js';
import { scratchFolder, start, tributary } from '../support/cli.js';
import { deploy, eventually, plainKafka, service, uniqueName } from '../support/deployment.js';
import { problemsIn } from '../support/doctor.js';
import { datasetEvent, table } from '../support/events.js';
import { relayTo, relayToBroker } from '../support/relay.js';
import { clientOf, sandboxTenant } from '../support/tenant.js';

/** The address of a relay of ours that refuses everybody. */
async function deadEnd() {
  const relay = await relayTo(`kafka://${service('KAFKA_BROKERS')}`);
  relay.cut();
  return relay.address;
}

async function problemsOf(file) {
  const areas = await areasOf(await loadConfig(file, {}, task.log), { tell: () => {} });
  return problemsIn(await examine(areas, task));
}

test('the starter configuration passes with no Blindata, and the doctor creates nothing', async () => {
  const { path: cwd } = scratchFolder();
  const [prefix, file] = [uniqueName(), join(cwd, 'new/tributary.yaml')];
  expect((await tributary(['init', 'new'], { cwd })).stdout).toContain(
    'tributary doctor -c new/tributary.yaml',
  );
  const starter = readFileSync(file, 'utf8').replace('prefix: tributary', `prefix: ${prefix}`);
  writeFileSync(
    file,
    starter
      .replace('openlineage.events', `${prefix}-events`)
      .replace('#schemaRegistry:\n#', 'schemaRegistry:\n'),
  );

  const { status, stdout } = await tributary(['doctor', '--json', '-c', file]);
  const { findings, ...summary } = JSON.parse(stdout);
  expect([status, summary]).toEqual([0, { status: 'warning' }]);
  expect(problemsIn(findings)).toEqual([expect.stringContaining(`source topics: ${prefix}-events`)]);
  expect(findings.map(({ area }) => area)).toEqual(
    expect.arrayContaining(['Kafka', 'Redis', 'Schema registry']),
  );

  const [admin, redis] = [await plainKafka('admin'), new Redis(service('REDIS_URL'))];
  onTestFinished(() => redis.disconnect());
  expect(JSON.stringify([await admin.listTopics(), await admin.listGroups()])).not.toContain(prefix);
  expect(await redis.keys(`${prefix}*`)).toEqual([]);
});

test('one run names an unreachable broker, a wrong key and all else that is wrong', async () => {
  const { connection } = await sandboxTenant();
  const nowhere = await deadEnd();
  const file = scratchFolder().save('tributary.yaml', {
    kafka: { brokers: nowhere },
    redis: { url: `redis://:redis-secret@${nowhere}` },
    schemaRegistry: { url: connection.url },
    connections: [{ name: 'bd', ...connection, apiKey: 'wrong-secret' }],
    jobs: [
      {
        name: 'etl',
        type: 'OPENLINEAGE',
        configuration: { allowedJobNamespaces: ['*'], procesLayer: false },
      },
    ],
  });
  const { status, stdout, stderr } = await tributary(['doctor', '--log-level', 'debug', '-c', file]);
  expect(status).toBe(1);
  for (const line of [
    /warning +unknown key: .*did you mean processLayer/,
    new RegExp(`FAILED +broker ${nowhere}: .*\n +What to do: .*\n +skipped +topics and rights`),
    /FAILED +connection: Redis cannot be used/,
    /FAILED +connection: It answered 404, with no list of subjects/,
    /FAILED +login: Blindata does not accept the API key of the user sandbox.*\n +What to do: Correct/,
    /skipped +other permissions and mappings/,
  ])
    expect(stdout).toMatch(line);
  expect(stdout + stderr).not.toContain('-secret');
  expect((await tributary(['doctor', '-c', file, '--openapi', file])).status).toBe(2);
});

test('a broker that advertises an address where it cannot be reached is named', async () => {
  const [address, nowhere] = [service('KAFKA_BROKERS'), await deadEnd()];
  const relay = await relayToBroker(address, nowhere);
  const file = scratchFolder().save('tributary.yaml', {
    kafka: { brokers: relay.address, prefix: uniqueName(), replicationFactor: 9 },
    redis: { url: service('REDIS_URL') },
    jobs: [{ name: 'etl', type: 'OPENLINEAGE', configuration: { allowedJobNamespaces: ['*'] } }],
  });
  expect(await problemsOf(file)).toEqual([
    expect.stringMatching(`^failed advertised broker ${nowhere}: .*advertised.listeners`),
    expect.stringMatching(/^failed topics: .* cannot be created: Replication-factor is invalid/),
  ]);
});

test('a deployment is mended by what the doctor says, and its topics are held to their settings', async () => {
  const { sandbox, cli, configure, prefix, systemNames, submit, drain } = await deploy();

  sandbox.setQuirks({
    rename: { '/api/v1/physicalentities': '/api/v1/catalog/physical-entities' },
    deny: ['SYSTEMS_ADMIN'],
  });
  const { status, stdout } = await cli('doctor');
  expect(status).toBe(1);
  expect(stdout).toMatch(/FAILED +permission to change Systems: The user lacks SYSTEMS_ADMIN/);
  expect(stdout).toMatch(
    /FAILED +entities.route: The document has no \/api\/v1\/physicalentities\n.*set entities.route under/,
  );

  sandbox.setQuirks({ rename: { '/api/v1/physicalentities': '/api/v1/catalog/physical-entities' } });
  const overrides = { wire: { 'entities.route': '/api/v1/catalog/physical-entities' } };
  const file = configure({ connection: overrides });
  const mended = await cli('doctor', '--write');
  expect([mended.status, mended.stdout]).toEqual([
    0,
    expect.stringContaining('0 warnings, 0 failed, 0 skipped'),
  ]);

  sandbox.resetCalls();
  sandbox.addFault({ method: 'POST', path: 'systemroutines', delayMs: 300 });
  const interrupted = start(['doctor', '--write', '-c', file]);
  await eventually(() => expect(sandbox.calls().byRoute['POST /api/v1/systemroutines']).toBe(1));
  expect(await interrupted.stop('SIGINT')).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/ok +removal: .*\n +FAILED +remaining checks: They were interrupted/),
  });
  expect(await systemNames()).toEqual([]);

  await submit([datasetEvent(table('stock'))]);
  await drain();
  const { wire } = overrides;
  expect(await collect(clientOf(sandbox.url, { wire }).entities.list())).toMatchObject([{ name: 'stock' }]);

  const admin = await plainKafka('admin');
  const set = (name, settings) => ({
    type: kafkajs.ConfigResourceTypes.TOPIC,
    name: `${prefix}.${name}`,
    configEntries: Object.entries(settings).map(([name, value]) => ({ name, value })),
  });
  await admin.alterConfigs({
    resources: [
      set('catalog', { 'cleanup.policy': 'delete', 'min.compaction.lag.ms': '3600000' }),
      set('removals', { 'retention.ms': '604800000' }),
    ],
  });
  await admin.createPartitions({
    topicPartitions: ['runs', 'checkpoints'].map((name) => ({ topic: `${prefix}.${name}`, count: 3 })),
  });
  await eventually(async () =>
    expect(await problemsOf(file)).toEqual([
      expect.stringMatching(
        `^failed topic ${prefix}.catalog: It has cleanup.policy=delete.*must be compacted.*--add-config cleanup.policy=compact$`,
      ),
      expect.stringMatching(
        `^failed topic ${prefix}.removals: It keeps records for 7 days, and should for ever`,
      ),
      expect.stringMatching(
        `^failed partitions: ${prefix}.runs has 3 partitions, and had 2 at the first start`,
      ),
    ]),
  );
});
