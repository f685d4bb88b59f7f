import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { codesIn, namesIn } from '../../support/catalog.js';
import { deploy, eventually, plainKafka, service, uniqueName } from '../../support/deployment.js';
import { bytesOf, runEvent, snapshot, SNAPSHOTS } from '../../support/events.js';
import { addressOf, tokenOf, WITH_TOKENS } from '../../support/http.js';
import { relayToBroker } from '../../support/relay.js';

async function poster(server) {
  const url = await addressOf(server);
  return async (path, body, headers = {}) => {
    const response = await fetch(`${url}/api/v1/lineage${path}`, {
      method: 'POST',
      body: bytesOf(body),
      headers: { Authorization: `Bearer ${tokenOf('etl')}`, ...headers },
    });
    return {
      status: response.status,
      retryAfter: response.headers.get('retry-after'),
      body: await response.json(),
    };
  };
}
const inboxSize = async ({ topics }) => (await topics.inbox.extents()).reduce((sum, { end }) => sum + end, 0);
const GZIP = { 'Content-Encoding': 'gzip' };

test('a 200 means that Kafka has the event, plain or gzipped', async () => {
  const { serve, pipeline, drain, catalog } = await deploy(WITH_TOKENS);
  const server = serve('--roles', 'receive');
  const post = await poster(server);
  expect((await post('', runEvent({ job: 'plain' }))).status).toBe(200);
  expect((await post('/?source=x', gzipSync(bytesOf(runEvent({ job: 'zipped' }))), GZIP)).status).toBe(200);
  await server.stop('SIGKILL');
  expect(await inboxSize(pipeline)).toBe(2);
  await drain();
  expect(namesIn(await catalog()).jobs).toEqual(['plain', 'zipped']);
});

test('a wrong token, a wrong route or a body past the limits writes nothing', async () => {
  const { serve, pipeline } = await deploy({
    ...WITH_TOKENS,
    settings: { http: { port: 0, maxBodyBytes: 100_000 } },
  });
  const server = serve('--roles', 'receive');
  const post = await poster(server);
  const statusOf = async (...request) => (await post(...request)).status;
  for (const Authorization of ['', 'Bearer ', 'Bearer wrong', `Bearer ${tokenOf('etl')}x`, tokenOf('etl')]) {
    expect([
      await statusOf('', runEvent(), { Authorization }),
      await statusOf('/batch', [runEvent()], { Authorization }),
    ]).toEqual([401, 401]);
  }
  expect(await statusOf('/other', runEvent())).toBe(404);
  expect(await statusOf('', Buffer.alloc(5_000_000))).toBe(413);
  expect(await statusOf('', gzipSync(Buffer.alloc(50_000_000)), GZIP)).toBe(413);
  expect(await statusOf('', runEvent(), GZIP)).toBe(400);
  expect(await statusOf('', runEvent(), { 'Content-Encoding': 'br' })).toBe(415);
  expect(await statusOf('/batch', runEvent())).toBe(400);
  expect(await inboxSize(pipeline)).toBe(0);
  expect(await server.stop()).toMatchObject({
    status: 0,
    stderr: expect.not.stringContaining(tokenOf('etl')),
  });
});

test('a token writes only to its own definition', async () => {
  const { serve, accountedFor, catalog } = await deploy({ ...WITH_TOKENS, jobs: { theirs: {}, etl: {} } });
  const post = await poster(serve());
  expect(
    await post('', runEvent({ namespace: 'theirs' }), { 'tributary-definition': 'theirs' }),
  ).toMatchObject({
    status: 400,
    body: { error: 'JOB_NAMESPACE_NOT_ALLOWED: Job namespace not allowed: theirs' },
  });
  expect(await accountedFor(1)).toMatchObject([{ definition: 'etl', events: { rejected: 1 } }]);
  expect((await catalog()).entities).toEqual([]);
});

test('a batch request is one run, and a snapshot only if it is whole', async () => {
  const { serve, reportOf, catalog } = await deploy({ ...WITH_TOKENS, rules: SNAPSHOTS });
  const post = await poster(serve());
  const reportAfter = async (body) => reportOf((await post('/batch', body)).body.run);
  expect((await reportAfter(snapshot(0, 'a', 'b'))).events.accepted).toBe(2);

  const { status, body } = await post('/batch', [...snapshot(10, 'a'), runEvent({ namespace: 'theirs' })]);
  expect([status, body]).toMatchObject([
    200,
    {
      status: 'partial_success',
      summary: { received: 2, successful: 1, failed: 1, non_retriable: 1 },
      failed_events: [{ index: 1, reason: 'Job namespace not allowed: theirs', retriable: false }],
    },
  ]);
  await reportOf(body.run);
  expect(codesIn(await reportAfter(JSON.stringify(snapshot(10, 'a')).slice(0, -1)))).toContain(
    'SNAPSHOT_NOT_APPLIED',
  );
  expect((await post('/batch', [])).body).toMatchObject({ status: 'success', summary: { received: 0 } });
  expect(namesIn(await catalog()).jobs).toEqual(['a', 'b']);

  await reportAfter(snapshot(10, 'a'));
  expect(namesIn(await catalog()).jobs).toEqual(['a']);
});

test('above maxPendingEvents the answer is 503, until the inbox has been read', async () => {
  const { serve, drain } = await deploy({ ...WITH_TOKENS, rules: { limits: { maxPendingEvents: 2 } } });
  const post = await poster(serve('--roles', 'receive'));
  await eventually(async () =>
    expect(await post('', runEvent())).toMatchObject({
      status: 503,
      retryAfter: '5',
      body: { error: expect.stringContaining('pending') },
    }),
  );
  await drain();
  await eventually(async () => expect((await post('', runEvent())).status).toBe(200));
});

test('a broker outage gives 503 and never 200, and the stages carry on after it', async () => {
  const { serve, configure, pipeline, catalog } = await deploy(WITH_TOKENS);
  const relay = await relayToBroker(service('KAFKA_BROKERS'));
  configure({ kafka: { brokers: relay.address, sessionTimeoutSeconds: 6 } });
  const post = await poster(serve());
  expect((await post('', runEvent({ job: 'before' }))).status).toBe(200);

  relay.cut();
  const during = await Promise.all([
    post('', runEvent({ job: 'during' })),
    post('/batch', [runEvent({ job: 'during' })]),
  ]);
  expect([...during, await post('', runEvent({ job: 'during' }))]).toMatchObject(
    Array(3).fill({ status: 503, retryAfter: '5' }),
  );
  expect(await inboxSize(pipeline)).toBe(1);

  relay.restore();
  await eventually(async () => expect((await post('', runEvent({ job: 'after' }))).status).toBe(200));
  await eventually(async () =>
    expect(namesIn(await catalog()).jobs).toEqual(expect.arrayContaining(['after', 'before'])),
  );
});

test('an event too large for the broker arrives whole', async () => {
  const { serve, configure, catalog } = await deploy(WITH_TOKENS);
  const prefix = uniqueName();
  await (
    await plainKafka('admin')
  ).createTopics({ waitForLeaders: false, topics: [{ topic: `${prefix}.inbox` }] });
  configure({ kafka: { prefix } });
  const post = await poster(serve());
  expect((await post('', { ...runEvent(), plan: 'x'.repeat(5_000_000) })).status).toBe(200);
  await eventually(async () => expect(namesIn(await catalog()).jobs).toEqual(['load']));
});
