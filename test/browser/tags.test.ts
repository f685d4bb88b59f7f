import { test } from 'vitest';
import { copying, tagged } from '../support/sensitive.js';
import { previewFile } from './preview-file.js';
import { expectCount, expectText, region, useBrowser } from './support.js';

const open = useBrowser();

test('a column shows the tag that it inherits, with a link to its origin', async () => {
  const { pageOf } = await previewFile([
    tagged('customers', ['id', 'email'], { email: 'pii=<b>mail</b>' }),
    copying('customers.email > report.contact', 'customers.id > report.id'),
  ]);
  const page = await open(pageOf('report', { 'columns.q': 'pii' }));
  const columns = region(page, 'Columns');
  await expectText(columns, 'pii=<b>mail</b> inherited from shop.public.customers.email');
  await expectCount(columns.locator('tbody tr'), 1);

  await columns.getByRole('link', { name: 'shop.public.customers.email' }).click();
  await expectText(page.locator('h1'), 'shop.public.customers');
  await expectCount(columns.locator('.tags .badge'), 1);
  await expectCount(columns.locator('.inherited'), 0);
});
