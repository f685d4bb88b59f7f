import { expect, test } from 'vitest';
import { deploy } from '../../support/deployment.js';
import { runEvent, table } from '../../support/events.js';

const event = runEvent({
  facets: { sourceCode: { language: 'bash', sourceCode: 'run-the-load' } },
  outputs: [table('daily')],
});

test('source code goes from Blindata and the catalog topic with its key, and returns with it', async () => {
  const { produce, drain, configure, catalog, pipeline } = await deploy({ rules: { storeSourceCode: true } });
  const routines = async () => (await catalog()).routines.map(({ definition }) => definition);
  /** The bytes that compaction will leave, since reading through the channel hides source code anyway. */
  const compacted = async () => {
    const { topic } = pipeline.topics.catalog;
    const latest = new Map();
    for (const { partition, start, end } of await topic.extents()) {
      for await (const records of topic.read(partition, start, end))
        for (const { key, value } of records) latest.set(String(key), String(value));
    }
    return [...latest.values()].join();
  };

  await produce([event]);
  await drain();
  expect(await routines()).toEqual(['run-the-load']);
  expect(await compacted()).toContain('run-the-load');

  configure({ rules: {} });
  await drain();
  expect(await routines()).toEqual([]);
  expect(await compacted()).not.toContain('run-the-load');

  configure({ rules: { storeSourceCode: true } });
  await produce([event]);
  await drain();
  expect(await routines()).toEqual(['run-the-load']);
});
