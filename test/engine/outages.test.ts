import { expect, onTestFinished, test, vi } from 'vitest';
import { GoogleError } from '../../src/clients/google/errors.js';
import { ConsumerHealth } from '../../src/clients/kafka/consumer-health.js';
import { MemoryCache } from '../../src/clients/redis/cache.js';
import { Health } from '../../src/engine/monitor/health.js';
import { Outages } from '../../src/engine/monitor/heartbeats.js';
import { problemsIn, setAside } from '../../src/engine/monitor/problems.js';
import { Outage } from '../../src/runtime/errors.js';
import { Failures, failures } from '../../src/runtime/failures.js';
import { retry } from '../../src/runtime/waiting.js';
import { task } from '../support/catalog.js';

const NOON = Date.UTC(2026, 0, 1, 12);
const SINK = { group: 'site.sink' };
const DENIED = new Outage('Blindata answered 401 to GET /api/v1/systems');

/** One process, on a clock that only its failures move. */
function processWith(cache = new MemoryCache()) {
  const [own, outages] = [new Failures(), new Outages('site', cache, ['Blindata'])];
  const fail = (work, error = DENIED, bindings: object = SINK) => {
    own.failed(work, error, task.log.child(bindings));
    vi.advanceTimersByTime(2000);
  };
  return { own, fail, outages: () => outages.among(own.current()) };
}

function stopClock() {
  vi.useFakeTimers({ toFake: ['Date', 'performance'], now: NOON });
  onTestFinished(() => vi.useRealTimers());
}

test.each([
  [DENIED, SINK, 'sink', 'Blindata'],
  [DENIED, { definition: 'etl', run: 'a' }, 'sink-runs', 'Blindata'],
  [new Outage('Redis cannot be used'), { destination: 'hub' }, 'export.hub', 'Redis'],
  [new GoogleError('BigQuery answered 403'), { group: 'site.export.bq' }, 'export.bq', 'Destination bq'],
  [
    new GoogleError('Dataform answered 503'),
    { group: 'site.crawl', definition: 'a' },
    'crawl',
    'Google Cloud',
  ],
  [new Outage('The schema registry did not register a'), SINK, 'sink', 'Schema registry'],
  [new Error("Kafka's ACLs do not allow Read on group site.sink"), SINK, 'sink', 'Kafka'],
  [new Outage('Kafka at a:9092 cannot be reached'), {}, 'serve', 'Kafka'],
  [
    new Outage("The stage waits for the end of Blindata's Retry-After"),
    { stage: 'sink' },
    'sink',
    'Blindata',
  ],
  [new TypeError('a is undefined'), SINK, 'sink', 'Tributary'],
])('%s under %j is an outage once it has failed again', async (error, bindings, stage, service) => {
  stopClock();
  const { fail, outages } = processWith();
  fail(fail, error, bindings);
  expect(await outages()).toEqual([]);
  fail(fail, error, bindings);
  expect(await outages()).toEqual([{ stage, service, message: error.message, since: NOON }]);
});

test('an outage keeps its start through a rebalance and a takeover, and a later one has its own', async () => {
  stopClock();
  const cache = new MemoryCache();
  const [first, second] = [processWith(cache), processWith(cache)];
  const [batch, again] = [{}, {}];
  first.fail(batch);
  first.fail(batch);
  await first.outages();
  first.own.forget(batch);
  expect(await first.outages()).toEqual([]);
  second.fail(again);
  expect(await second.outages()).toMatchObject([{ since: NOON }]);

  await cache.delete(['outage-onset:sink:Blindata']);
  expect(await second.outages()).toMatchObject([{ since: NOON }]);
  second.own.mended(again);
  expect(await second.outages()).toEqual([]);
  const later = Date.now();
  second.fail(again);
  second.fail(again);
  expect(await second.outages()).toMatchObject([{ since: later }]);
});

test('no secret is in an outage, and no long text', async () => {
  stopClock();
  const { fail, outages } = processWith();
  const error = new Outage('Redis cannot be used', {
    cause: new Error(`redis://user:hunter2@cache ${'word '.repeat(9000)}`),
  });
  fail(fail, error);
  fail(fail, error);
  const [{ message }] = await outages();
  expect(message).not.toContain('hunter2');
  expect(message.length).toBeLessThan(1000);
});

test("a consumer's failure is over when it fetches, although its loop never returns", async () => {
  const vitals = new ConsumerHealth();
  const attempts = [Promise.reject(DENIED), new Promise(() => {})];
  void retry(() => attempts.shift(), { ...task, pause: async (error) => vitals.crashed(error) });
  await vi.waitFor(() => expect(attempts).toEqual([]));
  expect(failures.current()).toMatchObject([{ error: DENIED }]);
  vitals.fetched();
  expect(failures.current()).toEqual([]);
});

test('a stuck batch is named by its partition, since its last sign of life', async () => {
  stopClock();
  const [health, vitals] = [new Health(new AbortController().signal), new ConsumerHealth()];
  health.serving([{ stage: 'merge', vitals }]);
  let finish;
  const batch = vitals.watch(() => new Promise((resolve) => (finish = resolve)), 'facts[3]');
  const problems = () => problemsIn([{ process: 'pod:1', outages: [], stuck: health.stuck() }]);
  vi.advanceTimersByTime(11 * 60_000);
  expect(problems()).toMatchObject([
    { kind: 'STUCK', subject: 'A batch of facts[3]', stages: ['merge'], since: '2026-01-01T12:00:00.000Z' },
  ]);
  finish();
  await batch;
  expect(problems()).toEqual([]);
});

test('an object that is set aside is one problem, since its first failure', () => {
  const letter = (code, since, message) => ({
    code,
    subject: 'orders',
    message,
    since,
    source: { timestamp: 0 },
  });
  const letters = [
    letter('WRITE_FAILED', NOON, 'Blindata answered 500'),
    letter('INVALID_JSON', undefined, 'Not JSON'),
    letter('WRITE_FAILED', NOON + 1000, 'Blindata answered 502'),
  ];
  expect(setAside(letters)).toMatchObject([
    { subject: 'orders', message: 'WRITE_FAILED: Blindata answered 502', since: '2026-01-01T12:00:00.000Z' },
  ]);
});
