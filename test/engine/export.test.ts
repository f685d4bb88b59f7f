import { describe, expect, test } from 'vitest';
import { loadConfig } from '../../src/app/config/load.js';
import { MemoryCache } from '../../src/clients/redis/cache.js';
import { accessOf } from '../../src/engine/access.js';
import { ChangeReader } from '../../src/engine/export/changes.js';
import { ChangeBuffer } from '../../src/engine/export/batch-writer.js';
import { DedupStore } from '../../src/engine/export/dedup-store.js';
import { task } from '../support/catalog.js';
import { scratchFolder } from '../support/cli.js';

const PARTITION = { topic: 'catalog', partition: 0 };
const change = (version, content, id = 'a') => ({
  kind: 'subject',
  source: PARTITION,
  item: { id, version: String(version), changedAt: version, edges: [content] },
});

describe('what has been sent', () => {
  const sentOnce = async () => {
    const cache = new MemoryCache();
    const openAt = (committed) => DedupStore.open(cache, 'out', [{ ...PARTITION, committed }]);
    await (await openAt(10)).remember([change(5, 'A')], [{ ...PARTITION, next: 20 }]);
    const verdictOn = async (one, committed) =>
      Object.entries(await (await openAt(committed)).compare([one])).find(([, some]) => some.length > 0)[0];
    return { openAt, verdictOn };
  };

  test.each([
    ['the same again', change(6, 'A'), 20, 'unchanged'],
    ['the same after a crash before the commit', change(5, 'A'), 10, 'unchanged'],
    ['something else', change(6, 'B'), 20, 'changed'],
    ['the same version under another rule', change(5, 'B'), 20, 'changed'],
    ["a former owner's late write", change(4, 'B'), 20, 'outranked'],
    ['the same, when the cache has missed a write', change(8, 'A'), 30, 'changed'],
    ['the same, after a reset of the offsets', change(5, 'A'), 0, 'changed'],
    ['the same, for a new group', change(5, 'A'), undefined, 'changed'],
  ])('%s', async (_, one, committed, verdict) =>
    expect(await (await sentOnce()).verdictOn(one, committed)).toBe(verdict),
  );

  test('A is sent again after a write of B whose outcome is unknown', async () => {
    const { openAt, verdictOn } = await sentOnce();
    await (await openAt(20)).forget([change(6, 'B')]);
    expect(await verdictOn(change(7, 'A'), 20)).toBe('changed');
  });
});

test("a former owner's record has a lower version, though a later offset", () => {
  const reader = new ChangeReader({ catalog: { topic: { name: 'catalog' } } }, []);
  const versionOf = (key, offset) => reader.versionOf({ topic: 'catalog', key, offset });
  const inOrder = [versionOf('a/9', 99), versionOf('a/9', 200), versionOf('a/100', 101)];
  expect(inOrder.toSorted()).toEqual(inOrder);
});

test('a batch keeps the highest version of each thing, and is due when it is full, drained or old', () => {
  const buffer = new ChangeBuffer({ seconds: 300, rows: 4 });
  expect(buffer.isDue(true)).toBe(false);
  for (const version of [1, 3, 2]) buffer.add(change(version, 'edge'));
  buffer.advanceTo({ ...PARTITION, next: 4 });
  expect([...buffer.changes.values()]).toEqual([change(3, 'edge')]);
  expect([buffer.isDue(false), buffer.isDue(true)]).toEqual([false, true]);
  buffer.add(change(4, 'edge', 'b'));
  expect(buffer.isDue(false)).toBe(true);

  const impatient = new ChangeBuffer({ seconds: 0, rows: 4 });
  impatient.add(change(1, 'edge'));
  expect(impatient.isDue(false)).toBe(true);
});

describe('the configuration', () => {
  const job = (name, dryRun) => ({
    name,
    type: 'OPENLINEAGE',
    configuration: { allowedJobNamespaces: [name], outputOptions: { dryRun } },
  });
  const out = (more) => ({ name: 'out', type: 'OPENLINEAGE', ...more });
  const load = (...destinations) => {
    const settings = {
      kafka: { brokers: 'kafka:9092' },
      redis: { url: 'redis://redis' },
      jobs: [job('etl', false), job('trial', true)],
      destinations,
    };
    return loadConfig(scratchFolder().save('tributary.yaml', settings), {}, task.log);
  };

  test('a destination takes live jobs only, and has its group, its topic and its ACLs', async () => {
    const config = await load(out({ topic: 'lineage' }));
    expect(config.definitions).toMatchObject([
      { connection: undefined, destinations: [{ name: 'out' }] },
      { destinations: [] },
    ]);
    const { groups, topics, acls } = accessOf(config);
    expect(groups).toEqual(expect.arrayContaining(['tributary.normalize.etl', 'tributary.export.out']));
    expect(topics.map(({ name }) => name)).toContain('tributary.export-reports');
    expect(acls).toContainEqual({
      resource: 'topic',
      name: 'lineage',
      operations: ['Write', 'Describe', 'DescribeConfigs', 'Create'],
    });
  });

  test.each([
    [[], 'jobs[0].configuration.outputOptions.targetConnectionName is required when dryRun is false'],
    [[out({ file: 'a', jobs: ['trial'] })], 'targetConnectionName is required when dryRun is false'],
    [[out({ file: 'a', jobs: ['etl', 'elt'] })], 'destinations[0].jobs names elt, which is not under jobs'],
    [[out({ file: 'a' }), out({ file: 'b' })], 'destinations[1].name is the same as that of destinations[0]'],
    [[out({})], 'destinations[0] needs one of url, topic and file'],
    [[out({ file: 'a', topic: 'b' })], 'destinations[0] needs one of url, topic and file'],
    [[out({ file: 'a', token: 'b' })], 'destinations[0] can have token and headers only with url'],
    [[out({ url: 'https://a.example', headers: { 'X Y': 'b' } })], 'is not the name of a header'],
    [[out({ topic: 'tributary.inbox' })], "the prefix is for Tributary's own topics"],
    [[out({ file: 'a', event: 'RUN' })], 'destinations[0].event is not a known key; did you mean events?'],
    [[out({ type: 'MARQUEZ' })], 'destinations[0].type must be OPENLINEAGE or BIGQUERY'],
  ])('%j is refused', (destinations, message) => expect(load(...destinations)).rejects.toThrow(message));
});
