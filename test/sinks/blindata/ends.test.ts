import { expect, test, vi } from 'vitest';
import { MemoryCache } from '../../../src/clients/redis/cache.js';
import { subjectId } from '../../../src/model/ref.js';
import { Ends } from '../../../src/sinks/blindata/write/ends.js';
import { entityKey } from '../../../src/sinks/blindata/write/write-cache.js';

const table = (name) => ({ type: 'dataset', namespace: 'postgres://db:5432', name });
const flowsTo = (name, cause = {}) => ({
  definition: 'etl',
  causes: [{ definition: 'etl', ...cause }],
  ends: [table(name)],
});
const planOne = (change, cacheEntryOf) => ({
  change,
  missing: new Map(change.ends.filter((end) => !cacheEntryOf(end)).map((end) => [end, 1])),
});

function sinkWith(entitiesWritten) {
  const tenant = { cache: new MemoryCache(), cacheKey: 'tenant' };
  const context = { recheck: vi.fn(), entitiesWritten: vi.fn(entitiesWritten) };
  const write = (name) => tenant.cache.set([[entityKey(tenant, 'etl', subjectId(table(name))), {}]]);
  return { context, write, ends: new Ends(tenant, context, planOne) };
}

test('the wait for ends may stop once all of them have a cache entry, and no sooner', async () => {
  const answers = [];
  const { ends, write, context } = sinkWith(async (isEnough) => {
    for (const name of ['another', 'visits', 'orders']) {
      await write(name);
      answers.push(await isEnough());
    }
  });
  const plans = await ends.plan([flowsTo('orders'), flowsTo('visits')]);
  expect(answers).toEqual([false, false, true]);
  expect(plans.map(({ missing }) => missing.size)).toEqual([0, 0]);
  expect(context.recheck).not.toHaveBeenCalled();
});

test('for a recheck, a cache entry from before it does not end the wait', async () => {
  const { ends, write, context } = sinkWith();
  await write('orders');
  await ends.plan([flowsTo('orders', { recheck: 'all' })]);
  expect(context.entitiesWritten.mock.calls).toEqual([[]]);
});
