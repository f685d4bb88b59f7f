import { expect, test } from 'vitest';
import { localPipeline, namesIn, preview } from '../../support/catalog.js';
import { dataset, runEvent } from '../../support/events.js';
import { crawl, forNamespace } from '../../support/tenant.js';

const event = runEvent({
  inputs: [dataset('mysql://db/shop', 'a'), dataset('mysql://db', 'shop.b'), dataset('mysql://db/crm', 'c')],
});
const systemsOf = ({ entity }) => ['a', 'b', 'c'].map((name) => entity(name)?.system);

test("a System whose property names a database gets that database's tables, and no others", async () => {
  const { run, blindata, catalog } = localPipeline();
  await crawl(blindata, forNamespace('Shop', 'jdbc:mysql://db/shop'));
  await run(event);
  expect(systemsOf(namesIn(await catalog()))).toEqual(['Shop', 'Shop', 'mysql://db:3306']);
});

test('a mapping that names a database holds for that database', async () => {
  const { run, blindata, catalog } = localPipeline({
    namespaceMappings: [{ match: 'mysql://*/crm', systemName: 'Customers' }],
  });
  await crawl(blindata, { name: 'Customers' });
  await run(event);
  expect(systemsOf(namesIn(await catalog()))).toEqual(['mysql://db:3306', 'mysql://db:3306', 'Customers']);
});

test('a policy that names a database holds for that database', async () => {
  const systemPolicies = [{ match: 'mysql://db/shop', entityCreation: false }];
  expect((await preview([event], { systemPolicies })).datasets).toEqual(['c']);
});

test.each([
  [['xy1.eu-west-1'], 'xy1.eu-west-1'],
  [['xy1.eu-west-1', 'xy1.eu-west-1.aws'], 'xy1.eu-west-1.aws'],
])('of the Systems for the Snowflake accounts %j, a table goes to %s', async (accounts, chosen) => {
  const { run, blindata, catalog } = localPipeline();
  for (const account of accounts) await crawl(blindata, forNamespace(account, `snowflake://${account}`));
  await run(runEvent({ inputs: [dataset('snowflake://xy1.eu-west-1', 'dw.s.t')] }));
  expect(namesIn(await catalog()).entity('t').system).toBe(chosen);
});

test('a table of a REST catalog has the type of a table', async () => {
  const { entity } = await preview([runEvent({ inputs: [dataset('http://catalog:8181', 'web.visits')] })]);
  expect(entity('visits').tableType).toBe('TABLE');
});
