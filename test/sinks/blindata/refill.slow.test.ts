import { expect, test } from 'vitest';
import { namesIn } from '../../support/catalog.js';
import { deploy } from '../../support/deployment.js';
import { DB } from '../../support/events.js';
import { crawl, forNamespace, sandboxTenant } from '../../support/tenant.js';
import { QUALITY, EVENTS, ORDERS } from './orders.js';

test.each([['NEVER'], ['IF_MISSING']])(
  'replay refills an empty sandbox whose crawled Systems return only afterwards, with creation %s',
  async (creation) => {
    const original = await deploy({ rules: { ...QUALITY, systemPolicies: [{ match: DB, creation }] } });
    await crawl(original.blindata, forNamespace('Shop', DB), ORDERS);
    await original.produce(EVENTS);
    await original.drain();

    const empty = await sandboxTenant();
    original.configure({ connection: empty.connection });
    await original.emptyRedis();
    original.serve();
    await original.json('replay', '--from', 'catalog');
    expect(namesIn(await empty.catalog()).tables).toContain('rates > load');

    await crawl(empty.blindata, forNamespace('Shop', DB), ORDERS);
    expect((await original.json('replay', '--from', 'catalog')).reports).toMatchObject([
      { status: 'SUCCESS' },
    ]);
    expect(await empty.catalog()).toEqual(await original.catalog());
    expect(await empty.systemNames()).toEqual(await original.systemNames());
  },
);
