import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { previewBatches, withoutGone } from '../support/catalog.js';
import { deploy } from '../support/deployment.js';
import { casesOf, SHARED, testThroughKafka } from './cases.js';

testThroughKafka(['basic', 'rules', 'names'].flatMap(casesOf));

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
    expect(withoutGone(await catalog())).toEqual(withoutGone((await previewBatches(batches, job)).catalog));
  },
);
