/** Crawls 500 and 5,000 actions through Kafka, and fails if time or memory grows faster than the actions. */
import { parseArgs } from 'node:util';
import { build, withServices } from '../../scripts/project.mjs';
import { projectOf } from './project.mjs';

const { values: flags } = parseArgs({ options: { json: { type: 'boolean' } } });
const [FEW, MANY] = [500, 5000];
const JUDGED = ['seconds', 'crawlCpuSeconds', 'crawlPeakMegabytes', 'serveCpuSeconds', 'servePeakMegabytes'];

await build();
const { withDeployment } = await import('./deployment.mjs');

/** A first crawl, from the start of `tributary crawl` to its report. */
const measure = (actions, context) =>
  withDeployment(projectOf(actions), context, async ({ crawl, blindata }) => {
    const { report, seconds, crawler, server } = await crawl();
    if (report.status !== 'SUCCESS' || report.crawl.environments[0].actions !== actions)
      throw new Error(`The crawl of ${actions} actions did not go through: ${JSON.stringify(report.gaps)}`);
    return {
      actions,
      flows: report.objects.flows.created,
      seconds,
      crawlCpuSeconds: crawler.cpuSeconds,
      crawlPeakMegabytes: crawler.peakMegabytes,
      serveCpuSeconds: server.cpuSeconds,
      servePeakMegabytes: server.peakMegabytes,
      blindataCalls: blindata.calls().total,
    };
  });

process.exitCode = await withServices(
  async (context) => {
    const [few, many] = [await measure(FEW, context), await measure(MANY, context)];
    const ratios = Object.fromEntries(Object.keys(few).map((key) => [key, many[key] / few[key]]));
    const isLinear = JUDGED.every((key) => ratios[key] <= ratios.actions);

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
