import fc from 'fast-check';
import { expect, test } from 'vitest';
import { subjectId } from '../../src/model/ref.js';
import { anEvent } from '../support/arbitrary-events.js';
import { preview, task, withoutGone } from '../support/catalog.js';
import { deploy, eventually, plainKafka, total } from '../support/deployment.js';
import { datasetEvent, DB, documented, table } from '../support/events.js';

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
