import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { scratchFolder, tributary } from '../support/cli.js';
import { changed, minute, runEvent, schema, table } from '../support/events.js';
import { expectCount, expectText, HTML_NAME, region, search, useBrowser } from './support.js';

const open = useBrowser();

test("a table's page lists its changes, newest first, and says where they begin", async () => {
  const load = (at, source, ...columns) =>
    runEvent({
      at,
      inputs: [table(source)],
      outputs: [table('orders', { ...schema(...columns), ...changed('OVERWRITE') })],
    });
  const folder = scratchFolder();
  const events = folder.save('events.json', [load(0, 'staged', 'id', HTML_NAME), load(60, 'cleaned', 'id')]);
  const file = `${folder.path}/catalog.html`;
  expect((await tributary(['preview', events, '--html', file])).status).toBe(0);

  const page = await open(pathToFileURL(file).href);
  await search(page, 'orders');
  await page.getByRole('link', { name: 'shop.public.orders', exact: true }).click();
  const history = region(page, 'History');
  const rows = history.locator('tbody tr');
  await expectText(rows.first(), `Column ${HTML_NAME} removed\tload`);
  expect(await rows.first().locator('time').getAttribute('datetime')).toBe(minute(60));
  await expectText(history, 'Nothing is known from before 2026-03-02 08:00:00 UTC');

  await history.getByRole('searchbox').fill('cleaned');
  await expectCount(rows, 1);
  await rows.getByRole('link', { name: 'shop.public.cleaned' }).click();
  await expectText(region(page, 'History'), 'Read by load');
});
