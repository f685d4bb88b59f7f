import { pathToFileURL } from 'node:url';
import { test } from 'vitest';
// Only the built program has the page's script.
import { oneFile } from '../../dist/app/console/one-file.js';
import { scratchFolder } from '../support/cli.js';
import { ROBOT, withHistory } from '../support/history.js';
import { expectText, region, search, useBrowser } from './support.js';

const open = useBrowser();

test("a table's page shows how much it and its columns are read, and by whom", async () => {
  const { addJob, crawlAt, pipeline } = await withHistory();
  addJob({ query: 'SELECT id, total FROM mart.orders' });
  addJob({ query: 'SELECT total FROM mart.orders', user: 'ana@example.com' });
  const { report } = await crawlAt(2);
  const file = scratchFolder().save('catalog.html', await oneFile(pipeline, [report]));

  const page = await open(pathToFileURL(file).href);
  await search(page, 'orders');
  await page.getByRole('link', { name: 'shop-analytics.mart.orders', exact: true }).click();
  await expectText(region(page, 'Last read'), '2 reads since');
  await expectText(region(page, 'Last read'), `By ${ROBOT}, up to 1 person a day`);
  await expectText(region(page, 'Reads by column'), 'total\t2');
});
