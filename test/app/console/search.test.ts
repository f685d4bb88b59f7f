import { expect, test } from 'vitest';
import { dataset, file, HIVE, runEvent, symlink, table } from '../../support/events.js';
import { consoleOf } from './support.js';

test('the pages of a search hold every match once, in one order', async () => {
  const names = Array.from({ length: 130 }, (_, at) => `mart_${at + 100}`);
  const { ask } = await consoleOf([[runEvent({ outputs: names.toReversed().map((name) => table(name)) })]]);
  const pages = [0, 25, 50, 75, 100, 125].map((from) => ask('catalog', { q: 'mart_', from }));
  expect(pages.flatMap(({ items }) => items.map(({ title }) => title))).toEqual(names);
  expect(pages.map(({ total }) => total)).toEqual(Array(6).fill(130));
});

test('a pasted name puts its table first', async () => {
  const outputs = ['orders', 'orders_eu'].flatMap((name) => [
    dataset('bigquery', `acme-prod.sales.${name}`),
    dataset('gs://lake', `exports/${name}`),
    table(name),
  ]);
  // The longer names have more edges, which would put them first among equals.
  const readers = outputs.slice(3).map((input, at) => runEvent({ job: `read${at}`, inputs: [input] }));
  const { ask } = await consoleOf([[runEvent({ outputs }), ...readers]]);
  const pasted = {
    'acme-prod.sales.orders': [
      '`acme-prod.sales.orders`',
      ' `acme-prod`.`sales`.`orders` ; ',
      'acme-prod:sales.orders',
      'https://console.cloud.google.com/bigquery?ws=!1m5!1m4!4m3!1sacme-prod!2ssales!3sorders',
    ],
    'shop.public.orders': [
      '"shop"."public"."orders"',
      '[public].[orders];',
      'postgres://db.internal/shop.public.orders',
      'postgresql://db.internal:5432/shop/public.orders',
    ],
    'exports/orders': ['gs://lake/exports/orders/', 'gs://lake/exports/orders/dt=2026-03-02'],
  };
  for (const [name, texts] of Object.entries(pasted))
    for (const q of texts) expect(ask('catalog', { q }).items[0]?.name, q).toBe(name);
  expect(ask('catalog', { q: '`acme-prod.sales.ord' }).total).toBe(2);
  expect(ask('catalog', { q: '`acme-prod.sales.refunds`' }).total).toBe(0);
});

test('a path that holds a table leads to that table, once', async () => {
  const { ask } = await consoleOf([
    [runEvent({ outputs: [file('w/visits', symlink(HIVE, 'sales.visits'))] })],
  ]);
  expect(ask('catalog', { q: 's3://lake/w/visits' }).items).toMatchObject([
    { name: 'sales.visits', path: { name: 'w/visits' } },
  ]);
  expect(ask('catalog', { q: 'visits' }).items.map(({ name }) => name)).toEqual(['sales.visits']);
});
