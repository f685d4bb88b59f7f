import { readFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { scratchFolder, tributary } from '../support/cli.js';
import { consoleOf } from '../support/console.js';
import { deploy } from '../support/deployment.js';
import { file, runEvent, table } from '../support/events.js';
import { cleaning, DBT, SHOP, SPARK } from './shop.js';
import {
  expectCount,
  expectNodes,
  expectResultsFor,
  expectShownAsText,
  expectText,
  HTML_NAME,
  region,
  search,
  useBrowser,
} from './support.js';

const TOKEN = 'the-token-of-the-console';
const open = useBrowser();

async function exploreLineage(page) {
  await page.keyboard.press('/');
  await page.keyboard.type('REVEN');
  await expectResultsFor(page, 'REVEN');
  await expectCount(page.locator('.subject'), 1);
  await page.keyboard.press('ArrowDown');
  await page.keyboard.press('Enter');
  await expectNodes(page, ['orders', 'clean', 'paid_orders', 'sum', 'revenue']);
  await expectText(region(page, 'Upstream'), DBT);

  await page.getByRole('button', { name: 'Columns of paid_orders' }).click();
  await expectCount(page.locator('.row'), 2);
  await page.getByRole('button', { name: 'All columns' }).click();
  await expectCount(page.locator('.column-edge'), 3);
  await page.getByRole('button', { name: 'orders.total → paid_orders.total' }).focus();
  for (const text of [SPARK, 'clean']) await expectText(page.locator('.inspector'), text);

  await page.locator('.node.focus').getByRole('link', { name: 'amount' }).click();
  await expectCount(page.locator('.column-edge'), 2);
  await page.reload();
  await expectCount(page.locator('.row.traced'), 3);
  await page.goBack();
  await expectCount(page.locator('.column-edge'), 3);
}

async function findFailedJob(page) {
  await search(page, 'paid_orders');
  await page.getByRole('link', { name: 'shop.public.paid_orders', exact: true }).click();
  await expectText(region(page, 'Last write'), '1,200 rows written');
  await search(page, 'onerror write');
  await expectText(page.locator('.subject.job'), 'Failing');
  await page.locator('.subject.job').getByRole('link').click();
  for (const text of ['Failed', 'took 2 min 0 s', HTML_NAME])
    await expectText(region(page, 'Last run'), text);
  expect(await page.locator('img, b').count()).toBe(0);
}

async function findIgnoredTable(page) {
  await search(page, 'products');
  await expectText(page.locator('main'), 'No table or job of the catalog has this name');
  await page.locator('.finding', { hasText: 'IGNORED_NAMESPACE' }).getByRole('link').click();
  await expectText(page.getByRole('heading', { level: 1 }), 'Warning');
  await expectText(page.locator('.remedy', { hasText: 'ignoredNamespaces' }), 'What to do');
}

test('a steward signs in, follows lineage, and learns why tables are missing', async () => {
  const site = await deploy({
    rules: { systemPolicies: [{ match: 's3://*', creation: 'NEVER' }] },
    settings: { console: { port: 0, token: TOKEN } },
  });
  const server = site.serve();
  const page = await open(await consoleOf(server));

  await page.getByLabel('Token').fill('not-the-token-of-the-console');
  await page.keyboard.press('Enter');
  await expectText(page.getByRole('alert'), 'missing or wrong');
  await page.getByLabel('Token').fill(TOKEN);
  await page.keyboard.press('Enter');
  await expectText(page.locator('main'), 'No gap needs attention');

  const foreign = runEvent({ namespace: 'ads', outputs: [table('campaigns')] });
  await site.send([
    ...SHOP,
    runEvent({ job: 'export', outputs: [file('out/unplaced.csv')] }),
    { link: 'postgres://loader:hunter2hunter2@db', padding: 'x'.repeat(500), ...foreign },
  ]);
  // The open page follows the pipeline.
  await expectText(page.getByRole('link', { name: /^Tables/ }), '5');
  await expectText(page.getByRole('row', { name: /^merge/ }), 'Up to date');

  await exploreLineage(page);
  await expectText(region(page, 'In Blindata'), 'In Blindata');
  await expectText(region(page, 'In Blindata'), 'postgres://db.internal:5432');
  await findFailedJob(page);
  await findIgnoredTable(page);
  await expectShownAsText(page);

  await search(page, 'unplaced');
  await page.getByRole('link', { name: 'out/unplaced.csv' }).click();
  for (const text of ['Not in Blindata', 'UNMAPPED_NAMESPACE'])
    await expectText(region(page, 'In Blindata'), text);

  await search(page, 'campaigns');
  await expectText(page.locator('main'), 'JOB_NAMESPACE_NOT_ALLOWED');
  await page.getByRole('link', { name: 'Dead letters' }).click();
  await expectText(region(page, 'Not sent again yet'), 'postgres://***@db');
  expect(await page.content()).not.toContain('hunter2');

  await page.getByRole('link', { name: 'Runs' }).click();
  await page.getByRole('link', { name: 'etl, batch' }).click();
  await expectText(page.locator('.tile', { hasText: 'Events read' }), '7');

  // A run that only repeats its job's lineage reaches the open page too.
  await search(page, 'paid_orders');
  await page.getByRole('link', { name: 'shop.public.paid_orders', exact: true }).click();
  await site.produce([cleaning(30, 5)]);
  await expectText(region(page, 'Last write'), '5 rows written');

  const { status, stderr } = await server.stop();
  expect(status, stderr).toBe(0);
  await expectText(page.getByRole('status'), 'The console does not answer');
  await page.getByRole('link', { name: 'Runs' }).click();
  await expectText(page.getByRole('alert'), 'Try again');
  expect([stderr, page.url(), ...page.asked].join()).not.toContain(TOKEN);
});

test('the file of preview --html shows the same, and asks for nothing', async () => {
  const folder = scratchFolder();
  const html = `${folder.path}/lineage.html`;
  const { status, stderr } = await tributary(['preview', folder.save('events.json', SHOP), '--html', html]);
  expect(status, stderr).toBe(0);

  const page = await open(pathToFileURL(html).href, { colorScheme: 'dark' });
  await expectText(page.locator('main'), 'shop.public.orders');
  await exploreLineage(page);
  await expectText(region(page, 'In Blindata'), 'Would go to Blindata');
  await findFailedJob(page);
  await findIgnoredTable(page);
  await expectShownAsText(page);
  expect(readFileSync(html, 'utf8').match(/Copyright .*/)?.[0]).toContain('Chris Pettitt');

  await page.setViewportSize({ width: 375, height: 700 });
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(375);
});
