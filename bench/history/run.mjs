/**
 * Crawls a history of 100,000 reads, and one ten times as long, through Kafka. It fails if the result is wrong, if a
 * second crawl writes, or if time or memory grows faster than the history. `--reads` sets the smaller size.
 */
import assert from 'node:assert/strict';
import { parseArgs } from 'node:util';
import { build, withServices } from '../../scripts/project.mjs';
import { addHistory, PROJECT, SCRIPT, TABLES } from './history.mjs';

const { values: flags } = parseArgs({
  options: { json: { type: 'boolean' }, reads: { type: 'string', default: '100000' } },
});
const FEW = Number(flags.reads);
if (!Number.isInteger(FEW) || FEW < TABLES)
  throw new Error(`--reads must be a whole number of at least ${TABLES}`);
const JUDGED = ['seconds', 'crawlCpuSeconds', 'crawlPeakMegabytes', 'serveCpuSeconds', 'servePeakMegabytes'];

await build();
const { withDeployment } = await import('../crawl/deployment.mjs');
const { CatalogLog } = await import('../../dist/engine/catalog/log.js');
const { Pipeline } = await import('../../dist/engine/pipeline.js');
const { currentReads } = await import('../../dist/model/reads.js');

const project = {
  graph: {
    projectConfig: { warehouse: 'bigquery', defaultDatabase: PROJECT, defaultSchema: 'mart' },
    operations: [{ target: { database: PROJECT, schema: 'mart', name: 'refresh' }, queries: [SCRIPT] }],
  },
  maxPageSize: 1000,
  otherJobs: [
    {
      name: 'history',
      type: 'BIGQUERY_HISTORY',
      configuration: {
        connectionName: 'google',
        projects: [PROJECT],
        lookbackDays: 8,
        outputOptions: { dryRun: false, targetConnectionName: 'blindata' },
      },
    },
  ],
};

async function readsCounted(config, { log, signal }) {
  const pipeline = await Pipeline.open(config, log);
  let count = 0;
  for await (const { statements } of new CatalogLog(pipeline.topics.catalog).scan(signal))
    count += currentReads(statements)?.count ?? 0;
  await pipeline.close();
  return count;
}

/** The first crawl of the history, from the start of `tributary crawl` to its report. */
const measure = (reads, context) =>
  withDeployment(project, context, async ({ crawl, catalog, blindata, google, config, task }) => {
    addHistory(google, reads);
    await crawl();
    const { report, seconds, crawler, server } = await crawl('history');
    assert.deepEqual(report.gaps, []);
    blindata.resetCalls();
    await crawl('history');
    assert.equal(blindata.calls().writes, 0, 'The second crawl wrote to Blindata');

    const { entities, flows } = await catalog();
    const columnFlows = flows
      .filter(({ to }) => to.field)
      .map(({ from, to }) => [from.name, from.field, to.name, to.field].join(' '));
    assert.deepEqual(columnFlows.sort(), ['t0 c1 daily day', 't1 c3 totals total']);
    assert.equal(
      entities.filter(({ role }) => role === 'JOB').length,
      2,
      'Only the action and the scheduled query are jobs',
    );
    assert.equal(await readsCounted(await config(), task), reads);
    return {
      reads,
      seconds,
      crawlCpuSeconds: crawler.cpuSeconds,
      crawlPeakMegabytes: crawler.peakMegabytes,
      serveCpuSeconds: server.cpuSeconds,
      servePeakMegabytes: server.peakMegabytes,
    };
  });

process.exitCode = await withServices(
  async (context) => {
    const [few, many] = [await measure(FEW, context), await measure(10 * FEW, context)];
    const ratios = Object.fromEntries(Object.keys(few).map((key) => [key, many[key] / few[key]]));
    const isLinear = JUDGED.every((key) => ratios[key] <= ratios.reads);

    const rounded = (value) => Number(value.toFixed(1));
    const row = (key) => [
      key,
      { few: rounded(few[key]), many: rounded(many[key]), ratio: rounded(ratios[key]) },
    ];
    if (flags.json) console.log(JSON.stringify({ few, many, ratios, isLinear }, null, 2));
    else console.table(Object.fromEntries(Object.keys(few).map(row)));
    return isLinear ? 0 : 1;
  },
  () => 1,
);
