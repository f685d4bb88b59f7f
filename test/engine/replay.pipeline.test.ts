import { expect, test } from 'vitest';
import { loadConfig } from '../../src/app/config/load.js';
import { Pipeline } from '../../src/engine/pipeline.js';
import { SourceReplay } from '../../src/engine/replay/replay.js';
import { codesIn, namesIn, task } from '../support/catalog.js';
import { deploy, eventually, plainKafka } from '../support/deployment.js';
import {
  asserted,
  columnLineage,
  file,
  from,
  runEvent,
  schema,
  snapshot,
  SNAPSHOTS,
  table,
} from '../support/events.js';
import { sandboxTenant } from '../support/tenant.js';

const orders = table('orders', schema('id', 'total'));
/** More runs than a check remembers, each with a word that it then takes back. */
const CHECKED = Array.from({ length: 20 }, (_, run) => [
  runEvent({ run, at: run * 2, type: 'RUNNING', inputs: [asserted(orders, { 'unique id': false })] }),
  runEvent({
    run,
    at: run * 2 + 1,
    inputs: [asserted(orders, { 'unique id': true })],
    outputs: [file('daily')],
  }),
]).flat();
const noisy = runEvent({
  job: 'noise',
  run: 'noise',
  at: 45,
  inputs: [asserted(table('orders'), { 'unique id': false, 'not_null id': true })],
  outputs: [table('scratch', columnLineage({ x: [from(orders, 'hidden')] }))],
});
const QUALITY = { quality: { enabled: true } };

test('both replays fill an empty tenant with what the live run gave, removals included', async () => {
  const { serve, send, catalog, configure, emptyRedis, json, pipeline } = await deploy({
    rules: { ...SNAPSHOTS, ...QUALITY },
  });
  let server = serve();
  await send([...CHECKED, ...snapshot(50, 'kept', 'gone')]);
  expect((await send([CHECKED.at(-1), ...snapshot(60, 'kept')])).removals).toHaveLength(2);
  const live = await catalog();
  expect(live.checks[0].results).toHaveLength(20);

  for (const origin of ['catalog', 'source']) {
    await server.stop();
    if (origin === 'source') {
      // Nothing is left but the sources and the recorded removals.
      const topics = [pipeline.topics.catalog, pipeline.topics.results].map(({ topic }) => topic.name);
      await (await plainKafka('admin')).deleteTopics({ topics });
    }
    const empty = await sandboxTenant();
    configure({ connection: empty.connection });
    await emptyRedis();
    server = serve();
    await eventually(() => expect(server.output.stderr).toContain('Serving'));
    await json('replay', '--from', origin);
    expect(await empty.catalog(), origin).toEqual(live);
  }
});

test('after a change of rules, an interrupted replay goes on, and gives what a fresh deployment gives', async () => {
  const rules = {
    ...QUALITY,
    ignoredJobs: ['noise'],
    nameRewrites: [{ of: 'DATASET', pattern: 'daily', replacement: 'by_day' }],
  };
  const [changed, fresh] = [await deploy({ rules: QUALITY }), await deploy({ rules })];
  for (const { produce, drain } of [changed, fresh]) {
    await produce([...CHECKED, noisy, 'not JSON']);
    await drain();
  }
  expect(await changed.catalog()).not.toEqual(await fresh.catalog());

  const pipeline = await Pipeline.open(
    await loadConfig(changed.configure({ rules }), {}, task.log),
    task.log,
  );
  const interrupt = new AbortController();
  const interrupted = new SourceReplay(
    pipeline,
    pipeline.config.definitions[0],
    { ...task, signal: interrupt.signal },
    (progress) => (progress.startsWith('Read ') ? interrupt.abort() : undefined),
  );
  await expect(interrupted.start().finally(() => pipeline.close())).rejects.toThrow('aborted');

  const server = changed.serve();
  const { stdout, stderr } = await changed.cli('replay', '--from', 'source', '--json');
  expect(stderr).toContain('Going on after');
  expect(JSON.parse(stdout).reports).toMatchObject([
    {
      kind: 'replay',
      events: { read: 42, accepted: 41, rejected: 1 },
      objects: { results: { created: 0, removed: 2 } },
    },
  ]);
  expect(await changed.catalog()).toEqual(await fresh.catalog());

  // The topic still holds the states from before, and merge must not take them up again.
  await server.stop();
  await changed.emptyRedis();
  changed.serve();
  await changed.json('replay', '--from', 'catalog');
  expect(await changed.catalog()).toEqual(await fresh.catalog());
});

test('with history cut by retention, a replay says so first, and removes nothing', async () => {
  const { produce, drain, serve, cli, catalog, topic, configure } = await deploy({
    rules: { ignoredJobs: ['late'] },
  });
  await produce([noisy, runEvent({ job: 'late' })]);
  await drain();
  const admin = await plainKafka('admin');
  await admin.fetchTopicOffsets(topic);
  await admin.deleteTopicRecords({ topic, partitions: [{ partition: 0, offset: '1' }] });

  configure({ rules: {} });
  serve();
  const { stdout, stderr } = await cli('replay', '--from', 'source', '--json');
  expect(stderr.split('\n')[1]).toBe(`Retention has dropped the first 1 offsets of ${topic}[0]`);
  expect(codesIn(JSON.parse(stdout).reports[0])).toEqual(['HISTORY_INCOMPLETE']);
  expect(namesIn(await catalog())).toMatchObject({
    jobs: ['late', 'noise'],
    columns: ['orders.hidden > scratch.x'],
  });
});
