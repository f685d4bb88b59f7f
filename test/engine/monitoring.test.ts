import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { parse } from 'yaml';
import { loadConfig } from '../../src/app/config/load.js';
import { GroupMember } from '../../src/clients/kafka/consumer.js';
import { ConsumerHealth } from '../../src/clients/kafka/consumer-health.js';
import { Health } from '../../src/engine/monitor/health.js';
import { readRunStates } from '../../src/engine/monitor/monitor.js';
import { Progress } from '../../src/engine/progress.js';
import { RunReducer } from '../../src/engine/runs/state.js';
import { gap } from '../../src/model/gaps.js';
import { Outage } from '../../src/runtime/errors.js';
import { registry } from '../../src/runtime/metrics.js';
import { retry } from '../../src/runtime/waiting.js';
import { currentWatchdog } from '../../src/runtime/watchdog.js';
import { BlindataClient } from '../../src/sinks/blindata/client/client.js';
import { task } from '../support/catalog.js';
import { ROOT, scratchFolder } from '../support/cli.js';
import { sandboxTenant } from '../support/tenant.js';

const MINUTE_MS = 60_000;
const read = (path) => readFileSync(join(ROOT, path), 'utf8');

/** Gives the function that moves the clock on. Timers stay real. */
function stopClock() {
  let now = 0;
  const spy = vi.spyOn(performance, 'now').mockImplementation(() => now);
  onTestFinished(() => spy.mockRestore());
  return (milliseconds) => (now += milliseconds);
}

function watchedBatch() {
  const [vitals, cancel] = [new ConsumerHealth(), new AbortController()];
  const batch = { signal: cancel.signal, log: task.log.child({}) };
  let watchdog;
  void vitals.watch(() => new Promise(() => (watchdog = currentWatchdog())));
  onTestFinished(() => cancel.abort());
  return {
    batch,
    inBatch: (work) => watchdog.watch(work),
    condition: () => vitals.condition(10 * MINUTE_MS),
  };
}

function load(settings, variables = {}) {
  const file = scratchFolder().save('tributary.yaml', {
    kafka: { brokers: 'kafka.invalid:9092' },
    redis: { url: 'redis://redis.invalid' },
    jobs: [{ name: 'etl', type: 'OPENLINEAGE', configuration: { allowedJobNamespaces: ['etl'] } }],
    ...settings,
  });
  return loadConfig(file, variables, task.log);
}

test('monitoring is off unless asked for, and its port may be a variable', async () => {
  expect((await load({})).monitoring).toBeUndefined();
  expect((await load({ monitoring: {} })).monitoring).toEqual({ host: '127.0.0.1', port: 9464 });
  expect((await load({ monitoring: { port: '${P}' } }, { P: '9100' })).monitoring.port).toBe(9100);
});

const sentinel = { sentinels: 'a.invalid:26379', masterName: 'cache' };

test.each([
  [{}, 'redis.url is required, or else sentinel'],
  [{ url: 'redis://redis.invalid', sentinel }, 'redis takes url or sentinel, not both'],
  [{ url: 'rediss://redis.invalid', tls: false }, 'redis.tls must not be false'],
  [{ sentinel: { ...sentinel, sentinels: 'a.invalid' } }, 'redis.sentinel.sentinels[0] must be host:port'],
  [{ sentinel: { ...sentinel, name: 'cache' } }, 'redis.sentinel.name is not a known key'],
])('redis: %j is refused', async (redis, problem) => {
  await expect(load({ redis })).rejects.toThrow(problem);
});

test('a process is ready once its consumers have joined, through a rebalance, and until it stops', () => {
  const [stop, vitals] = [new AbortController(), new ConsumerHealth()];
  const health = new Health(stop.signal);
  const steps = [
    () => {},
    () => health.serving([{ stage: 'merge', vitals }]),
    () => vitals.joined(0),
    () => vitals.left(),
    () => vitals.crashed(new Error('Kafka is down')),
    () => stop.abort(),
  ];
  const reports = steps.map((step) => (step(), health.report()));
  expect(reports.map(({ ready }) => ready)).toEqual([false, false, true, true, true, false]);
  expect(reports.every(({ live }) => live)).toBe(true);
});

test('an outage counts from its first failure, and is over when a long batch gets on again', async () => {
  const advance = stopClock();
  const { batch, inBatch, condition } = watchedBatch();
  let attempts = 0;
  const work = () => {
    advance(MINUTE_MS);
    return (attempts += 1) <= 20 ? Promise.reject(new Outage('Down')) : new Promise(() => {});
  };
  void inBatch(() => retry(work, { ...batch, pause: async () => {} }));
  await vi.waitFor(() => expect(attempts).toBe(21));
  expect(condition()).toMatchObject({ state: 'waiting', wait: { reason: 'Down', since: MINUTE_MS } });
  advance(2 * MINUTE_MS);
  expect(condition().state).toBe('working');
  advance(10 * MINUTE_MS);
  expect(condition().state).toBe('stuck');
});

test('a batch is alive while it waits for an earlier stage, also under a signal of its own', async () => {
  const advance = stopClock();
  const { batch, inBatch, condition } = watchedBatch();
  const committed = vi.fn(async () => (advance(4 * MINUTE_MS), new Map()));
  const progress = new Progress(
    { extents: async () => [{ partition: 0, start: 0, end: 1 }], committed },
    't',
  );
  const signal = AbortSignal.any([batch.signal]);
  inBatch(() => progress.passed([{ ...progress.merge, stage: 'sink' }], { ...batch, signal })).catch(
    () => {},
  );
  await vi.waitFor(() => expect(committed.mock.calls.length).toBeGreaterThan(3));
  expect(condition()).toMatchObject({
    state: 'waiting',
    wait: { reason: 'The stage sink', isOutage: false },
  });
});

test("a batch is alive while its call is queued behind another's Retry-After", async () => {
  const advance = stopClock();
  const { sandbox, connection } = await sandboxTenant();
  const client = new BlindataClient({ ...connection, timeoutSeconds: 30, concurrency: 1, pageSize: 1 });
  sandbox.addFault({ status: 429, retryAfter: '3600' });
  const [paused, queued] = [watchedBatch(), watchedBatch()];
  const call = ({ batch, inBatch }) =>
    inBatch(() => client.for(batch).systems.create({ name: 'a' })).catch(() => {});
  await call(paused);
  void [call(paused), call(queued)];
  await vi.waitFor(() => expect(paused.condition().wait?.reason).toContain('Retry-After'));
  advance(50 * MINUTE_MS);
  expect([paused, queued].map(({ condition }) => condition().state)).toEqual(['waiting', 'working']);
});

test("a consumer's backoff starts over after a healthy spell, and not after a short one", async () => {
  const advance = stopClock();
  const spellsMs = [0, 1000, MINUTE_MS, 0];
  const consumer = () => {
    const listeners = {};
    const succeed = async () => {};
    return {
      events: { FETCH: 'fetch', CRASH: 'crash' },
      on: (event, listener) => (listeners[event] = listener),
      connect: succeed,
      subscribe: succeed,
      disconnect: succeed,
      async run() {
        listeners.fetch();
        advance(spellsMs.shift());
        listeners.fetch();
        listeners.crash({ payload: { error: new Error('Crashed') } });
      },
    };
  };
  const [stop, attempts] = [new AbortController(), []];
  const log = { debug() {}, warn: ({ attempt }) => attempts.push(attempt) === 4 && stop.abort() };
  await new GroupMember({ consumer }, {}, { sessionTimeout: 1000 }, { group: 'merge' }, log).run(stop.signal);
  expect(attempts).toEqual([1, 2, 1, 2]);
});

test('a run is good if it accepted an event and had no error', () => {
  const ledger = new RunReducer();
  const goodAtAfter = (at, event) => {
    const apply = (entry) => ledger.apply({ definition: 'etl', dryRun: false, at, entry }, String(at));
    apply({ type: 'read', source: 't', windowLimit: 9, batches: [], events: [{ offset: at, ...event }] });
    apply({ type: 'close', run: ledger.states[0].runs[0].id });
    return ledger.states[0].goodAt;
  };
  const [refused, warned] = ['WRITE_REFUSED', 'INVALID_FACET'].map((code) => ({
    gaps: [gap(code, 'a', 'b')],
  }));
  const runs = [refused, refused, warned, { rejected: true }, refused, {}];
  expect(runs.map((event, index) => goodAtAfter(index + 1, event))).toEqual([1, 1, 3, 3, 3, 6]);
});

test('the age of a good run is told only for the current books that are held now', async () => {
  const { definitions } = await load({});
  const agesAfter = async (books) => {
    readRunStates(books, definitions);
    const { values } = await registry.getSingleMetric('tributary_last_good_run_age_seconds').get();
    return values.map(({ labels, value }) => [labels.definition, Math.floor(value / 3600)]);
  };
  const book = (definition, dryRun, hours) => ({
    definition,
    dryRun,
    goodAt: Date.now() - hours * 3_600_000,
  });
  const books = [book('etl', true, 1), book('etl', false, 2), book('gone', true, 3)];
  expect(await agesAfter(books)).toEqual([['etl', 1]]);
  expect(await agesAfter([])).toEqual([]);
});

test('each alert has an entry in the runbook, is kept to one deployment, and is tested both ways', () => {
  const { rules } = parse(read('helm/alerts.yaml')).groups[0];
  const entries = Array.from(
    read('docs/guides/monitoring.md').matchAll(/^### (Tributary\w+)$/gm),
    ([, name]) => name,
  );
  expect(rules.map(({ alert }) => alert)).toEqual(entries);
  const cases = parse(read('test/deploy/alerts.test.yaml')).tests.flatMap((one) => one.alert_rule_test);
  for (const { alert, expr } of rules) {
    expect(expr.match(/by \(namespace, kafka, prefix\b/g)).toHaveLength(expr.match(/tributary_/g).length);
    const fires = cases.filter((one) => one.alertname === alert).map((one) => one.exp_alerts.length > 0);
    expect(new Set(fires), alert).toEqual(new Set([true, false]));
  }
});
