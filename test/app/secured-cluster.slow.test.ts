import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { loadConfig } from '../../src/app/config/load.js';
import { checkKafka } from '../../src/app/doctor/kafka.js';
import { MAX_BATCH_BYTES } from '../../src/clients/kafka/protocol/codecs.js';
import { kafkajs } from '../../src/clients/kafka/kafkajs.js';
import { accessOf } from '../../src/engine/access.js';
import { Pipeline } from '../../src/engine/pipeline.js';
import { History } from '../../src/engine/replay/history.js';
import { messageOf } from '../../src/runtime/errors.js';
import { collect } from '../../src/sinks/blindata/client/blindata.js';
import { task } from '../support/catalog.js';
import { ROOT, start, tributary } from '../support/cli.js';
import { eventually, service, uniqueName } from '../support/deployment.js';
import { problemsIn } from '../support/doctor.js';
import { bytesOf, datasetEvent, table } from '../support/events.js';
import { PASSPHRASE, PASSWORD, startSecuredKafka, USER } from '../support/secured-kafka.js';
import { sandboxTenant } from '../support/tenant.js';

const prefix = uniqueName();
const SOURCE = 'lineage-events';
const CLIENT = { ca: 'broker.pem', certificate: 'client.pem', key: 'client.key', passphrase: PASSPHRASE };
const login = (mechanism, password = PASSWORD) => ({ sasl: { mechanism, username: USER, password } });

let cluster, tenant;

/** The file lies beside the certificates, and the commands run elsewhere. */
function configure(kafka = {}) {
  const file = join(cluster.folder, `${uniqueName()}.json`);
  const outputOptions = { dryRun: false, targetConnectionName: 'sandbox' };
  const settings = {
    kafka: {
      brokers: cluster.addresses.SASL_SSL,
      prefix,
      partitions: 1,
      createTopics: false,
      tls: { ca: 'broker.pem' },
      ...login('SCRAM-SHA-512'),
      ...kafka,
    },
    redis: { url: service('REDIS_URL') },
    connections: [{ name: 'sandbox', ...tenant.connection }],
    jobs: [
      {
        name: 'etl',
        type: 'OPENLINEAGE',
        topics: [SOURCE],
        runWindowSeconds: 1,
        configuration: { allowedJobNamespaces: ['shop'], outputOptions },
      },
    ],
  };
  writeFileSync(file, JSON.stringify(settings));
  return file;
}

const print = async (kafka?) =>
  JSON.parse((await tributary(['topics', '--print', '--json', '-c', configure(kafka)])).stdout);

/** Opens the topics as every command does, and gives what would be printed if that fails. */
async function open(kafka?) {
  try {
    await (await Pipeline.open(await loadConfig(configure(kafka), {}, task.log), task.log)).close();
    return 'opened';
  } catch (error) {
    return messageOf(error);
  }
}

async function without(...acls) {
  await cluster.revoke(acls);
  onTestFinished(() => cluster.allow(acls));
}

/** Hands out unsigned tokens, which Kafka's default validator takes. */
async function tokenEndpoint(lifeSeconds) {
  const tokens = [];
  const server = createServer(async (request, response) => {
    if (new URLSearchParams(await text(request)).get('client_secret') !== PASSWORD)
      return response.writeHead(401).end('{"error":"invalid_client"}');
    const now = Math.floor(Date.now() / 1000);
    const parts = [{ alg: 'none' }, { sub: USER, iat: now - 7200, exp: now + lifeSeconds }];
    tokens.push(parts.map((part) => `${Buffer.from(JSON.stringify(part)).toString('base64url')}.`).join(''));
    response.end(JSON.stringify({ access_token: tokens.at(-1), expires_in: 3600 }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const tokenUrl = `http://127.0.0.1:${server.address().port}`;
  const bearer = (clientSecret = PASSWORD) => ({
    sasl: { mechanism: 'OAUTHBEARER', oauth2: { tokenUrl, clientId: USER, clientSecret } },
  });
  return { tokens, bearer };
}

beforeAll(async () => void (cluster = await startSecuredKafka()));
beforeEach(async () => void (tenant = await sandboxTenant()));
afterAll(() => cluster?.stop());

// The first test provisions the cluster for the others.
test('the missing topics are named together, and the printed ones are enough', async () => {
  const printed = await print();
  const names = [...printed.topics.map(({ name }) => name), ...printed.sourceTopics];
  expect(printed.acls.flatMap(({ operations }) => operations)).not.toContain('Create');
  expect(printed.acls.find(({ name }) => name === SOURCE).operations).toEqual([
    'Read',
    'Describe',
    'DescribeConfigs',
  ]);
  await cluster.allow(printed.acls);

  await eventually(async () => {
    const { status, stderr } = await tributary(['serve', '-c', configure()]);
    expect(stderr).toContain(`do not exist: ${names.join(', ')}\n`);
    expect([status, stderr]).toEqual([2, expect.stringContaining('tributary topics --print')]);
  });
  expect(await cluster.admin.listTopics()).toEqual([]);

  await cluster.admin.createTopics({
    waitForLeaders: false,
    topics: [
      ...printed.topics.map(({ name, partitions, settings }) => ({
        topic: name,
        numPartitions: partitions,
        configEntries: Object.entries(settings).map(([key, value]) => ({ name: key, value })),
      })),
      { topic: SOURCE },
    ],
  });
  await eventually(async () => expect(await open()).toBe('opened'));
});

test('with only the printed ACLs, events pass a batch that is too large and reach the catalog', async () => {
  const file = configure();
  const cli = async (...args) => {
    const { status, stdout, stderr } = await tributary([...args, '-c', file, '--json']);
    expect(status, stderr).toBe(0);
    return JSON.parse(stdout);
  };
  const value = Buffer.alloc(MAX_BATCH_BYTES / 256);
  await cluster.producer.send({
    topic: SOURCE,
    compression: kafkajs.CompressionTypes.GZIP,
    messages: Array(257).fill({ value }),
  });
  await cluster.producer.send({
    topic: SOURCE,
    messages: [{ value: bytesOf(datasetEvent(table('stock'))) }],
  });
  await cli('send', join(ROOT, 'examples/events.json'));

  const { status, stderr } = await tributary(['serve', '--drain', '--log-level', 'debug', '-c', file]);
  expect(status, stderr).toBe(0);
  expect(stderr).not.toMatch(new RegExp(`${PASSWORD}|do not allow`));
  expect(await tenant.stored('stock')).toBeDefined();
  const [letters] = await Promise.all([cli('dead-letters', 'list'), cli('status'), cli('verify')]);
  expect(JSON.stringify(letters)).toMatch(/UNREADABLE_BATCH.*from offset 0 to 256.*more than 256 MiB/);
});

test('a replay takes history for whole only if it may ask whether a source is compacted', async () => {
  const pipeline = await Pipeline.open(await loadConfig(configure(), {}, task.log), task.log);
  onTestFinished(() => pipeline.close());
  const history = new History(pipeline, pipeline.config.definitions[0]);
  expect(await history.losses()).toEqual([]);
  await without({ resource: 'topic', name: SOURCE, operations: ['DescribeConfigs'] });
  await eventually(async () =>
    expect(await history.losses()).toEqual([expect.stringContaining('Without DescribeConfigs')]),
  );
});

describe('logging in', () => {
  test.each(['PLAIN', 'SCRAM-SHA-256', 'SCRAM-SHA-512'])('by %s', async (mechanism) => {
    expect(await open(login(mechanism))).toBe('opened');
    const refusal = await open(login(mechanism, 'not-the-password'));
    expect(refusal).toMatch(/kafka\.sasl.*(invalid credentials|Invalid username or password)/);
    expect(refusal).not.toContain('not-the-password');
  });

  test('by OAUTHBEARER, with one token for all connections', async () => {
    const { tokens, bearer } = await tokenEndpoint(3600);
    expect([await open(bearer()), tokens.length]).toEqual(['opened', 1]);
    expect(await open(bearer('wrong'))).toContain('401 (invalid_client); check kafka.sasl.oauth2');

    const expired = await tokenEndpoint(-3600);
    const refusal = await open(expired.bearer());
    expect(refusal).toContain('the broker refused the token (invalid_token)');
    expect(refusal).not.toContain(expired.tokens[0]);
  });

  test('by client certificate', async () => {
    const withTls = (tls) => open({ brokers: cluster.addresses.SSL, sasl: undefined, tls });
    expect(await withTls(CLIENT)).toBe('opened');
    expect(await withTls({ ...CLIENT, passphrase: 'wrong' })).toContain('check its passphrase');
    expect(await withTls({ ca: CLIENT.ca })).toContain('kafka.tls');
  });

  test('fails by name at a broker that is not trusted, or that expects TLS or SASL', async () => {
    const [untrusted, ...mismatched] = await Promise.all(
      [{ tls: true }, { tls: false }, { sasl: undefined }].map(open),
    );
    expect(untrusted).toMatch(/certificate that is not trusted.*self.signed/);
    for (const message of mismatched) expect(message).toContain('kafka.tls or kafka.sasl does not fit');
  });
});

describe('the doctor', () => {
  const findings = async (kafka?) =>
    collect(checkKafka(await loadConfig(configure(kafka), {}, task.log), task));
  const problems = async (kafka?) => problemsIn(await findings(kafka));

  test('passes every check with only the printed ACLs', () =>
    eventually(async () => expect((await findings()).filter(({ status }) => status !== 'ok')).toEqual([])));

  test('names a wrong password and an unknown authority', async () => {
    const [password, authority] = await Promise.all([login('PLAIN', 'wrong'), { tls: true }].map(problems));
    expect(password).toEqual([expect.stringMatching(/Invalid username or password → .*kafka\.sasl/)]);
    expect(authority).toEqual([expect.stringMatching(/self.signed.* → Set kafka\.tls\.ca/)]);
  });

  test('names every missing ACL in one run', async () => {
    await without(
      { resource: 'topic', name: `${prefix}.facts`, operations: ['Write'] },
      { resource: 'topic', name: `${prefix}.flows`, operations: ['DescribeConfigs'] },
      { resource: 'topic', name: SOURCE, operations: ['Read', 'Describe'] },
      { resource: 'group', name: `${prefix}.merge`, operations: ['Read'] },
    );
    const lacking = [
      `Describe on topic ${SOURCE}`,
      `Write on topic ${prefix}.facts`,
      `DescribeConfigs on topic ${prefix}.flows`,
      `Read on group ${prefix}.merge`,
    ];
    await eventually(async () =>
      expect(await problems()).toEqual(
        lacking.map((acl) => expect.stringMatching(`^failed .*do not allow ${acl} → `)),
      ),
    );
  });

  test('rehearses the creation of topics, and creates none', async () => {
    const creating = { prefix: uniqueName(), createTopics: true };
    const { acls } = accessOf(await loadConfig(configure(creating), {}, task.log));
    await cluster.allow(acls);
    await cluster.revoke([{ resource: 'topic', name: `${creating.prefix}.runs`, operations: ['Create'] }]);
    await eventually(async () =>
      expect(await problems(creating)).toEqual([
        expect.stringContaining(`do not allow Create on topic ${creating.prefix}.runs → `),
      ]),
    );
    expect((await cluster.admin.listTopics()).join()).not.toContain(creating.prefix);
  });
});

describe('a missing ACL is named', () => {
  const topic = (name, ...operations) => ({ resource: 'topic', name, operations });

  test('and a hidden topic is not called missing', async () => {
    await without(topic(SOURCE, 'Read', 'Describe'));
    await eventually(async () => expect(await open()).toContain(`Describe on topic ${SOURCE}`));
    expect(await open()).not.toContain('do not exist');
  });

  test('when the topics are opened', async () => {
    await without(topic(`${prefix}.facts`, 'DescribeConfigs'));
    await eventually(async () => expect(await open()).toContain(`DescribeConfigs on topic ${prefix}.facts`));
  });

  test('when a topic is created, which the printed ACLs then allow', async () => {
    const creating = { prefix: uniqueName(), createTopics: true };
    const { acls } = await print(creating);
    await cluster.allow(acls);
    await cluster.revoke([topic(`${creating.prefix}.runs`, 'Create')]);
    await eventually(async () =>
      expect(await open(creating)).toContain(`Create on topic ${creating.prefix}.runs`),
    );
    await cluster.allow(acls);
    await eventually(async () => expect(await open(creating)).toBe('opened'));
  });

  test("in serve's log and in a command's error", async () => {
    await without(
      topic(SOURCE, 'Read'),
      topic(`${prefix}.inbox`, 'Write'),
      { resource: 'group', name: `${prefix}.merge`, operations: ['Read', 'Describe'] },
      { resource: 'group', name: `${prefix}.resolve`, operations: ['Read'] },
    );
    const file = configure();
    const server = start(['serve', '--roles', 'normalize,merge,resolve', '-c', file]);
    for (const acl of [`topic ${SOURCE}`, `group ${prefix}.merge`, `group ${prefix}.resolve`])
      await eventually(() => expect(server.output.stderr).toContain(`Read on ${acl}`));
    const [send, status] = await Promise.all([
      tributary(['send', join(ROOT, 'examples/events.json'), '-c', file]),
      tributary(['status', '-c', file]),
    ]);
    expect(send.stderr).toContain(`Write on topic ${prefix}.inbox`);
    expect(status.stderr).toContain(`Read on group ${prefix}.merge`);
    await eventually(async () => {
      const { stderr } = await tributary(['status', '-c', file]);
      expect(stderr).toMatch(new RegExp(`Kafka: .*Read on group ${prefix}.resolve.*since .*; in resolve`));
    });
  });
});
