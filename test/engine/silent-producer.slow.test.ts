import { expect, test } from 'vitest';
import { namesIn } from '../support/catalog.js';
import { deploy } from '../support/deployment.js';
import { CLEANING, DAY, runEvent, table } from '../support/events.js';

const make = (name, at) => runEvent({ job: `make_${name}`, at, outputs: [table(name)] });

test('a silent producer loses nothing, however old its events are', async () => {
  const { serve, send, json, catalog } = await deploy({
    rules: { ...CLEANING, cleanup: { staleJobDays: 1 } },
  });
  serve();
  await send([make('t', -400 * DAY)]);
  expect((await json('replay', '--from', 'catalog')).reports).toMatchObject([
    { status: 'SUCCESS', removals: [] },
  ]);
  expect(namesIn(await catalog())).toMatchObject({ jobs: ['make_t'], datasets: ['t'] });
});
