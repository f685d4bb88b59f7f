import fc from 'fast-check';
import { expect, test } from 'vitest';
import { subjectId } from '../../src/model/ref.js';
import { anEvent } from '../support/arbitrary-events.js';
import { namesIn, preview, task, withoutGone } from '../support/catalog.js';
import { deploy, eventually, plainKafka, service, total } from '../support/deployment.js';
import { columnLineage, datasetEvent, DB, documented, from, runEvent, table } from '../support/events.js';
import { relayTo } from '../support/relay.js';

const seed = Number(process.env.SEED ?? 7);
const describing = (text, at) => datasetEvent(table('t', documented(text)), at);

test.each([
  [{ lineageReplacement: 'NONE' }],
  [{ lineageReplacement: 'ON_COMPLETE', processLayer: false, includeIndirect: true }],
])(
  'two instances, one killed, with Redis emptied on the way, give the catalog of preview under %j',
  async (rules) => {
    const { serve, produce, accountedFor, catalog, emptyRedis } = await deploy({
      rules,
      kafka: { partitions: 3, sessionTimeoutSeconds: 6 },
    });
    const events = fc.sample(anEvent, { seed, numRuns: 90 });
    const [doomed] = [serve(), serve()];
    for (let start = 0; start < events.length; start += 10) {
      await produce(events.slice(start, start + 10), { partition: start % 3 });
      await (start === 20 ? accountedFor(30) : new Promise((resolve) => setTimeout(resolve, 150)));
      if (start % 20 === 0) await emptyRedis();
      if (start === 50) await doomed.stop('SIGKILL');
    }
    expect(total(await accountedFor(90), 'accepted')).toBe(90);
    const expected = withoutGone((await preview(events, rules)).catalog);
    await eventually(async () => expect(withoutGone(await catalog())).toEqual(expected));
  },
);

test('a repeat travels without its content, and its time survives an emptied Redis', async () => {
  const { serve, produce, accountedFor, stored, emptyRedis, pipeline } = await deploy();
  serve();
  for (const [count, event] of [describing('A', 0), describing('A', 10), describing('B', 5)].entries()) {
    await produce([event]);
    await accountedFor(count + 1);
    await emptyRedis();
  }
  expect((await stored('t')).description).toBe('A');
  const sent = [];
  for await (const { value } of pipeline.topics.facts.readAll())
    sent.push(value.facts[0].statements.filter(({ content }) => content).length);
  expect(sent).toEqual([2, 0, 1]);
});

test('content that merge has forgotten is fetched from where it was first sent', async () => {
  const { serve, send, stored } = await deploy();
  serve();
  await send([describing('A', 0)]);
  await send(Array.from({ length: 20 }, (_, at) => describing(`other ${at}`, at + 1)));
  expect((await send([describing('A', 30)])).status).toBe('SUCCESS');
  expect((await stored('t')).description).toBe('A');
});

test("a former owner's late record displaces nothing, even after compaction", async () => {
  const { serve, send, stored, emptyRedis, pipeline } = await deploy();
  const { catalog } = pipeline.topics;
  const configEntries = Object.entries({
    'cleanup.policy': 'compact',
    'segment.ms': '100',
    'min.cleanable.dirty.ratio': '0',
  }).map(([name, value]) => ({ name, value }));
  await (
    await plainKafka('admin')
  ).alterConfigs({ validateOnly: false, resources: [{ type: 2, name: catalog.topic.name, configEntries }] });
  const id = subjectId({ type: 'dataset', namespace: DB, name: 'shop.public.t' });
  const states = async () => {
    const found = [];
    for await (const { record, value } of catalog.readAll())
      if (value.subject) found.push({ partition: record.partition, key: String(record.key), value });
    return found;
  };

  serve('--roles', 'normalize,merge,sink');
  const resolving = serve('--roles', 'resolve');
  await send([describing('old', 0)]);
  const [late] = await states();
  await emptyRedis();
  await send([describing('new', 10)]);
  // The next resolve starts at the late record, and knows nothing of what came before.
  await resolving.stop();
  await emptyRedis();
  await catalog.publish([late]);
  serve('--roles', 'resolve');
  await pipeline.targetOf(pipeline.liveDefinitions[0], task).entitiesWritten();
  expect((await stored('t')).description).toBe('new');
  await eventually(async () => {
    // Only a closed segment is compacted, and only a write closes one.
    await catalog.publish([{ partition: catalog.topic.partitionOf(id), key: 'owner', value: {} }]);
    expect(await states()).toHaveLength(2);
  });

  await emptyRedis();
  await send([describing('between', 5)]);
  expect((await stored('t')).description).toBe('new');
});

test('an instance that was paused past its session timeout leaves no stale write', async () => {
  const { serve, produce, stored, sandbox } = await deploy({
    kafka: { partitions: 1, sessionTimeoutSeconds: 6 },
  });
  serve('--roles', 'normalize,merge,resolve');
  const paused = serve('--roles', 'sink');
  await produce([describing('first', 0)]);
  await eventually(async () => expect(await stored('t')).toBeDefined());

  sandbox.resetCalls();
  sandbox.addFault({ method: 'PUT', delayMs: 15_000, times: 1 });
  await produce([describing('late', 1)]);
  await eventually(() => expect(sandbox.calls().writes).toBe(1));
  paused.child.kill('SIGSTOP');
  serve('--roles', 'sink');
  await produce([describing('newest', 2)]);
  for (const description of ['newest', 'late'])
    await eventually(async () => expect((await stored('t')).description).toBe(description));

  paused.child.kill('SIGCONT');
  await eventually(async () => expect((await stored('t')).description).toBe('newest'));
});

test.each([
  ['Redis', 'REDIS_URL', 'redis', 'Redis cannot be used'],
  ['the registry', 'SCHEMA_REGISTRY_URL', 'schemaRegistry', 'The schema registry did not register'],
])('with %s down, events wait and none is a dead letter', async (_, variable, key, words) => {
  const { serve, submit, reportOf, configure, catalog, json } = await deploy();
  const relay = await relayTo(service(variable));
  configure({ settings: { [key]: { url: relay.url } } });
  relay.cut();
  const server = serve();
  const batch = await submit([runEvent({ inputs: [table('a')] })]);
  await eventually(() => expect(server.output.stderr).toContain(words));

  relay.restore();
  expect((await reportOf(batch)).status).toBe('SUCCESS');
  expect(namesIn(await catalog()).tables).toEqual(['a > load']);
  expect((await json('dead-letters', 'list')).deadLetters).toEqual([]);
});

test('after Redis is emptied, rechecking a view for a job leaves its own flows', async () => {
  const { serve, send, produce, accountedFor, emptyRedis, catalog, sandbox } = await deploy();
  const view = table('view', columnLineage({ n: [from(table('base'), 'n')] }));
  const server = serve();
  await send([datasetEvent(view), runEvent({ inputs: [table('view')] })]);
  await emptyRedis();
  await produce([runEvent({ at: 1, outputs: [table('out')] })]);
  await accountedFor(3);
  await server.stop();
  await serve('--drain').finished;
  expect(namesIn(await catalog())).toMatchObject({
    tables: ['base > view', 'load > out', 'view > load'],
    columns: ['base.n > view.n'],
  });
  expect(sandbox.calls().byRoute).not.toHaveProperty(['DELETE /api/v1/dataflows/{uuid}']);
});
