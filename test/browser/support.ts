import { beforeAll, expect, onTestFinished } from 'vitest';
import { launchChromium } from '../../scripts/chromium.mjs';
import { eventually } from '../support/deployment.js';

/** It would end a script, open a comment, and run if it were taken for markup. */
export const HTML_NAME = '</script><!--<img src=x onerror=alert(1)><b>bold';

/** Gives a way to open pages in one Chromium. A page fails its test if it errs, or asks anything of another origin. */
export function useBrowser() {
  let browser;
  beforeAll(async () => ((browser = await launchChromium()), () => browser.close()));
  return async (url, options = {}) => {
    const context = await browser.newContext({ viewport: { width: 1400, height: 900 }, ...options });
    const page = await context.newPage();
    page.setDefaultTimeout(60_000);
    const [requests, troubles] = [[], []];
    context.on('request', (request) => requests.push(request.url()));
    page.on('pageerror', (error) => troubles.push(error.message));
    page.on('dialog', (dialog) => (troubles.push(`A dialog: ${dialog.message()}`), dialog.dismiss()));
    // A request that the policy blocks is never made, but is reported here.
    page.on(
      'console',
      (message) => /Content.Security.Policy/i.test(message.text()) && troubles.push(message.text()),
    );
    onTestFinished(async () => {
      await context.close();
      expect(troubles).toEqual([]);
      expect(requests.length).toBeGreaterThan(0);
      expect(requests.filter((one) => !one.startsWith(url.split('#')[0]))).toEqual([]);
    });
    await page.goto(url);
    return Object.assign(page, { asked: requests });
  };
}

export const region = (page, name) => page.getByRole('region', { name, exact: true });

/** Waits for the results, because the page searches only after a pause in typing. */
export async function search(page, text) {
  await page.getByRole('searchbox', { name: 'Search', exact: true }).fill(text);
  await expectResultsFor(page, text);
}

export async function expectResultsFor(page, text) {
  await expectText(page.getByRole('heading', { level: 1 }), `Results for “${text}”`);
  await expectCount(page.locator('[aria-busy=true]'), 0);
}

export const expectText = (locator, text) =>
  eventually(async () => expect(await locator.innerText({ timeout: 1000 })).toContain(text));

export const expectCount = (locator, count) =>
  eventually(async () => expect(await locator.count()).toBe(count));

/** The titles of the graph's tables and jobs, from left to right. */
export const expectNodes = (page, titles) =>
  eventually(async () => expect(await page.locator('.node .head .title').allTextContents()).toEqual(titles));

export async function expectShownAsText(page) {
  await search(page, 'onerror');
  await page.getByRole('link', { name: `shop.public.${HTML_NAME}`, exact: true }).click();
  await expectText(page.getByRole('heading', { level: 1 }), HTML_NAME);
  // The graph abbreviates a long name, and has the whole of it in the tooltip.
  await expectText(page.locator('.node.focus'), '</script><!--<…alert(1)><b>bold');
  expect(await page.locator('.node.focus .head').getAttribute('title')).toContain(HTML_NAME);
  await expectText(region(page, 'Columns'), HTML_NAME);
  await expectText(region(page, 'Upstream'), HTML_NAME);
  expect(await page.locator('img, b').count()).toBe(0);
}
