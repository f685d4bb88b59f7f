import { expect, test } from 'vitest';
import { codesIn, namesIn, preview } from '../support/catalog.js';
import { deploy, plainKafka, total } from '../support/deployment.js';
import { asserted, bytesOf, runEvent, table } from '../support/events.js';

const QUALITY = { quality: { enabled: true, metricsEnabled: true } };
const checking = (at, more = {}) => {
  const input = asserted(table('t'), { 'unique id': at % 2 === 0 });
  return runEvent({ at, inputs: [{ ...input, facets: { dataQualityMetrics: { rowCount: at } } }], ...more });
};

test('a window closes at maxEventsPerRun', async () => {
  const { produce, drain, reports } = await deploy({
    rules: { limits: { maxEventsPerRun: 4 } },
    job: { runWindowSeconds: 600 },
  });
  await produce(Array.from({ length: 10 }, (_, at) => runEvent({ at })));
  await drain();
  expect((await reports()).map(({ events }) => events.read).sort()).toEqual([2, 4, 4]);
});

test('an event that waited past maxEventAgeDays is processed and reported', async () => {
  const { drain, reports, topic, catalog } = await deploy({ rules: { limits: { maxEventAgeDays: 2 } } });
  await (
    await plainKafka('producer')
  ).send({
    topic,
    messages: [{ value: bytesOf(runEvent()), timestamp: String(Date.now() - 3 * 86_400_000) }],
  });
  await drain();
  expect((await reports()).flatMap(codesIn)).toEqual(['LATE_EVENT']);
  expect(namesIn(await catalog()).jobs).toEqual(['load']);
});

test('dead letters are sent again after a fix, once, and to the definition that now allows them', async () => {
  const { produce, drain, configure, json, catalog, reports } = await deploy();
  await produce([runEvent({ namespace: 'late' }), 'broken']);
  await drain();
  configure({ jobs: { etl: { allowedJobNamespaces: ['etl', 'late'] } } });
  expect(await json('dead-letters', 'retry', '--code', 'JOB_NAMESPACE_NOT_ALLOWED')).toEqual({ retried: 1 });
  await drain();
  expect(namesIn(await catalog()).jobs).toEqual(['load']);
  expect(total(await reports(), 'accepted')).toBe(1);

  expect(await json('dead-letters', 'retry')).toEqual({ retried: 1 });
  await drain();
  expect((await json('dead-letters', 'list')).deadLetters).toMatchObject([
    { code: 'INVALID_JSON', subject: expect.stringContaining('events[0]@1') },
  ]);
});

test('quality reaches the sandbox, and a repeated event adds no result, also after Redis is emptied', async () => {
  const { serve, produce, send, accountedFor, catalog, sandbox, emptyRedis } = await deploy({
    rules: QUALITY,
  });
  const events = [checking(0, { run: 1, type: 'RUNNING' }), checking(1, { run: 1 }), checking(2)];
  sandbox.addFault({ path: '/upload/quality-results', dropReply: true, times: 1 });
  serve();
  for (const [index, event] of events.entries()) {
    await produce([event]);
    await accountedFor(index + 1);
  }
  const filled = await catalog();
  expect(filled).toEqual((await preview(events, QUALITY)).catalog);
  expect(filled.checks.map(({ results }) => results.map(({ metric }) => metric))).toEqual([
    [1, 2],
    [1, 0],
  ]);

  sandbox.resetCalls();
  await emptyRedis();
  await produce(events);
  await send(events);
  await accountedFor(9);
  expect(sandbox.calls().writes).toBe(0);
});

test('a topic that is read again after its offsets were reset is counted again, and a redelivery is not', async () => {
  const { produce, drain, reports, topic, prefix } = await deploy();
  const [admin, groupId] = [await plainKafka('admin'), `${prefix}.normalize.etl`];
  await produce([runEvent(), runEvent({ at: 1 })]);
  await drain();

  // As if the commit had been lost: the offset is old, and its metadata is in place.
  const [{ partitions }] = await admin.fetchOffsets({ groupId, topics: [topic] });
  const consumer = await plainKafka('consumer', { groupId, maxWaitTimeInMs: 100 });
  await consumer.subscribe({ topics: [topic] });
  await consumer.run({ autoCommit: false, eachBatch: async () => undefined });
  await consumer.commitOffsets([
    { topic, ...partitions.find(({ partition }) => partition === 0), offset: '0' },
  ]);
  await consumer.disconnect();
  await drain();
  expect(total(await reports(), 'read')).toBe(2);

  await admin.resetOffsets({ groupId, topic, earliest: true });
  await drain();
  expect(total(await reports(), 'read')).toBe(4);
});

test('what two pending batches both state is created once', async () => {
  const { submit, drain, reports } = await deploy({ kafka: { partitions: 1 } });
  for (let count = 0; count < 2; count += 1) await submit([runEvent({ inputs: [table('a')] })]);
  await drain();
  const created = async (kind) =>
    (await reports()).reduce((sum, { objects }) => sum + objects[kind].created, 0);
  expect([await created('systems'), await created('entities'), await created('flows')]).toEqual([2, 2, 1]);
});
