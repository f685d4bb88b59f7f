import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { codesIn, previewBatches } from '../support/catalog.js';
import { ROOT } from '../support/cli.js';
import { JOB, LIVE } from '../support/dataform.js';
import { deploy } from '../support/deployment.js';

export const SHARED = join(ROOT, '../shared');

async function sendEvents(batches, job) {
  const { serve, send, catalog } = await deploy({ rules: job, job: { removalGraceSeconds: 0 } });
  serve();
  const reports = [];
  for (const batch of batches) reports.push(await send(batch));
  return { catalog: await catalog(), reports, previewed: await previewBatches(batches, job) };
}

async function sendGraphs(graphs) {
  const { serve, json, catalog, folder } = await deploy({
    jobs: {},
    crawls: { dataform: { configuration: { ...JOB, outputOptions: LIVE } } },
  });
  serve();
  const files = graphs.map((graph, index) => folder.save(`${index}.json`, graph));
  const reports = [];
  for (const file of files) reports.push(...(await json('send', file, '--wait')).reports);
  return { catalog: await catalog(), reports, previewed: await json('preview', ...files) };
}

/** Declares a test for each case of the group. */
export function testThroughKafka(group) {
  const folder = join(SHARED, 'cases', group);
  test.each(readdirSync(folder))(`${group}/%s gives through Kafka what the checker passed`, async (name) => {
    const { job, batches } = JSON.parse(readFileSync(join(folder, name), 'utf8'));
    const { catalog, reports, previewed } = await (batches[0].projectConfig ? sendGraphs : sendEvents)(
      batches,
      job,
    );
    const essentials = (report) => [
      report.status,
      report.events,
      codesIn(report),
      report.removals,
      report.heldRemovals.length,
    ];
    expect(catalog).toEqual(previewed.catalog);
    expect(reports.map(essentials)).toEqual(previewed.reports.map(essentials));
  });
}
