import { expect, test } from 'vitest';
import { eventually } from '../support/deployment.js';
import { columnLineage, from, runEvent, schema, table } from '../support/events.js';
import { PHONE, previewFile } from './preview-file.js';
import { expectCount, expectText, region, useBrowser } from './support.js';

const open = useBrowser();

const COLUMNS = Array.from({ length: 120 }, (_, at) => `${at % 2 ? 'odd' : 'even'}_${at}`);
const wide = table('wide', schema(...COLUMNS));
const copy = table('copy', {
  ...schema(...COLUMNS),
  ...columnLineage(Object.fromEntries(COLUMNS.map((name) => [name, [from(wide, name)]]))),
});
const EVENTS = [runEvent({ inputs: [wide], outputs: [copy] })];

const scrollTop = (page) => page.evaluate('Math.round(scrollY)');
const focusedText = (page) => page.evaluate('document.activeElement.textContent');

/** The element is wholly on the screen, and nothing covers or clips its middle. */
const expectOnScreen = (locator) =>
  eventually(async () =>
    expect(
      await locator.evaluate((element) => {
        const { x, y, width, height, bottom } = element.getBoundingClientRect();
        const isOnTop = element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
        return isOnTop && y >= 0 && bottom <= innerHeight + 1;
      }),
    ).toBe(true),
  );

test("a link restores a list's filter and page, in a new tab and in the same one", async () => {
  const { pageOf } = await previewFile(EVENTS);
  const page = await open(pageOf('wide'));
  const columns = region(page, 'Columns');
  await columns.getByRole('searchbox').fill('odd');
  await columns.getByRole('button', { name: 'Next' }).click();
  await expectText(columns, '26–50 of 60');
  const link = page.url();

  const other = await open(link);
  await expectText(region(other, 'Columns'), '26–50 of 60');
  await expectOnScreen(other.getByRole('link', { name: 'odd_51' }));

  await page.goto(pageOf('wide'));
  await expectText(columns, '1–25 of 120');
  await page.goto(link);
  await expectText(columns, '26–50 of 60');
  expect(await columns.getByRole('searchbox').inputValue()).toBe('odd');

  await page.goto(pageOf('wide', { 'columns.from': 5000 }));
  await expectText(columns, '101–120 of 120');
});

test("paging keeps the focus and shows the new page's first row, and Back returns to the reader's place", async () => {
  const { pageOf } = await previewFile(EVENTS);
  const page = await open(pageOf('wide', { 'columns.q': 'odd' }), { viewport: { width: 1200, height: 600 } });
  const columns = region(page, 'Columns');
  const next = columns.getByRole('button', { name: 'Next' });
  await columns.getByRole('link', { name: 'odd_49' }).focus();
  await page.keyboard.press('Tab');
  await next.press('Enter');
  await expectOnScreen(columns.getByRole('link', { name: 'odd_51' }));
  await expectOnScreen(next);
  await page.keyboard.press('Enter');
  await expectText(columns, '51–60 of 60');
  expect(await focusedText(page)).toBe('Next');

  await page.goBack();
  await columns.getByRole('link', { name: 'odd_91' }).focus();
  const place = await scrollTop(page);
  await page.evaluate('location.hash = "#/runs"');
  await expectText(page.getByRole('heading', { level: 1 }), 'Runs');
  await page.goBack();
  await expectText(columns, '26–50 of 60');
  await eventually(async () =>
    expect([await scrollTop(page), await focusedText(page)]).toEqual([place, 'odd_91']),
  );
});

/** Moves each finger in a straight line, with the touch events of a real screen. */
async function touch(page, ...fingers) {
  const session = await page.context().newCDPSession(page);
  const send = (type, touchPoints) => session.send('Input.dispatchTouchEvent', { type, touchPoints });
  const at = (share) =>
    fingers.map(({ x, y, byX = 0, byY = 0 }, id) => ({ id, x: x + byX * share, y: y + byY * share }));
  await send('touchStart', at(0));
  for (let step = 1; step <= 8; step += 1) await send('touchMove', at(step / 8));
  await send('touchEnd', []);
}

test('on a phone, two fingers zoom the graph, and one moves it sideways or scrolls the page', async () => {
  const { pageOf } = await previewFile(EVENTS);
  const page = await open(pageOf('wide'), PHONE);
  const node = page.locator('.node.focus');
  await node.waitFor();
  await page.locator('.viewport').evaluate((element) => element.scrollIntoView({ block: 'center' }));
  const [start, first] = [await scrollTop(page), await node.boundingBox()];

  await touch(page, { x: 150, y: 400, byX: -40 }, { x: 230, y: 400, byX: 40 });
  await eventually(async () => expect((await node.boundingBox()).width / first.width).toBeCloseTo(2, 0));
  const zoomed = await node.boundingBox();

  await touch(page, { x: 150, y: 400, byY: -80 }, { x: 230, y: 400, byY: -80 });
  await eventually(async () => expect((await node.boundingBox()).y).toBeCloseTo(zoomed.y - 80, -1));
  await touch(page, { x: 100, y: 400, byX: 120 });
  await eventually(async () => expect((await node.boundingBox()).x).toBeCloseTo(zoomed.x + 120, -1));
  expect([await scrollTop(page), await page.evaluate('visualViewport.scale')]).toEqual([start, 1]);

  await touch(page, { x: 190, y: 420, byY: -160 });
  await eventually(async () => expect(await scrollTop(page)).toBeGreaterThan(start + 100));
});

test('on a phone, a trace opens on the screen, from a link and from the list of columns', async () => {
  const { pageOf } = await previewFile(EVENTS);
  const page = await open(pageOf('copy', { column: 'odd_119', open: 'all' }), PHONE);
  const traced = page.locator('.node.focus .row.traced');
  await expectText(traced, 'odd_119');
  await expectOnScreen(traced);

  await region(page, 'Columns').getByRole('link', { name: 'even_24' }).tap();
  await expectText(traced, 'even_24');
  await expectOnScreen(traced);
  await expectCount(page.locator('.column-edge'), 1);
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(375);
});
