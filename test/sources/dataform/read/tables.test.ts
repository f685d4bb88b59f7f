import { describe, expect, test } from 'vitest';
import { googleSandbox } from '../../../support/google.js';
import { full, hoursAgo } from './graphs.js';

const read = async (google, names, limits = {}) => [
  ...(await google.reader({ limits }).readTables(names)).values(),
];
const outcomes = (lookups) => lookups.map(({ outcome }) => outcome);
const numbered = (count, schema = 'shop') =>
  Array.from({ length: count }, (_, n) => full(`t${1000 + n}`, schema));

test('a table has its nested fields, and what BigQuery says of it', async () => {
  const google = await googleSandbox();
  const fields = [
    {
      name: 'lines',
      type: 'RECORD',
      mode: 'REPEATED',
      fields: [{ name: 'sku', type: 'STRING', description: 'Code' }],
    },
  ];
  const said = { description: 'Orders', labels: { team: 'sales' }, fields };
  google.addTable(full('a'), {
    ...said,
    timePartitioning: { type: 'DAY', field: 'at' },
    clustering: { fields: ['id'] },
  });
  google.addTable(full('b'), { timePartitioning: { type: 'DAY' } });
  google.addTable(full('c'), { rangePartitioning: { field: 'n' } });
  google.addTable(full('d'), { type: 'VIEW' });
  const lookups = await read(
    google,
    ['d', 'c', 'b', 'a', 'a'].map((name) => full(name)),
  );
  expect(lookups.map(({ metadata }) => metadata)).toStrictEqual([
    { type: 'TABLE', ...said, partitionBy: 'at', clusterBy: ['id'] },
    { type: 'TABLE', fields: [], partitionBy: '_PARTITIONTIME' },
    { type: 'TABLE', fields: [], partitionBy: 'n' },
    { type: 'VIEW', fields: [] },
  ]);
});

test('names stay text in the URL', async () => {
  const google = await googleSandbox();
  const names = [
    'example.com:my-project.raw.a',
    ...['größe 1', 'a/b', 'a?view=FULL#', '100%', 'a$1'].map((it) => full(it)),
  ];
  for (const name of names) google.addTable(name);
  expect(outcomes(await read(google, names))).toEqual(names.map(() => 'found'));
  google.resetCalls();
  expect(outcomes(await read(google, ['a.b', '...a.b', 'p..t', '']))).toEqual(Array(4).fill('unreadable'));
  expect(google.calls().total).toBe(0);
});

test('only a 404 is absent', async () => {
  const google = await googleSandbox();
  for (const name of ['denied', 'down', 'odd']) google.addTable(full(name));
  google.deny({ path: '/denied' });
  google.addFault({ path: '/down', status: 503 });
  google.addFault({ path: '/odd', status: 200 });
  expect(
    await read(google, [full('x', 'nowhere'), ...['denied', 'down', 'missing', 'odd'].map((it) => full(it))]),
  ).toEqual([
    { outcome: 'absent' },
    { outcome: 'unreadable', reason: 'BigQuery answered 403 (accessDenied): Permission denied' },
    { outcome: 'unreadable', reason: 'BigQuery answered 503 (backendError): Injected fault' },
    { outcome: 'absent' },
    { outcome: 'unreadable', reason: 'BigQuery gave a reply of an unexpected form, at tableReference' },
  ]);
});

test('the tables of one dataset are read maxParallelism at a time', async () => {
  const google = await googleSandbox();
  google.addFault({ path: '/tables/', delayMs: 30 });
  await read(google, numbered(10), { maxParallelism: 3 });
  expect(google.calls()).toMatchObject({
    peakConcurrency: 3,
    byRoute: { 'GET tables.get': 10, 'POST token': 1 },
  });
});

test('a dataset that only denies is asked five times in a crawl, and one that grants some tables for all', async () => {
  const google = await googleSandbox();
  google.deny({ path: '/closed/' });
  google.deny({ path: '/shop/tables/t100' });
  google.addTable(full('a'));
  const reader = google.reader();
  for (const names of [numbered(40, 'closed'), [full('more', 'closed')]])
    expect(new Set(outcomes([...(await reader.readTables(names)).values()]))).toEqual(
      new Set(['unreadable']),
    );
  expect(google.calls().byRoute['GET tables.get']).toBe(5);
  expect(outcomes(await read(google, [full('a'), ...numbered(11)]))).toEqual([
    'found',
    ...Array(10).fill('unreadable'),
    'absent',
  ]);
});

test('an outage ends the asking', async () => {
  const google = await googleSandbox();
  google.addFault({ path: '/bigquery', status: 503 });
  const lookups = await read(google, numbered(200), { retryMaxAttempts: 2 });
  expect(outcomes(lookups)).toEqual(Array(200).fill('unreadable'));
  expect(google.calls().byRoute['GET tables.get']).toBe(20);
});

describe('a wildcard', () => {
  async function withShards(options = {}) {
    const google = await googleSandbox(options);
    const ages = {
      eve: 0,
      events_20260102: 30,
      events_20260101: 20,
      events_intraday_20260103: 1,
      sales_eu: 5,
      sales_us: 9,
    };
    for (const [name, hours] of Object.entries(ages))
      google.addTable(full(name), { description: name, createdAt: hoursAgo(hours) });
    for (const name of ['events_20260104', 'view_a']) google.addTable(full(name), { type: 'VIEW' });
    return google;
  }
  const chosen = async (google, prefixes, limits?) =>
    (
      await read(
        google,
        prefixes.map((prefix) => full(`${prefix}*`)),
        limits,
      )
    ).map(({ outcome, metadata }) => metadata?.description ?? outcome);

  test('is its newest created table, a date shard if there is one, from one listing', async () => {
    const google = await withShards();
    expect(
      await chosen(google, ['events', 'events_2026', 'events_intraday_', 'none_', 'sales_', 'view_']),
    ).toEqual([
      'events_20260101',
      'events_20260101',
      'events_intraday_20260103',
      'absent',
      'sales_eu',
      'absent',
    ]);
    const listings = google.exchanges.filter(
      ({ request }) => request.path.endsWith('/tables') && !request.query.has('pageToken'),
    );
    expect(listings).toHaveLength(1);
  });

  test.each(['SNAPSHOT', 'VIEW', 'EXTERNAL'])(
    'is found if its only date shard is of type %s',
    async (type) => {
      const google = await googleSandbox();
      google.addTable(full('orders_20260101'), { type, description: 'the shard' });
      expect(await chosen(google, ['orders_'])).toEqual(['the shard']);
    },
  );

  test('takes the next shard if the newest has just expired', async () => {
    const google = await withShards();
    google.addFault({ path: '/events_20260101', status: 404 });
    expect(await chosen(google, ['events_'])).toEqual(['events_20260102']);
  });

  test('is not absent by a capped or denied listing', async () => {
    const google = await withShards();
    expect(await chosen(google, ['events_', 'sales_'], { maxTablesListedPerDataset: 2 })).toEqual([
      'events_20260102',
      'unreadable',
    ]);
    expect(await chosen(google, ['none_'], { maxTablesListedPerDataset: 8 })).toEqual(['absent']);
    google.deny();
    expect(await chosen(google, ['none_'])).toEqual(['unreadable']);
  });

  test('in a dataset that does not exist is absent', async () => {
    expect(await chosen(await googleSandbox(), ['events_'])).toEqual(['absent']);
  });
});
