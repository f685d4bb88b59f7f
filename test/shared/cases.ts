import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { refKey } from '../../src/model/ref.js';
import { codesIn, previewBatches, withoutGone } from '../support/catalog.js';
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

export function casesOf(group) {
  const folder = join(SHARED, 'cases', group);
  return readdirSync(folder).map((name) => ({
    name: `${group}/${name}`,
    ...JSON.parse(readFileSync(join(folder, name), 'utf8')),
  }));
}

/** The other cases are compiled Dataform graphs. */
export const isOfEvents = ({ batches }) => !batches[0].projectConfig;

/** What a report must have in common with that of `preview`. */
export const essentialsOf = (report) => [
  report.status,
  report.events,
  codesIn(report),
  report.removals.toSorted((a, b) => refKey(a.ref).localeCompare(refKey(b.ref))),
  report.heldRemovals.length,
];

/** Declares a test for each case, with a deployment of its own. */
export function testThroughKafka(cases) {
  test.each(cases)('$name gives through Kafka what the checker passed', async (one) => {
    const { catalog, reports, previewed } = await (isOfEvents(one) ? sendEvents : sendGraphs)(
      one.batches,
      one.job,
    );
    expect(withoutGone(catalog)).toEqual(withoutGone(previewed.catalog));
    expect(reports.map(essentialsOf)).toEqual(previewed.reports.map(essentialsOf));
  });
}
