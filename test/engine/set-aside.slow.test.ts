import { expect, test } from 'vitest';
import { idOf } from '../../src/engine/dead-letters/letters.js';
import { pendingDeadLetters } from '../../src/engine/retry/retrier.js';
import { codesIn, namesIn, preview } from '../support/catalog.js';
import { start } from '../support/cli.js';
import { deploy, eventually } from '../support/deployment.js';
import { bytesOf, documented, runEvent, SNAPSHOTS, table } from '../support/events.js';
import { endpoint } from '../support/export.js';

const PRELOAD = new URL('../support/planted-bugs.mjs', import.meta.url).href;
const writing = (name, at = 0, text = 'first') =>
  runEvent({ at, job: `job_${name.at(-1)}`, outputs: [table(name, documented(text))] });

function withBugs({ folder, pipeline }) {
  const plant = (...bugs) => folder.save('bugs.json', bugs);
  const env = { ...process.env, NODE_OPTIONS: `--import ${PRELOAD}`, PLANTED_BUGS: plant() };
  const pending = async () => {
    const byId = new Map();
    for await (const dead of pendingDeadLetters(pipeline, {})) byId.set(idOf(dead.letter), dead);
    return [...byId.values()];
  };
  const launch = (...args) => start(args, { cwd: folder.path, env });
  return { plant, pending, launch, serve: (...args) => launch('serve', ...args) };
}

test('a bug in any stage, or a 500 for one event, costs one record until it is mended', async () => {
  const consumer = await endpoint(({ dataset }) => (dataset?.name.endsWith('poison_5') ? 500 : 200));
  const destinations = [{ name: 'out', type: 'OPENLINEAGE', url: consumer.url }];
  const deployment = await deploy({ settings: { destinations } });
  const { send, catalog, pipeline, prefix, json, cli } = deployment;
  const { plant, pending, serve } = withBugs(deployment);
  plant(
    { in: 'sources/openlineage/events/normalize', on: 'poison_1' },
    { in: 'engine/catalog/partition-writer', on: 'poison_2' },
    { in: 'sinks/blindata/stages', on: 'poison_3' },
    { in: 'engine/export/dedup-store', on: 'poison_4' },
  );
  const server = serve();
  const names = ['good_0', 'poison_1', 'poison_2', 'poison_3', 'poison_4', 'poison_5', 'good_6'];
  const events = names.map((name) => writing(name));
  const report = await send([...events, '{"eventTime":']);
  expect(report).toMatchObject({ status: 'ERROR', events: { read: 8, accepted: 6, rejected: 2 } });
  expect(codesIn(report)).toContain('PROCESSING_FAILED');
  expect(namesIn(await catalog()).datasets).toEqual(['good_0', 'good_6', 'poison_4', 'poison_5']);

  const kinds = async () =>
    new Set(
      (await pending()).map(({ letter: { code, source, destination = '' } }) =>
        `${code} ${source.topic.slice(prefix.length + 1)} ${destination}`.trim(),
      ),
    );
  await eventually(async () =>
    expect(await kinds()).toEqual(
      new Set([
        'INVALID_JSON inbox',
        'PROCESSING_FAILED inbox',
        'PROCESSING_FAILED facts',
        'PROCESSING_FAILED catalog',
        'PROCESSING_FAILED catalog out',
        'EXPORT_FAILED catalog out',
      ]),
    ),
  );
  const ofEvent = (await pending()).find(({ letter }) => letter.item?.includes('inbox'));
  expect(ofEvent.original.value).toEqual(bytesOf(events[1]));

  // Tries that fail add to no topic of letters. Each of the four ways back logs its own.
  const tries = () => server.output.stderr.split('Tried dead letters again').length;
  const sizes = () =>
    Promise.all([pipeline.topics['dead-letters'].extents(), pipeline.topics.retries.topic.extents()]);
  const moreTries = async () => {
    const enough = tries() + 4;
    await eventually(() => expect(tries()).toBeGreaterThanOrEqual(enough));
  };
  // A first try can reach another consumer, which then writes a first letter of its own.
  await eventually(async () => {
    const before = await sizes();
    await moreTries();
    expect(await sizes()).toEqual(before);
  });

  expect((await cli('dead-letters', 'dismiss')).status).toBe(2);
  const [{ id }] = (await json('dead-letters', 'list', '--code', 'INVALID_JSON')).deadLetters;
  expect(await json('dead-letters', 'dismiss', id)).toEqual({ dismissed: 1 });

  // What is tried again must not undo these.
  plant();
  consumer.answer = () => 200;
  const newer = ['poison_2', 'poison_3'].map((name) => writing(name, 5, 'second'));
  await send(newer);
  await eventually(async () => expect(await pending()).toEqual([]));
  // A letter is settled once its own stage has taken the record, and the later stages follow.
  const expected = (await preview([...events, ...newer])).catalog;
  await eventually(async () => {
    expect(await catalog()).toEqual(expected);
    const exported = consumer.events.flatMap(({ dataset }) => dataset?.name.split('.').at(-1) ?? []);
    expect(new Set(exported)).toEqual(new Set(names));
  });
});

test('a snapshot whose facts were set aside removes nothing, and a bug in deciding ends only its run', async () => {
  const deployment = await deploy({ rules: SNAPSHOTS });
  const { plant, serve } = withBugs(deployment);
  serve();
  await deployment.send([writing('good_0'), writing('poison_1')]);

  plant({ in: 'engine/catalog/partition-writer', on: 'poison_2' });
  const cutShort = await deployment.send([writing('good_0', 1), writing('poison_2', 1)]);
  expect(codesIn(cutShort)).toEqual(expect.arrayContaining(['PROCESSING_FAILED', 'SNAPSHOT_NOT_APPLIED']));
  expect(cutShort.removals).toEqual([]);

  plant({ in: 'engine/runs/', on: 'poison_1' });
  expect(await deployment.send([writing('good_0', 2), writing('poison_2', 2)])).toMatchObject({
    gaps: [{ code: 'PROCESSING_FAILED', subject: 'deciding and making removals' }],
    removals: [],
  });

  plant();
  const mended = await deployment.send([writing('good_0', 3), writing('poison_2', 3)]);
  expect(mended.removals.map(({ ref }) => ref.name)).toContain('job_1');
});

test('a record that kills the process is set aside unread, and a replay passes over it', async () => {
  const deployment = await deploy({ kafka: { sessionTimeoutSeconds: 6 } });
  const { produce, accountedFor, catalog } = deployment;
  const { plant, pending, launch, serve } = withBugs(deployment);
  plant({ kills: true, on: 'poison_1' });
  const events = ['good_0', 'poison_1', 'good_2'].map((name) => writing(name));
  await produce(events);
  const statuses = [];
  while (statuses.at(-1) !== 0 && statuses.length < 5)
    statuses.push((await serve('--drain', '--roles', 'normalize').finished).status);
  expect(statuses).toEqual([null, null, null, 0]);

  serve();
  expect((await accountedFor(3)).flatMap(codesIn)).toEqual(['PROCESSING_FAILED']);
  expect(await pending()).toMatchObject([
    { letter: { code: 'PROCESSING_FAILED', hasCrashed: true }, original: { value: bytesOf(events[1]) } },
  ]);
  const replay = await launch('replay', '--from', 'source', '--json').finished;
  expect(codesIn(JSON.parse(replay.stdout).reports[0])).toContain('HISTORY_INCOMPLETE');
  expect(namesIn(await catalog()).datasets).toEqual(['good_0', 'good_2']);
});
