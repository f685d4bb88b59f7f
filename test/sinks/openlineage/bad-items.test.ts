import { describe, expect, test, vi } from 'vitest';
import { HttpTransport } from '../../../src/sinks/openlineage/http.js';
import { OpenLineageDestinationSettings } from '../../../src/sinks/openlineage/settings.js';
import { TopicTransport } from '../../../src/sinks/openlineage/topic.js';
import { bigQuerySandbox, exportedDataset } from '../../support/bigquery.js';
import { task } from '../../support/catalog.js';
import { endpoint } from '../../support/export.js';

const event = (name) => ({ ids: [], about: { type: 'dataset', namespace: 'db', name }, json: { name } });
const NAMES = ['poison', 'a', 'b', 'c', 'd'];

describe('over HTTP', () => {
  const over = (url) =>
    new HttpTransport(
      OpenLineageDestinationSettings.parse({ name: 'out', type: 'OPENLINEAGE', url, concurrency: 1 }),
    );

  test.each([
    ['first among others', NAMES],
    ['alone', ['poison']],
  ])('an event that keeps getting 500 is set aside, if it comes %s', async (_, names) => {
    const { url, events } = await endpoint(({ name }) => (!name ? 400 : name === 'poison' ? 500 : 200));
    expect(await over(url).send(names.map(event), task)).toEqual([
      { event: event('poison'), message: expect.stringContaining('answered 500'), hasFailed: true },
    ]);
    expect(new Set(events.map(({ name }) => name))).toEqual(new Set(names.slice(1)));
  });

  test('500 for every event is an outage, even if the consumer still refuses an empty object', async () => {
    const consumer = await endpoint();
    const transport = over(consumer.url);
    await transport.send([event('a')], task);
    consumer.answer = ({ name }) => (!name ? 400 : consumer.requests.length < 9 ? 500 : 200);
    expect(await transport.send([event('b')], task)).toEqual([]);
    expect(consumer.events.at(-1)).toEqual({ name: 'b' });
  });
});

describe('to a topic', () => {
  function over(failureOf) {
    const written = [];
    const write = async (records) => {
      const type = records.map(({ value }) => failureOf(JSON.parse(value).name)).find(Boolean);
      if (type) throw new Error('Cannot write', { cause: Object.assign(new Error(type), { type }) });
      written.push(...records.map(({ value }) => JSON.parse(value).name));
    };
    const transport = Object.assign(new TopicTransport('out', {}), {
      kafka: { close: vi.fn() },
      topic: { partitionOf: () => 0, fits: () => true, write },
    });
    return { written, send: () => transport.send(NAMES.map(event), task) };
  }

  test('a record that the broker will not have is set aside, and the others keep their order', async () => {
    const { written, send } = over((name) => name === 'b' && 'INVALID_RECORD');
    expect(await send()).toMatchObject([{ event: event('b'), hasFailed: true }]);
    expect(written).toEqual(['poison', 'a', 'c', 'd']);
  });

  test('any other error is an outage', async () => {
    await expect(over(() => 'NOT_ENOUGH_REPLICAS').send()).rejects.toThrow('Cannot write');
  });
});

describe('to BigQuery', () => {
  const batch = { subjects: ['a', 'poison', 'b'].map((name) => exportedDataset(name, ['id'])) };

  test('rows that keep getting 500 are set aside at the second write, and the others merged', async () => {
    const google = await bigQuerySandbox();
    google.addFault({ bodyIncludes: 'poison', status: 500 });
    const destination = google.start();
    await expect(destination.write(batch)).rejects.toThrow('500');
    expect(await destination.write(batch)).toMatchObject([
      { id: batch.subjects[1].id, content: expect.stringContaining('poison'), hasFailed: true },
    ]);
    expect(google.jobs('query').length).toBeGreaterThanOrEqual(2);
  });

  test('500 for every job is an outage', async () => {
    const google = await bigQuerySandbox();
    google.addFault({ method: 'POST', path: '/jobs', status: 500 });
    const destination = google.start();
    for (let count = 0; count < 3; count += 1) await expect(destination.write(batch)).rejects.toThrow('500');
  });
});
