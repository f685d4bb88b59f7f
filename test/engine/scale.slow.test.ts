import { expect, test } from 'vitest';
import { collect } from '../../src/sinks/blindata/client/blindata.js';
import { namesIn } from '../support/catalog.js';
import { deploy, eventually, plainKafka, service } from '../support/deployment.js';
import { documented, runEvent, table } from '../support/events.js';

const SCOPE_READS = 'GET /api/v1/dataflows';
const writing = (text, at) => runEvent({ at, outputs: [table('t', documented(text))] });

test('repeats write only times, which outlast Redis and make A, B, A end as A', async () => {
  const { serve, produce, accountedFor, stored, emptyRedis, sandbox, pipeline } = await deploy({
    settings: { schemaRegistry: { url: service('SCHEMA_REGISTRY_URL') } },
  });
  let count = 0;
  const take = async (...events) => {
    await produce(events);
    await accountedFor((count += events.length));
    return (await stored('t')).description;
  };
  serve();
  await take(writing('A', 0));
  sandbox.resetCalls();
  await produce([writing('A', 20), writing('A', 10)]);
  await accountedFor((count += 2));
  expect(Object.keys(sandbox.calls().byRoute).filter((route) => !route.endsWith('/systems'))).toEqual([]);
  const kinds = [];
  for await (const { value } of pipeline.topics.catalog.readAll())
    kinds.push(...Object.keys(value).filter((key) => key !== 'causes'));
  expect(kinds.sort()).toEqual(['seen', 'seen', 'subject', 'subject']);

  expect(await take(writing('B', 15))).toBe('A');
  await take(writing('A', 40));
  await emptyRedis();
  expect(await take(writing('B', 30))).toBe('A');
  expect(await take(writing('B', 50))).toBe('B');
  expect(await take(writing('A', 60))).toBe('A');
});

test('a first load reads no scope, and a tenant that has flows is read', async () => {
  const { serve, produce, accountedFor, drain, emptyRedis, sandbox, blindata, catalog } = await deploy({
    rules: { lineageReplacement: 'ON_COMPLETE' },
  });
  const reading = (job, name, at) => runEvent({ at, job, inputs: [table(name)] });
  const server = serve();
  await produce(['one', 'two', 'three'].map((job) => reading(job, 'a', 0)));
  await accountedFor(3);
  expect(sandbox.calls().byRoute[SCOPE_READS]).toBe(1);

  await produce([reading('one', 'b', 1)]);
  await accountedFor(4);
  await server.stop();
  await emptyRedis();
  await produce([reading('two', 'c', 2)]);
  await drain();
  expect(namesIn(await catalog()).tables).toEqual(['a > three', 'b > one', 'c > two']);
  expect(await collect(blindata.flows.list())).toHaveLength(3);
});

test('a stalled member holds one fetch, however much is waiting', async () => {
  const { pipeline, topic, prefix } = await deploy();
  const value = Buffer.alloc(50_000);
  for (let sent = 0; sent < 40; sent += 1)
    await pipeline.kafka.producer.send(topic, [{ partition: 0, key: null, value }]);

  const [stop, stall, sizes] = [new AbortController(), withResolvers(), []];
  const running = pipeline.kafka
    .member({
      group: `${prefix}.stalled`,
      topics: [topic],
      concurrency: 4,
      fetchBytes: 200_000,
      handle: ({ records }) => (sizes.push(records.length), stall.promise),
    })
    .run(stop.signal);
  await eventually(() => expect(sizes).toHaveLength(1));
  await new Promise((resolve) => setTimeout(resolve, 1000));
  expect(sizes).toEqual([3]);
  stall.resolve();
  await eventually(() => expect(sizes.reduce((sum, size) => sum + size)).toBe(40));
  stop.abort();
  await running;
});

function withResolvers() {
  let resolve;
  return { promise: new Promise((done) => (resolve = done)), resolve };
}

test('a source that gains a partition is reported and read, and state that gains one is refused', async () => {
  const { serve, produce, accountedFor, cli, topic, prefix } = await deploy();
  const admin = await plainKafka('admin');
  const grow = (...topics) =>
    admin.createPartitions({ topicPartitions: topics.map((name) => ({ topic: name, count: 3 })) });
  const server = serve();
  await produce([writing('A', 0)]);
  await accountedFor(1);
  await grow(topic);
  await eventually(() => expect(server.output.stderr).toContain(`${topic} had 2 partitions and now has 3`));
  const messages = [{ partition: 2, value: JSON.stringify(writing('B', 1)) }];
  await (await plainKafka('producer')).send({ topic, messages });
  await accountedFor(2);

  await server.stop();
  await grow(`${prefix}.facts`, `${prefix}.catalog`);
  const { status, stderr } = await cli('serve');
  expect([status, stderr]).toEqual([2, expect.stringContaining('facts had 2 partitions and now has 3')]);
});
