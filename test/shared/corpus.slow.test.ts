import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { withoutGone } from '../support/catalog.js';
import { ROOT, tributary } from '../support/cli.js';
import { deploy, total } from '../support/deployment.js';

const CORPUS = join(ROOT, '../shared/corpus/openlineage');
const RULES = { allowedJobNamespaces: ['*'], quality: { enabled: true } };
const files = readdirSync(CORPUS).filter((name) => name.endsWith('.ndjson'));
const eventsOf = (name) => readFileSync(join(CORPUS, name), 'utf8').split('\n').filter(Boolean);

test('the corpus is whole', () => {
  expect(files.flatMap(eventsOf)).toHaveLength(115);
});

test.each(files)('%s gives through Kafka what preview shows, and no write when sent again', async (name) => {
  const { serve, produce, accountedFor, send, catalog, sandbox, emptyRedis, folder } = await deploy({
    rules: RULES,
  });
  const events = eventsOf(name);
  serve();
  await produce(events);
  const previewed = JSON.parse(
    (await tributary(['preview', join(CORPUS, name), '--job', folder.save('job.json', RULES), '--json']))
      .stdout,
  );
  const reports = await accountedFor(events.length);
  expect(total(reports, 'accepted')).toBe(events.length);
  expect(reports.flatMap(({ gaps }) => gaps)).toEqual([]);
  expect(withoutGone(await catalog())).toEqual(withoutGone(previewed.catalog));

  sandbox.resetCalls();
  await send(events);
  await emptyRedis();
  await produce(events);
  await send(events);
  await accountedFor(events.length * 4);
  expect(sandbox.calls()).toMatchObject({ writes: 0 });
  expect(sandbox.calls().reads).toBeGreaterThan(1);
});
