import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { previewBatches } from '../support/catalog.js';
import { deploy } from '../support/deployment.js';
import { SHARED, testThroughKafka } from './cases.js';

for (const group of ['basic', 'rules', 'names']) testThroughKafka(group);

test.each(readdirSync(join(SHARED, 'cases/names')))(
  '%s gives the same through a topic, an event at a time and last first',
  async (name) => {
    const { job, batches } = JSON.parse(readFileSync(join(SHARED, 'cases/names', name), 'utf8'));
    const { serve, produce, accountedFor, catalog } = await deploy({ rules: job });
    serve();
    for (const [index, event] of batches.flat().reverse().entries()) {
      await produce([event]);
      await accountedFor(index + 1);
    }
    expect(await catalog()).toEqual((await previewBatches(batches, job)).catalog);
  },
);
