import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { scratchFolder, tributary } from '../support/cli.js';
import { consoleOf } from '../support/console.js';
import { deploy } from '../support/deployment.js';
import { dataset, file, runEvent, schema, snapshot, SNAPSHOTS, table } from '../support/events.js';
import { expectCount, expectText, region, search, useBrowser } from './support.js';

const open = useBrowser();

const RULES = { ...SNAPSHOTS, ignoredDatasets: ['shop.public.ordi*', '*tmp_*'], ignoredJobs: ['scratch*'] };
const LEFT_OUT = [
  runEvent({ job: 'load', outputs: [table('ordinals'), table('kept'), file('sales/_delta_log')] }),
  runEvent({ job: 'scratch_pad', outputs: [table('notes')] }),
  runEvent({ namespace: 'ads', outputs: [table('campaigns')] }),
  runEvent({ job: 'shard', outputs: [dataset('bigquery', 'p.d.events_20260301')] }),
  runEvent({ job: 'index', outputs: [dataset('elasticsearch://search:9200', 'products')] }),
];
/** What is searched for, the rule that left it out, and the change that brings it back. */
const CAUSES = [
  ['ordinals', 'shop.public.ordi* in ignoredDatasets', 'take “shop.public.ordi*” out of ignoredDatasets'],
  ['"shop"."public"."ordinals"', 'shop.public.ordi* in ignoredDatasets', 'out of ignoredDatasets'],
  ['notes', 'scratch* in ignoredJobs', 'take “scratch*” out of ignoredJobs'],
  ['`campaigns`', 'ads is not in allowedJobNamespaces', 'add “ads” to allowedJobNamespaces'],
  ['p:d.events_20260301', 'cataloged as p.d.events_*', 'set builtInRewrites.dateShards to false'],
  ['products', 'elasticsearch://* in ignoredNamespaces', 'a list without “elasticsearch://*”'],
];
const rejected = (output) =>
  JSON.stringify({ padding: 'x'.repeat(500), ...runEvent({ outputs: [output] }), eventTime: 'never' });
const COLUMNS = schema(...Array.from({ length: 900 }, (_, index) => `column_${index}`));
const REJECTED = [
  rejected(table('café')).replace('é', '\\u00e9'),
  rejected({ facets: COLUMNS, namespace: 'kafka://me:hunter2@broker', name: 'wide' }),
];
const JOBS = Array.from({ length: 70 }, (_, index) => `job_${String(index).padStart(2, '0')}`);

const card = (page, title) => page.locator('.card', { has: page.getByRole('heading', { name: title }) });
const leftOut = (page) => card(page, /^Left out by a rule/);
const tab = (page, name) => page.getByRole('navigation').getByRole('link', { name, exact: true }).click();

async function expectCauses(page) {
  for (const [name, ...texts] of CAUSES) {
    await search(page, name);
    for (const text of [...texts, 'tributary replay --from source']) await expectText(leftOut(page), text);
  }
  await search(page, '_delta_log');
  await expectText(leftOut(page), 'no setting changes it');
  await search(page, 'tmp_never_sent');
  await expectText(page.locator('main'), 'No rule is known to have left it out');
  expect(await page.locator('main').innerText()).not.toContain('ignoredDatasets');
}

/** The newest run held the removal of all jobs but the first, and of their files. */
async function expectAllHeldRemovals(page) {
  await tab(page, 'Runs');
  await page
    .getByRole('link', { name: /, batch/ })
    .first()
    .click();
  const held = region(page, 'Held back by the cap');
  const names = new Set();
  for (let from = 1; from <= 138; from += 25) {
    await expectText(held.locator('footer'), `${from}–${Math.min(from + 24, 138)} of 138`);
    for (const name of await held.getByRole('link').allInnerTexts()) names.add(name);
    if (from + 25 <= 138) await held.getByRole('button', { name: 'Next' }).click();
  }
  expect(names.size).toBe(138);
  await held.getByRole('searchbox').fill('job_69');
  await expectCount(held.getByRole('listitem'), 2);
  await page.reload();
  await expectCount(held.getByRole('listitem'), 2);
}

test(
  'an operator learns what is left out or held, follows the advice, and sees it go',
  { timeout: 240_000 },
  async () => {
    const site = await deploy({ rules: RULES, settings: { console: { port: 0 } } });
    let server = site.serve();
    let page = await open(await consoleOf(server));
    const follow = (command) => site.json(...command.split(' ').slice(1));
    const advice = (code) => card(page, /^Latest gaps/).locator('.finding', { hasText: code });

    await site.send(snapshot(0, ...JOBS));
    const { id } = await site.send(snapshot(1, JOBS[0]));
    await expectCount(advice('REMOVAL_LIMIT_EXCEEDED'), 1);
    await expectAllHeldRemovals(page);
    const { stdout } = await site.cli('removals', 'list');
    expect([stdout.match(/missing from snapshot/g).length, stdout]).toEqual([
      138,
      expect.stringContaining(`approve ${id}`),
    ]);
    await follow(await page.locator('.remedy code').innerText());
    await expectText(card(page, /^Gaps/), 'have been approved');
    await expectCount(page.locator('.remedy'), 0);

    await site.produce([...REJECTED, ...LEFT_OUT]);
    await site.accountedFor(71 + 2 + LEFT_OUT.length);
    await expectCauses(page);

    const letters = card(page, /^Dead letters that mention it/);
    await search(page, '"café"');
    await expectText(letters, 'INVALID_EVENT');
    await search(page, 'wide');
    await letters.getByRole('link', { name: 'Open the record' }).click();
    for (const text of ['"column_899"', 'kafka://***@broker']) await expectText(card(page, /^Record/), text);
    expect(await page.content()).not.toContain('hunter2');
    const address = page.url();
    await page.getByRole('link', { name: 'Its run: etl, window' }).click();
    await region(page, 'Dead letters')
      .locator(`a[href="${new URL(address).hash}"]`)
      .click();
    await follow(await page.locator('code', { hasText: 'dismiss' }).innerText());
    await expectText(page.getByRole('heading', { level: 1 }), 'Dismissed');
    await tab(page, 'Overview');
    await expectCount(advice('INVALID_EVENT'), 1);

    await site.produce([runEvent({ job: 'twice', at: 2, outputs: [table('twice', schema('id', 'id'))] })]);
    await expectCount(advice('DUPLICATE_FIELD'), 1);
    await site.produce([runEvent({ job: 'twice', at: 3, outputs: [table('twice', schema('id'))] })]);
    await expectCount(advice('DUPLICATE_FIELD'), 0);

    await search(page, 'campaigns');
    const commands = await leftOut(page).locator('.steps code').allInnerTexts();
    await server.stop();
    const allowing = {
      allowedJobNamespaces: ['etl', 'ads'],
      ignoredNamespaces: [],
      builtInRewrites: { dateShards: false },
    };
    site.configure({ rules: { ...SNAPSHOTS, ...allowing } });
    server = site.serve();
    page = await open(await consoleOf(server));
    await search(page, 'notes');
    await expectText(leftOut(page), 'Changed since');
    for (const command of commands) await follow(command);
    for (const [name] of CAUSES) {
      await search(page, name.replace(/["`]/g, '').replace(':', '.'));
      await expectCount(page.locator('.subject.dataset'), 1);
      await expectCount(leftOut(page), 0);
    }
    await tab(page, 'Overview');
    await expectCount(advice('INVALID_EVENT'), 1);
    await expectCount(advice(/NAMESPACE|REMOVAL|DUPLICATE/), 0);
  },
);

test('the file of preview --html explains missing tables, and has all held removals', async () => {
  const folder = scratchFolder();
  const html = `${folder.path}/lineage.html`;
  const inputs = [LEFT_OUT, snapshot(1, ...JOBS), snapshot(2, JOBS[0])].map((events, index) =>
    folder.save(`${index}.json`, events),
  );
  inputs.unshift(folder.save('rejected.ndjson', REJECTED.join('\n')));
  const job = folder.save('job.json', { ...RULES, allowedJobNamespaces: ['etl'] });
  const { status, stderr } = await tributary(['preview', ...inputs, '--job', job, '--html', html]);
  expect(status, stderr).toBe(0);

  const page = await open(pathToFileURL(html).href);
  await expectCauses(page);
  for (const name of ['café', 'wide']) {
    await search(page, name);
    await expectText(card(page, /^Rejected events that mention it/), 'INVALID_EVENT');
  }
  expect(await page.content()).not.toContain('hunter2');
  await expectAllHeldRemovals(page);
});
