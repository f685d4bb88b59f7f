import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { tributary, scratchFolder } from '../support/cli.js';
import {
  asserted,
  columnLineage,
  dataset,
  file,
  from,
  HIVE,
  runEvent,
  schema,
  symlink,
  table,
} from '../support/events.js';
import { previewFile } from './preview-file.js';
import { expectCount, expectText, region, search, useBrowser } from './support.js';

const open = useBrowser();

const numbered = (prefix, count) => Array.from({ length: count }, (_, at) => `${prefix}${at + 100}`);
const namesIn = (list) => list.locator('.subject .name').allInnerTexts();
const tracedRows = (page) => page.locator('.row.traced .title').allTextContents();

/** Turns every page of a list, and gives the names on all of them. */
async function readAll(list, total) {
  const names = [];
  for (let first = 1; first <= total; first += 25) {
    if (first > 1) await list.getByRole('button', { name: 'Next' }).press('Enter');
    await expectText(list.locator('.pager'), `${first}–${Math.min(total, first + 24)} of ${total}`);
    names.push(...(await namesIn(list)));
  }
  return names;
}

test('the downstream list has all 210 tables, with their jobs, owners and paths, and the CSV is that of the command', async () => {
  const [marts, reports] = [numbered('mart_', 105), numbered('report_', 104).concat('=1+1,"x"')];
  const owned = { ownership: { owners: [{ name: 'team:finance' }] } };
  const events = [
    runEvent({ job: 'build', inputs: [table('orders')], outputs: marts.map((name) => table(name)) }),
    runEvent({
      job: 'publish',
      inputs: [table('mart_204')],
      outputs: reports.map((name) => table(name, owned)),
    }),
  ];
  const page = await open((await previewFile(events)).pageOf('orders'));
  await page.getByRole('button', { name: 'All downstream' }).click();
  const list = region(page, 'Downstream');
  const tables = [...marts, ...reports].map((name) => `shop.public.${name}`);
  expect((await readAll(list, 212)).sort()).toEqual(['build', 'publish', ...tables].sort());

  await list.getByRole('searchbox').fill('report_203');
  await expectCount(list.locator('.subject'), 1);
  await list.getByText('Path').click();
  for (const text of [
    'Depth 2',
    'Written by publish',
    'team:finance',
    'Completed',
    'mart_204, written by build',
  ])
    await expectText(list, text);

  const [download] = await Promise.all([
    page.waitForEvent('download'),
    list.getByRole('button', { name: 'CSV' }).click(),
  ]);
  const input = scratchFolder().save('events.json', events);
  const { stdout } = await tributary(['impact', 'orders', '--csv', '--input', input]);
  expect(stdout).toContain("'=1+1");
  expect(readFileSync(await download.path(), 'utf8')).toBe(stdout);
});

test('a column with 20 sources in one table says that 4 are folded, and shows them', async () => {
  const parts = numbered('part', 20);
  const source = table('source', schema(...parts));
  const total = columnLineage({ total: parts.map((part) => from(source, part)) });
  const { pageOf } = await previewFile([runEvent({ inputs: [source], outputs: [table('sums', total)] })]);
  const page = await open(pageOf('sums', { column: 'total' }));
  await expectCount(page.locator('.column-edge'), 17);
  await expectText(region(page, 'Upstream of total'), 'source.part119');
  await page.getByRole('button', { name: /^4 more in this trace/ }).press('Enter');
  await expectCount(page.locator('.column-edge'), 20);
  await expectCount(page.locator('.folded'), 0);
});

test('a trace passes a STRUCT, keeps Code from code, and shows filters, checks and unknown readers', async () => {
  const address = { name: 'address', type: 'struct', fields: [{ name: 'Code' }, { name: 'code' }] };
  const people = table('people', schema(address));
  const copy = table('copy', {
    ...schema(address),
    ...columnLineage({ address: [from(people, 'address')] }),
  });
  const codes = table('codes', {
    ...schema('upper', 'lower', 'kept'),
    ...columnLineage({
      upper: [from(copy, 'address.Code')],
      lower: [from(copy, 'address.code')],
      kept: [from(copy, 'address.Code', 'INDIRECT FILTER')],
    }),
  });
  const events = [
    runEvent({ job: 'pass', inputs: [people], outputs: [copy] }),
    runEvent({ job: 'pick', inputs: [table('copy')], outputs: [codes] }),
    runEvent({ job: 'export', inputs: [asserted(table('codes'), { 'unique upper': false })] }),
  ];
  const { pageOf } = await previewFile(events, { quality: { enabled: true } });
  const page = await open(pageOf('people', { column: 'address.Code' }));
  await expectCount(page.locator('.column-edge'), 3);
  expect(await tracedRows(page)).toEqual(['address.Code', 'address.Code', 'upper', 'kept']);
  await expectText(page.locator('.node.unknown'), 'export');
  await expectCount(page.getByRole('img', { name: '1 check' }), 1);
  await expectText(region(page, 'Downstream, column lineage unknown'), 'export');
  const list = region(page, 'Downstream of address.Code');
  await expectText(list.locator('.subject', { hasText: 'Filter or join' }), 'codes.kept');
  await expectText(list.locator('.subject.check'), 'Failed');

  await expectCount(page.locator('.column-edge.indirect'), 1);
  await page.getByRole('button', { name: 'Filters and joins' }).click();
  await expectCount(page.locator('.column-edge'), 2);
});

test('long names that differ look different in the graph, and none is clipped', async () => {
  const long = (region) => `fct_customer_orders_daily_${region}_rollup_by_channel_and_product_v2`;
  const events = ['emea', 'apac'].map((region) =>
    runEvent({
      job: `nightly_finance_pipeline_${region}.load_orders`,
      inputs: [table('source', schema(long('emea'), long('apac')))],
      outputs: [table(long(region)), dataset('bigquery', `acme-analytics-${region}-production.sales.orders`)],
    }),
  );
  const page = await open((await previewFile(events)).pageOf('source', { open: 'all' }));
  await expectCount(page.locator('.row'), 2);
  const texts = await page.locator('.node .head, .node .row').allInnerTexts();
  for (const word of ['emea', 'apac']) expect(texts.filter((text) => text.includes(word))).toHaveLength(4);
  const clipped = await page
    .locator('.node :is(.title, .context, .row)')
    .evaluateAll((all) =>
      all.filter((one) => one.scrollWidth > one.clientWidth).map((one) => one.textContent),
    );
  expect(clipped).toEqual([]);
});

test('search pages through all results, takes pasted names, and leads from a path to its table', async () => {
  const marts = numbered('mart_', 60);
  const { url, pageOf } = await previewFile([
    runEvent({ outputs: marts.map((name) => dataset('bigquery', `acme.sales.${name}`)) }),
    runEvent({ job: 'track', outputs: [file('w/visit_files', symlink(HIVE, 'web.visits'))] }),
  ]);
  const page = await open(url);
  const results = region(page, 'Tables and jobs');
  await search(page, 'mart');
  expect(await readAll(results, 60)).toEqual(marts.map((name) => `acme.sales.${name}`));

  for (const text of ['`acme.sales.mart_159`;', '"acme"."sales"."mart_159"', 'acme:sales.mart_159']) {
    await search(page, text);
    expect(await namesIn(results)).toEqual(['acme.sales.mart_159']);
  }

  await search(page, 's3://lake/w/visit_files');
  expect(await namesIn(results)).toEqual(['web.visits']);
  await page.goto(pageOf('visit_files'));
  await expectText(page.getByRole('heading', { level: 1 }), 'web.visits');
  await expectText(page.locator('main'), 'The path s3://lake/w/visit_files holds this table');
  await expectText(region(page, 'Upstream'), 'track');
  await page.goBack();
  await expectText(results, 'Stored at s3://lake/w/visit_files');
});
