import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../support/cli.js';
import { deploy } from '../support/deployment.js';

const EXAMPLE_FILE = join(ROOT, 'examples/events.json');
const EXAMPLE = JSON.parse(readFileSync(EXAMPLE_FILE, 'utf8'));
const shop = { allowedJobNamespaces: ['shop'] };

test('events that are sent again write nothing, also after Redis is emptied', async () => {
  const { serve, json, produce, accountedFor, sandbox, emptyRedis } = await deploy({ rules: shop });
  serve();
  await json('send', EXAMPLE_FILE, '--wait');

  sandbox.resetCalls();
  await produce(
    EXAMPLE.map((event) => ({
      ...event,
      eventTime: event.eventTime.replace('03-02', '03-03'),
      run: { ...event.run, runId: `next-${event.run.runId}` },
    })),
  );
  await accountedFor(8);
  expect(sandbox.calls().total).toBe(0);

  const unchanged = { entities: { unchanged: 7 }, flows: { unchanged: 15 } };
  expect((await json('send', EXAMPLE_FILE, '--wait')).reports).toMatchObject([{ objects: unchanged }]);
  expect(Object.keys(sandbox.calls().byRoute)).toEqual(['GET /api/v1/systems']);

  expect(await emptyRedis()).toBeGreaterThan(0);
  expect((await json('send', EXAMPLE_FILE, '--wait')).reports).toMatchObject([{ objects: unchanged }]);
  expect(sandbox.calls().writes).toBe(0);
});
