import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { inputsOf } from '../../src/engine/progress.js';
import { openLineageSink } from '../../src/sinks/openlineage/plugin.js';
import { codesIn, namesIn, preview } from '../support/catalog.js';
import { EXAMPLE_GRAPH, JOB } from '../support/dataform.js';
import { deploy, eventually } from '../support/deployment.js';
import {
  asserted,
  CLEANING,
  columnLineage,
  dropped,
  from,
  runEvent,
  schema,
  table,
} from '../support/events.js';
import { endpoint } from '../support/export.js';
import { addressOf, tokenOf } from '../support/http.js';

const type = 'OPENLINEAGE';
const copy = (input, output, at = 0) =>
  runEvent({
    at,
    job: `to_${output}`,
    inputs: [asserted(table(input), { 'not_null n': true })],
    outputs: [table(output, { ...schema('n:int'), ...columnLineage({ n: [from(table(input), 'n')] }) })],
  });

/** Resolves once the destination has committed all that there is. */
const caughtUp = ({ pipeline: { progress }, prefix }, name) =>
  eventually(async () => {
    for (const input of [progress.merge, ...inputsOf(prefix, openLineageSink.stages[0], name)])
      expect(await progress.lag(input)).toBe(0);
  });

test('with no Blindata: changes only, removals, a crawl, a later destination, refusals and replays', async () => {
  const rules = { ...CLEANING, quality: { enabled: true } };
  const live = { outputOptions: { dryRun: false } };
  const toFile = { name: 'file', type, file: 'out.ndjson' };
  const deployment = await deploy({
    jobs: { etl: { ...rules, ...live }, trial: { outputOptions: { dryRun: true } } },
    crawls: { dataform: { configuration: { ...JOB, ...live } } },
    job: { removalGraceSeconds: 0 },
    settings: { connections: [], destinations: [toFile] },
  });
  const { serve, send, submit, drain, configure, json, cli, folder, emptyRedis } = deployment;
  const lines = () => readFileSync(join(folder.path, 'out.ndjson'), 'utf8').trimEnd().split('\n');
  const shown = (events) => preview(events, { ...rules, allowedJobNamespaces: ['*'] });
  const events = [copy('a', 'b'), copy('b', 'c')];

  await submit(events, 'etl');
  await submit([runEvent({ namespace: 'trial', outputs: [table('secret')] })], 'trial');
  await drain();
  expect((await shown(lines())).catalog).toEqual((await shown(events)).catalog);

  // A later destination gets all, with Redis emptied too, and the first gets nothing more.
  const first = lines();
  const consumer = await endpoint(({ dataset }) =>
    dataset?.name.endsWith('.c') ? [422, {}, 'not this'] : 200,
  );
  configure({
    settings: {
      connections: [],
      destinations: [toFile, { name: 'later', type, url: consumer.url, events: 'STATIC', jobs: ['etl'] }],
    },
  });
  await emptyRedis();
  serve();
  await caughtUp(deployment, 'later');
  expect(lines()).toEqual(first);
  expect(consumer.events).toHaveLength(first.length - 1);
  expect((await json('reports', '--destination', 'later')).exports.flatMap(codesIn)).toEqual([
    'EXPORT_REFUSED',
  ]);
  expect((await json('dead-letters', 'list')).deadLetters).toMatchObject([
    { code: 'EXPORT_REFUSED', destination: 'later', message: expect.stringContaining('422: not this') },
  ]);
  consumer.answer = () => 200;
  await json('dead-letters', 'retry');
  await eventually(() => expect(consumer.events).toHaveLength(first.length));
  expect(consumer.events.map((event) => JSON.stringify(event.dataset ?? event.job)).sort()).toEqual(
    first
      .map((line) => JSON.parse(line))
      .map((event) => JSON.stringify(event.dataset ?? event.job))
      .sort(),
  );

  expect((await send(events, 'etl')).status).toBe('SUCCESS');
  expect((await json('replay', '--from', 'source', '--job', 'etl')).reports).toMatchObject([
    { status: 'SUCCESS' },
  ]);
  await caughtUp(deployment, 'later');
  expect(consumer.events).toHaveLength(first.length);

  const { exports } = await json('replay', '--from', 'catalog', '--destination', 'later');
  expect(exports).toMatchObject([{ status: 'SUCCESS', sent: { datasets: 3, jobs: 2, results: 2 } }]);
  expect((await shown(consumer.events.slice(first.length))).catalog).toEqual((await shown(events)).catalog);

  const tidying = await send([runEvent({ job: 'tidy', at: 5, outputs: [dropped(table('c'))] })], 'etl');
  expect(tidying.removals).toMatchObject([{ reason: 'DROPPED' }]);
  await eventually(async () =>
    expect(await shown(lines())).toMatchObject({ datasets: ['a', 'b'], columns: ['a.n > b.n'] }),
  );

  const crawled = await cli('send', folder.save('graph.json', EXAMPLE_GRAPH), '--wait');
  expect(crawled.status, crawled.stderr).toBe(0);
  await caughtUp(deployment, 'file');
  await caughtUp(deployment, 'later');
  expect((await shown(lines())).columns.length).toBeGreaterThan(5);
  expect((await shown(consumer.events)).columns).toEqual(['a.n > b.n']);
});

test('our own output is counted and not read, by topic or by HTTP, and a killed exporter loses nothing', async () => {
  const relay = await endpoint(() => new Promise(() => undefined));
  const deployment = await deploy({ job: { token: tokenOf('etl') }, kafka: { sessionTimeoutSeconds: 6 } });
  const { serve, configure, submit, topic, accountedFor, json } = deployment;
  const destinations = [
    { name: 'topic', type, topic, events: 'RUN' },
    { name: 'http', type, url: relay.url },
  ];
  configure({ settings: { http: { port: 0 }, destinations } });
  const address = await addressOf(serve('--roles', 'receive,normalize,merge,resolve,sink'));
  const doomed = serve('--roles', 'export');
  const asked = new Promise((resolve) => (relay.answer = () => (resolve(), new Promise(() => undefined))));
  await submit([copy('a', 'b')]);
  await asked;
  await caughtUp(deployment, 'topic');
  await doomed.stop('SIGKILL');

  relay.answer = async (event) => {
    const headers = { Authorization: `Bearer ${tokenOf('etl')}`, 'Content-Type': 'application/json' };
    return (
      await fetch(`${address}/api/v1/lineage`, { method: 'POST', headers, body: JSON.stringify(event) })
    ).status;
  };
  serve('--roles', 'export');
  const reports = await accountedFor(1 + 3 + 3);
  const own = reports.flatMap(({ gaps }) => gaps);
  expect(own.map(({ code }) => code)).toEqual(own.map(() => 'OWN_EVENT'));
  expect(own.reduce((sum, { count }) => sum + count, 0)).toBe(6);
  await caughtUp(deployment, 'http');
  expect((await preview(relay.events)).columns).toEqual(['a.n > b.n']);
  expect((await json('status')).deadLetters).toBe(0);
  expect(namesIn((await json('preview', '--topic', topic)).catalog)).toMatchObject({
    jobs: ['to_b'],
    columns: ['a.n > b.n'],
  });
});
