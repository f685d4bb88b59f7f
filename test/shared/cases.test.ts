import { execFile } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, test } from 'vitest';
import { codesIn, previewBatches } from '../support/catalog.js';
import { ROOT } from '../support/cli.js';
import { deploy } from '../support/deployment.js';

const SHARED = join(ROOT, '../shared');

describe.each(['basic', 'rules', 'names'])('the %s cases', (group) => {
  const folder = join(SHARED, 'cases', group);

  test('pass the checker', async () => {
    const { stdout } = await promisify(execFile)(
      process.execPath,
      [join(SHARED, 'bin/check-cases.mjs'), folder],
      { cwd: ROOT },
    );
    expect(stdout).toMatch(/^cases: [1-9]\d* passed, 0 failed$/m);
  });

  test.each(readdirSync(folder))('%s gives through Kafka what the checker passed', async (name) => {
    const { job, batches } = JSON.parse(readFileSync(join(folder, name), 'utf8'));
    const { serve, send, catalog } = await deploy({ rules: job, job: { removalGraceSeconds: 0 } });
    serve();
    const reports = [];
    for (const batch of batches) reports.push(await send(batch));

    const previewed = await previewBatches(batches, job);
    const essentials = (report) => [report.status, report.events, codesIn(report), report.removals];
    expect(await catalog()).toEqual(previewed.catalog);
    expect(reports.map(essentials)).toEqual(previewed.reports.map(essentials));
  });
});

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
