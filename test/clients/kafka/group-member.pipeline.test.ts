import { setTimeout as delay } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { Kafka } from '../../../src/clients/kafka/kafka.js';
import { groupHooks } from '../../../src/clients/kafka/protocol/group-hooks.js';
import { Health } from '../../../src/engine/monitor/health.js';
import { listenForProbes } from '../../../src/engine/monitor/server.js';
import { Outage } from '../../../src/runtime/errors.js';
import { sleep } from '../../../src/runtime/waiting.js';
import { reportProgress } from '../../../src/runtime/watchdog.js';
import { task } from '../../support/catalog.js';
import { eventually, service, uniqueName } from '../../support/deployment.js';
import { routesAt } from '../../support/monitoring.js';

const STUCK_AFTER_MS = 2000;

async function connect() {
  const settings = {
    brokers: service('KAFKA_BROKERS').split(','),
    clientId: 'test',
    sessionTimeoutSeconds: 30,
  };
  const kafka = await Kafka.connect(settings, task.log);
  onTestFinished(() => kafka.close());
  return kafka;
}

async function newTopic({ admin }) {
  const name = uniqueName();
  await admin.create({ name, partitions: 1, settings: {} });
  await admin.ready(name);
  return name;
}

test('only a consumer that hangs, in its handler or in fetching, fails the liveness probe', async () => {
  const kafka = await connect();
  const topic = await newTopic(kafka);
  await kafka.producer.send(topic, [{ partition: 0, key: null, value: Buffer.from('record') }]);
  let release;
  const released = new Promise((resolve) => (release = resolve));
  const handlers = {
    idle: async () => {},
    unassigned: async () => {},
    async slow({ signal }) {
      while (!signal.aborted) await delay(100).then(reportProgress);
    },
    pausing: ({ signal }) => sleep(3_600_000, signal),
    waiting: () => Promise.reject(new Outage('No answer from https://me:hunter2@example.invalid')),
    hanging: () => released,
    'not fetching': async () => {},
  };
  const groupOf = (stage) => `${topic}.${stage === 'unassigned' ? 'idle' : stage}`;
  const stop = new AbortController();
  const consumers = Object.entries(handlers).map(([stage, handle]) => {
    const member = kafka.member({ group: groupOf(stage), topics: [topic], concurrency: 1, handle });
    return { stage, vitals: member.vitals, ended: member.run(stop.signal) };
  });
  const health = new Health(new AbortController().signal, STUCK_AFTER_MS);
  health.serving(consumers);
  const server = await listenForProbes(
    { host: '127.0.0.1', port: 0 },
    { health: () => health.report() },
    task.log,
  );
  onTestFinished(async () => {
    release();
    stop.abort();
    server.close();
    await Promise.all(consumers.map(({ ended }) => ended));
  });
  const { livez, readyz } = routesAt(server.address().port);
  const statesIn = (report) => Object.fromEntries(report.consumers.map(({ stage, state }) => [stage, state]));
  const alive = { idle: 'idle', unassigned: 'idle', slow: 'working', pausing: 'working', waiting: 'waiting' };

  await eventually(() => expect(consumers.every(({ vitals }) => vitals.hasJoined)).toBe(true));
  groupHooks.get(groupOf('not fetching')).fetch = (_, fetch) => released.then(fetch);
  await eventually(async () => {
    const report = await livez();
    expect(statesIn(report)).toEqual({ ...alive, hanging: 'stuck', 'not fetching': 'stuck' });
    expect(report).toMatchObject({ status: 503, live: false });
    const [idle, unassigned, , , waiting] = report.consumers;
    expect(idle.partitions + unassigned.partitions).toBe(1);
    expect(waiting.waitingFor).toBe('No answer from https://***@example.invalid');
  });
  expect((await readyz()).status).toBe(503);

  release();
  await eventually(async () => expect((await livez()).status).toBe(200));
  expect((await readyz()).status).toBe(200);
});

test('counting the partitions of one topic does not empty an answer about another', async () => {
  const kafka = await connect();
  const topic = await newTopic(kafka);
  // Made by another client, so that this one's metadata lacks it.
  const other = await newTopic(await connect());
  const { admin } = kafka;
  for (let round = 0; round < 30; round += 1) {
    const answers = [admin.extents(topic), admin.metadataOf(topic, topic, 0), admin.partitionCounts([other])];
    expect(await Promise.all(answers)).toEqual([
      [{ partition: 0, start: 0, end: 0 }],
      undefined,
      new Map([[other, 1]]),
    ]);
  }
});
