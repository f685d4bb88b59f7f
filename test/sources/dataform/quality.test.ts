import { expect, test } from 'vitest';
import {
  assertion,
  compilation,
  crawling,
  full,
  relation,
  stored,
  writesIn,
} from '../../support/dataform.js';
import { clientOf, sandboxTenant } from '../../support/tenant.js';

const BIGQUERY = { orders: stored(['id', 'shop']), shops: stored(['id']) };
const ACTIONS = [
  relation('paid', 'SELECT id FROM mart.orders'),
  assertion('generated', 'SELECT id FROM mart.paid GROUP BY id HAVING COUNT(*) > 1', {
    parent: full('paid'),
  }),
  assertion(
    'manual',
    'SELECT o.id FROM mart.orders o LEFT JOIN mart.shops s ON o.shop = s.id WHERE s.id IS NULL',
    {
      descriptor: { description: 'Every order has a shop' },
      dependencies: ['paid'],
    },
  ),
  assertion('of_nothing', 'SELECT 1 FROM UNNEST([1]) WHERE CURRENT_DATE() > "2100-01-01"'),
  assertion('off', 'SELECT id FROM mart.paid', { disabled: true }),
];
const result = (day, passed) => ({ invocation: `run-${day}`, at: Date.UTC(2026, 2, day) * 1000, passed });
const withResults = (...results) => [compilation(ACTIONS, { results: new Map([[full('manual'), results]]) })];
const byName = ({ catalog }) => Object.fromEntries(catalog.checks.map((check) => [check.name, check]));

test('an assertion is a check before it has run, tied to the tables that it tests', async () => {
  const { sandbox } = await sandboxTenant();
  const outcome = await crawling({}, clientOf(sandbox.url)).crawl(ACTIONS, BIGQUERY);
  const checks = byName(outcome);
  expect(Object.keys(checks).sort()).toEqual(['mart.generated', 'mart.manual', 'mart.of_nothing']);
  expect(checks['mart.generated']).toMatchObject({ target: { name: 'paid' }, results: [] });
  expect(checks['mart.manual']).toMatchObject({
    description: 'Every order has a shop',
    target: { name: 'orders' },
    otherTargets: [{ name: 'shops' }],
  });
  expect(checks['mart.of_nothing'].target).toBeUndefined();
  expect(outcome.catalog).toEqual((await crawling().crawl(ACTIONS, BIGQUERY)).catalog);
});

test('results add up over crawls, and one that is read again counts once', async () => {
  const { crawl } = crawling();
  await crawl(withResults(result(1, true), result(2, false)), BIGQUERY);
  const outcome = await crawl(withResults(result(2, false), result(3, true)), BIGQUERY);
  expect(byName(outcome)['mart.manual'].results.map(({ passed }) => passed)).toEqual([true, false, true]);
  expect(outcome.report.objects.results).toMatchObject({ created: 1, unchanged: 1 });
  expect(writesIn((await crawl(ACTIONS, BIGQUERY)).report)).toBe(0);
});

test('a rewritten assertion keeps its history, and follows its tables', async () => {
  const { crawl } = crawling();
  await crawl(withResults(result(1, false)), BIGQUERY);
  const check = byName(await crawl([assertion('manual', 'SELECT id FROM mart.shops')], BIGQUERY))[
    'mart.manual'
  ];
  expect(check).toMatchObject({ target: { name: 'shops' }, results: [{ passed: false }] });
  expect(check.otherTargets).toBeUndefined();
});

test('each environment has checks of its own', async () => {
  const both = ['production', 'staging'].map((name) => compilation(ACTIONS.slice(0, 2), { name }));
  const { catalog } = await crawling().crawl(both, BIGQUERY);
  expect(new Set(catalog.checks.map(({ code }) => code)).size).toBe(2);
});

test('an assertion that failed and was then disabled still gets its result', async () => {
  const [found] = withResults(result(1, false));
  const actions = ACTIONS.map((action) => ({ ...action, disabled: true }));
  const { catalog, tables } = await crawling().crawl([{ ...found, actions }], BIGQUERY);
  expect(catalog.checks).toMatchObject([{ target: { name: 'orders' }, results: [{ passed: false }] }]);
  expect(tables).toEqual([]);
});
