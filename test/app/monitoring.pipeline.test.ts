import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { ROOT } from '../support/cli.js';
import { deploy, eventually, service } from '../support/deployment.js';
import { runEvent, table } from '../support/events.js';
import { monitorOf } from '../support/monitoring.js';
import { relayToBroker } from '../support/relay.js';

const read = (path) => readFileSync(join(ROOT, path), 'utf8');
const metricsIn = (text) => new Set(text.match(/\btributary_\w+/g));

test('serve is live and not ready while it waits for Kafka, and says what for', async () => {
  const relay = await relayToBroker(service('KAFKA_BROKERS'));
  const { configure, serve, cli } = await deploy();
  configure({ kafka: { brokers: relay.address }, settings: { monitoring: { port: '${PORT:-0}' } } });
  relay.cut();
  const server = serve('--roles', 'merge');
  const { url, livez, readyz, scrape } = await monitorOf(server);
  await eventually(async () =>
    expect(await livez()).toMatchObject({
      status: 200,
      state: 'starting',
      waitingFor: expect.stringContaining(`Kafka at ${relay.address}`),
    }),
  );
  expect(await readyz()).toMatchObject({ status: 503, ready: false });
  expect((await scrape()).sum('process_resident_memory_bytes')).toBeGreaterThan(0);
  expect((await fetch(`${url}/healthz`)).status).toBe(404);
  expect((await fetch(`${url}/livez`, { method: 'POST' })).status).toBe(405);

  configure({ settings: { monitoring: { port: Number(new URL(url).port) } } });
  expect(await cli('serve')).toMatchObject({ status: 2, stderr: expect.stringContaining('(monitoring)') });

  relay.restore();
  await eventually(async () =>
    expect(await readyz()).toMatchObject({
      status: 200,
      consumers: [{ stage: 'merge', state: 'idle', partitions: 2 }],
    }),
  );
  expect((await scrape()).sum('tributary_kafka_up')).toBe(1);

  relay.cut();
  await eventually(async () =>
    expect(await readyz()).toMatchObject({ status: 200, consumers: [{ state: 'waiting', partitions: 0 }] }),
  );
  const { sum } = await scrape();
  expect([sum('tributary_kafka_up'), sum('tributary_lag')]).toEqual([0, undefined]);
  expect((await server.stop()).status).toBe(0);
});

test('the metrics follow events through a missing stage, an outage and a restart', async () => {
  const { serve, produce, accountedFor, sandbox, connection, prefix, topic } = await deploy({
    settings: { monitoring: { port: 0 } },
  });
  const front = await monitorOf(serve('--roles', 'normalize,merge,resolve'));
  await produce([runEvent({ inputs: [table('a')] }), 'not JSON']);
  await eventually(async () => {
    const { sum } = await front.scrape();
    const counted = (what) => sum(`tributary_records_${what}_total`, { stage: 'normalize.etl' });
    expect(['in', 'out', 'rejected'].map(counted)).toEqual([2, 1, 1]);
    expect(sum('tributary_dead_letters_total')).toBe(1);
    expect(sum('tributary_lag', { stage: 'normalize.etl', topic, prefix })).toBe(0);
    // Resolve must be done before Blindata fails, or the sinks would wait for it.
    for (const stage of ['merge', 'resolve']) expect(sum('tributary_lag', { stage })).toBe(0);
    for (const stage of ['sink', 'sink-flows']) expect(sum('tributary_lag', { stage })).toBeGreaterThan(0);
    expect(sum('tributary_cache_lookups_total', { cache: 'catalog', result: 'miss' })).toBeGreaterThan(0);
  });

  sandbox.addFault({ status: 503 });
  const first = serve('--roles', 'sink');
  const sink = await monitorOf(first);
  await eventually(async () => {
    const health = await sink.readyz();
    expect(health).toMatchObject({ status: 200, live: true });
    expect(health.consumers).toContainEqual(
      expect.objectContaining({
        stage: 'sink',
        state: 'waiting',
        waitingFor: expect.stringContaining('503'),
      }),
    );
    expect(health.consumers).toContainEqual(
      expect.objectContaining({ stage: 'sink-flows', waitingFor: 'The stage sink' }),
    );
    expect(JSON.stringify(health)).not.toContain(connection.apiKey);
    expect((await sink.scrape()).sum('tributary_consumer_outage_seconds', { stage: 'sink' })).toBeGreaterThan(
      0,
    );
  });

  sandbox.clearFaults();
  const [report] = await accountedFor(2);
  const { text, samples } = await eventually(async () => {
    const scrape = await sink.scrape();
    const { sum } = scrape;
    expect(sum('tributary_gaps_total', { code: report.gaps[0].code })).toBe(1);
    expect(sum('tributary_runs_total', { definition: 'etl', status: 'ERROR' })).toBe(0);
    expect(sum('tributary_objects_total', { kind: 'entities', outcome: 'created' })).toBe(2);
    const creations = { connection: 'sandbox', route: 'entities.route', method: 'POST', status: '2xx' };
    expect(sum('tributary_blindata_calls_total', creations)).toBe(2);
    expect(sum('tributary_blindata_calls_total', { status: '5xx' })).toBeGreaterThan(0);
    expect(sum('tributary_blindata_call_seconds_count')).toBe(sum('tributary_blindata_calls_total'));
    expect(sum('tributary_consumer_outage_seconds')).toBe(0);
    return scrape;
  });

  for (const { expr } of parse(read('helm/alerts.yaml')).groups[0].rules) {
    const [, grouping] = /by \((.*?)\)/.exec(expr);
    for (const name of metricsIn(expr)) {
      const { labels } = samples.find((one) => one.name === name) ?? expect.fail(`${name} is not scraped`);
      // Prometheus adds the namespace.
      expect(['namespace', ...Object.keys(labels)]).toEqual(expect.arrayContaining(grouping.split(', ')));
    }
    for (const [, name, label, values] of expr.matchAll(/(\w+)\{(\w+)=~?"(.*?)"/g))
      for (const value of values.split('|'))
        expect(
          samples.some((one) => one.name === name && one.labels[label] === value),
          value,
        ).toBe(true);
  }
  expect(metricsIn(read('docs/guides/monitoring.md'))).toEqual(metricsIn(text.match(/^# TYPE .*/gm).join()));

  await first.stop();
  const second = await monitorOf(serve('--roles', 'sink'));
  const ageAt = async ({ scrape }) => (await scrape()).sum('tributary_last_good_run_age_seconds');
  const sinceReport = () => (Date.now() - Date.parse(report.finishedAt)) / 1000;
  await eventually(async () => {
    const [before, age, after] = [sinceReport(), await ageAt(second), sinceReport()];
    expect(age).toBeGreaterThanOrEqual(before);
    expect(age).toBeLessThanOrEqual(after);
  });
  expect(await ageAt(front)).toBeUndefined();
});
