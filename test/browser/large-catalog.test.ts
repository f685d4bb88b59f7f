import { expect, test } from 'vitest';
import { stateKey } from '../../src/engine/catalog/keys.js';
import { chunks } from '../../src/model/collections.js';
import { subjectId } from '../../src/model/ref.js';
import { statement } from '../../src/model/statement.js';
import { consoleOf } from '../support/console.js';
import { deploy } from '../support/deployment.js';
import { DB } from '../support/events.js';
import { expectCount, expectNodes, expectText, region, search, useBrowser } from './support.js';

const [JOBS, TABLES_PER_JOB] = [2500, 20];
const open = useBrowser();

const said = (content) => statement({ definition: 'etl', ...content }, { at: 1 });
const tableRef = (name) => ({ type: 'dataset', namespace: DB, name: `shop.public.${name}` });
const described = (ref, columns) => ({
  ref,
  statements: [said({ kind: 'description', attributes: { columns: columns.map((name) => ({ name })) } })],
});

/** Every job reads one wide table, and copies its key into tables of its own. */
function* subjects() {
  const hot = tableRef('customers');
  yield described(hot, ['id', ...Array.from({ length: 1999 }, (_, index) => `trait_${index}`)]);
  for (let job = 0; job < JOBS; job += 1) {
    const own = Array.from({ length: TABLES_PER_JOB }, (_, index) => tableRef(`mart_${job}_${index}`));
    yield* own.map((ref) => described(ref, ['id']));
    const outputs = own.map((dataset) => ({
      dataset,
      sources: [{ dataset: hot, columns: [{ from: 'id', to: 'id' }] }],
    }));
    yield {
      ref: { type: 'job', namespace: 'etl', name: `build_${job}` },
      statements: [
        said({ kind: 'description', attributes: {} }),
        said({ kind: 'lineage', inputs: [hot], outputs }),
      ],
    };
  }
}

test('a catalog of 50,000 tables stays usable', async () => {
  const site = await deploy({ settings: { console: { port: 0 } } });
  const server = site.serve('--roles', 'console');
  const { catalog } = site.pipeline.topics;
  for (const some of chunks([...subjects()], 5000))
    await catalog.publish(
      some.map((subject) => ({ key: stateKey(subjectId(subject.ref), 0), value: { subject } })),
    );

  const page = await open(await consoleOf(server));
  const sizes = [];
  page.on('requestfinished', (request) =>
    request.sizes().then(
      ({ responseBodySize }) => sizes.push(responseBodySize),
      () => undefined,
    ),
  );
  const expectBounded = async () => expect(await page.locator('*').count()).toBeLessThan(4000);
  await expectText(page.getByRole('link', { name: /^Tables/ }), '50,001');
  await expectText(page.getByRole('link', { name: /^Jobs/ }), '2,500');

  await search(page, 'mart');
  await expectText(page.locator('main'), '1–25 of 50,000');
  await expectBounded();
  await search(page, 'mart_2499_19');
  await page.getByRole('link', { name: 'shop.public.mart_2499_19' }).click();
  await expectNodes(page, ['customers', 'build_2499', 'mart_2499_19']);

  await page.locator('.node').getByRole('link', { name: 'customers' }).click();
  const more = (count) => page.getByRole('button', { name: `${count} more downstream of customers` });
  await more('2,494').press('Enter');
  await more('2,484').waitFor();
  await page.getByRole('button', { name: 'Columns of customers' }).press('Enter');
  await expectText(page.locator('.node.focus'), '16 of 2,000 columns');

  await region(page, 'Downstream').getByRole('searchbox').fill('mart_1234_19');
  await expectCount(region(page, 'Downstream').locator('.subject'), 1);

  await region(page, 'Columns').getByRole('link', { name: 'id', exact: true }).click();
  await expectText(region(page, 'Lineage'), 'more edges than can be drawn');
  await expectBounded();

  const id = subjectId(tableRef('customers'));
  await page.goto(page.url().replace(/\?.*/, `?id=${id}&open=all${`&more=down.${id}`.repeat(100)}`));
  await expectText(region(page, 'Lineage'), 'The graph is full');
  await expectCount(page.locator('.node .head'), 150);
  await expectBounded();
  expect(sizes.length).toBeGreaterThan(10);
  expect(Math.max(...sizes)).toBeLessThan(200_000);
});
