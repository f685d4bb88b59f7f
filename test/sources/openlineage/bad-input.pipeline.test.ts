import { expect, test } from 'vitest';
import { kafkajs } from '../../../src/clients/kafka/kafkajs.js';
import { readDeadLetters } from '../../../src/engine/dead-letters/letters.js';
import { MAX_EVENT_BYTES } from '../../../src/model/json-limits.js';
import { codesIn, namesIn } from '../../support/catalog.js';
import { deploy, plainKafka, total, uniqueName } from '../../support/deployment.js';
import { bytesOf, runEvent } from '../../support/events.js';

async function originals({ topics }) {
  const found = [];
  for await (const { original } of readDeadLetters(topics['dead-letters'])) found.push(original);
  return found;
}

test('bad records go to dead letters whole, are shown redacted, and the partition moves on', async () => {
  const { produce, drain, reports, catalog, json, cli, pipeline, topic } = await deploy();
  const bad = [
    '{"url": "postgres://app:hunter2@db", ',
    { eventTime: 7 },
    null,
    runEvent({ namespace: 'theirs' }),
  ];
  await produce([...bad, runEvent()], { headersOf: () => ({ trace: 'abc' }) });
  const log = await drain();

  expect(await reports()).toMatchObject([
    { status: 'WARNING', events: { read: 5, accepted: 1, rejected: 4 } },
  ]);
  expect(namesIn(await catalog()).jobs).toEqual(['load']);
  const { deadLetters } = await json('dead-letters', 'list');
  expect(deadLetters).toMatchObject(
    ['INVALID_JSON', 'INVALID_EVENT', 'EMPTY_RECORD', 'JOB_NAMESPACE_NOT_ALLOWED'].map((code, offset) => ({
      code,
      source: { topic, partition: 0, offset },
    })),
  );
  expect(await originals(pipeline)).toMatchObject(
    bad.map((sent) => ({ value: bytesOf(sent), headers: { trace: Buffer.from('abc') } })),
  );
  const shown = (await cli('dead-letters', 'list', '--code', 'INVALID_JSON')).stdout;
  expect(shown).toContain('postgres://***@db');
  expect(shown + log + JSON.stringify([deadLetters, await reports()])).not.toContain('hunter2');
});

test('an event of 32 MiB is read, and one past the limit is kept whole as a dead letter', async () => {
  const { serve, send, catalog, pipeline } = await deploy();
  const padded = (job, bytes) => bytesOf({ ...runEvent({ job }), plan: 'x'.repeat(bytes) });
  const tooLarge = padded('too large', MAX_EVENT_BYTES * 1.1);
  serve();
  expect(codesIn(await send([padded('large', 32 * 1024 * 1024), tooLarge]))).toEqual(['EVENT_TOO_LARGE']);
  expect(namesIn(await catalog()).jobs).toEqual(['large']);
  expect((await originals(pipeline)).map(({ value }) => value.equals(tooLarge))).toEqual([true]);
});

test('aborted transactions are not read, and their markers leave no lag', async () => {
  const { drain, reports, catalog, topic, json } = await deploy();
  const producer = await plainKafka('producer', {
    transactionalId: uniqueName(),
    idempotent: true,
    maxInFlightRequests: 1,
  });
  for (const ending of ['commit', 'abort']) {
    const transaction = await producer.transaction();
    await transaction.send({
      topic,
      compression: kafkajs.CompressionTypes.GZIP,
      messages: [{ partition: 0, value: bytesOf(runEvent({ job: ending })) }],
    });
    await transaction[ending]();
    await drain();
  }
  expect(namesIn(await catalog()).jobs).toEqual(['commit']);
  expect(total(await reports(), 'read')).toBe(1);
  expect((await json('status')).stages.filter(({ lag }) => lag > 0)).toEqual([]);
});

test('records that retention deleted unread are reported', async () => {
  const { produce, drain, reports, topic, catalog } = await deploy();
  await produce([runEvent({ job: 'read' })]);
  await drain();
  await produce([runEvent({ job: 'lost' }), runEvent({ job: 'kept' })]);
  const admin = await plainKafka('admin');
  await admin.fetchTopicOffsets(topic);
  await admin.deleteTopicRecords({ topic, partitions: [{ partition: 0, offset: '2' }] });
  await drain();
  expect((await reports()).filter(({ status }) => status === 'ERROR')).toMatchObject([
    { gaps: [{ code: 'OFFSETS_LOST', subject: `${topic}[0]@1` }] },
  ]);
  expect(namesIn(await catalog()).jobs).toEqual(['kept', 'read']);
});

test("a stranger's record on our topic is a dead letter, and one of a newer format stops the process", async () => {
  const { drain, json, pipeline, serve } = await deploy();
  const write = (value) =>
    pipeline.topics.facts.topic.write([{ partition: 0, key: null, value: bytesOf(value) }]);
  await write('hello');
  await drain();
  expect((await json('dead-letters', 'list')).deadLetters).toMatchObject([{ code: 'UNREADABLE_RECORD' }]);

  await write({ version: 99 });
  expect(await serve().finished).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('has format version 99: upgrade'),
  });
  expect(await pipeline.progress.lag(pipeline.progress.merge)).toBe(1);
});

test.each([
  [
    { configEntries: [{ name: 'cleanup.policy', value: 'delete' }] },
    'has cleanup.policy=delete, and needs cleanup.policy=compact',
  ],
  [
    { numPartitions: 5, configEntries: [{ name: 'cleanup.policy', value: 'compact' }] },
    'need the same number of partitions',
  ],
])('a catalog topic made with %j is refused', async (settings, words) => {
  const { configure, serve } = await deploy();
  const prefix = uniqueName();
  await (
    await plainKafka('admin')
  ).createTopics({ waitForLeaders: false, topics: [{ topic: `${prefix}.catalog`, ...settings }] });
  configure({ kafka: { prefix } });
  expect(await serve().finished).toMatchObject({ status: 2, stderr: expect.stringContaining(words) });
});

test('a topic that the cluster refuses is a configuration error', async () => {
  const { configure, serve } = await deploy();
  configure({ kafka: { prefix: uniqueName(), replicationFactor: 99 } });
  expect(await serve().finished).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/Cannot create the topic .*[Rr]eplication/),
  });
});
