import { expect, test } from 'vitest';
import { scratchFolder, tributary } from '../support/cli.js';
import { minute, runEvent, schema, table } from '../support/events.js';

function eventsFile() {
  const load = (at, ...columns) => runEvent({ at, outputs: [table('orders', schema(...columns))] });
  return scratchFolder().save('events.json', [load(0, 'id:int', '=total'), load(60, 'id:bigint')]);
}

test('it lists the changes for people, newest first, and says where they begin', async () => {
  const { status, stdout } = await tributary(['history', 'orders', '--input', eventsFile()]);
  expect(status).toBe(0);
  expect(stdout.split('\n').map((line) => line.replace(/ +/g, ' ').trim())).toEqual([
    'postgres://db.internal:5432 shop.public.orders',
    '',
    'TIME (UTC) JOB CHANGE',
    '2026-03-02 09:00:00 load Column =total removed',
    '2026-03-02 09:00:00 load Column id changed from int to bigint',
    '2026-03-02 08:00:00 load Table appeared',
    '2026-03-02 08:00:00 load Written by load',
    '',
    expect.stringContaining('Nothing is known from before 2026-03-02 08:00:00 UTC'),
    '',
  ]);
});

test('a cell of its CSV stays text', async () => {
  const { stdout } = await tributary(['history', 'orders', '--csv', '--input', eventsFile()]);
  const [header, first] = stdout.split('\n').map((line) => line.split(','));
  expect(Object.fromEntries(header.map((name, index) => [name, first[index]]))).toMatchObject({
    at: minute(60),
    change: 'COLUMN_REMOVED',
    name: 'orders',
    field: "'=total",
    job: 'load',
  });
});

test('a job has no history', async () => {
  const { status, stderr } = await tributary(['history', 'load', '--input', eventsFile()]);
  expect([status, stderr]).toEqual([2, expect.stringContaining('load is a job')]);
});

test("a change of an action's SQL between two compiled graphs is put down to the action", async () => {
  const folder = scratchFolder();
  const target = (name) => ({ database: 'shop', schema: 'mart', name });
  const graph = (name, query) =>
    folder.save(name, {
      projectConfig: { defaultDatabase: 'shop', defaultSchema: 'mart' },
      tables: [
        { type: 'table', target: target('orders'), query: 'SELECT 1 AS id, 2 AS net, 3 AS gross' },
        { type: 'table', target: target('revenue'), query, dependencyTargets: [target('orders')] },
      ],
    });
  const before = graph('before.json', 'SELECT id, net AS total FROM shop.mart.orders');
  const after = graph('after.json', 'SELECT gross AS total FROM shop.mart.orders');
  const { stdout } = await tributary([
    'history',
    'revenue',
    '--json',
    '--input',
    before,
    before,
    after,
    after,
  ]);

  const { changes, since } = JSON.parse(stdout);
  const later = changes.filter(({ at }) => at > since);
  expect(later.map(({ change, field, sourceField, job }) => [change, field, sourceField, job.name])).toEqual([
    ['COLUMN_REMOVED', 'id', undefined, 'shop.mart.revenue'],
    ['COLUMN_SOURCE_REMOVED', 'id', 'id', 'shop.mart.revenue'],
    ['COLUMN_SOURCE_REMOVED', 'total', 'net', 'shop.mart.revenue'],
    ['COLUMN_SOURCE_ADDED', 'total', 'gross', 'shop.mart.revenue'],
  ]);
});
