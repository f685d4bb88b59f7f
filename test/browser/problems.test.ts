import { test } from 'vitest';
import { consoleOf } from '../support/console.js';
import { deploy } from '../support/deployment.js';
import { runEvent, table } from '../support/events.js';
import { expectCount, expectText, useBrowser } from './support.js';

const open = useBrowser();

test('the overview names an outage and the stage that it holds up, until it ends', async () => {
  const site = await deploy({ settings: { console: { port: 0 } } });
  site.sandbox.addFault({ status: 401 });
  const page = await open(await consoleOf(site.serve()));
  await site.submit([runEvent({ outputs: [table('orders')] })]);

  const problems = page.locator('.card', { has: page.getByRole('heading', { name: /^Problems/ }) });
  for (const text of ['Blindata answered 401', 'Since']) await expectText(problems, text);
  await expectText(page.getByRole('row', { name: /^resolve/ }), 'Held up');

  site.sandbox.clearFaults();
  await expectCount(problems, 0);
  await expectText(page.getByRole('row', { name: /^resolve/ }), 'Up to date');
});
