/**
 * Crawls a generated project through Kafka. By default it crawls 500 and 5,000 actions, and fails if time or memory
 * grows faster than the actions. With `--beside COMMIT` it compares this checkout with that commit, and fails if
 * the ratio of their processor times is above `--at-most`.
 */
import { parseArgs } from 'node:util';
import { build, withServices } from '../../scripts/project.mjs';
import { buildCommit } from './earlier-commit.mjs';
import { projectOf } from './project.mjs';

const { values: flags } = parseArgs({
  options: {
    json: { type: 'boolean' },
    actions: { type: 'string', default: '5000' },
    beside: { type: 'string' },
    'at-most': { type: 'string', default: '1' },
  },
});
const actions = Number(flags.actions);
const maxCpuRatio = Number(flags['at-most']);
if (!Number.isInteger(actions / 10) || actions <= 0) throw new Error('--actions must be a multiple of 10');
if (!(maxCpuRatio > 0)) throw new Error('--at-most must be a positive number, such as 0.67');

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
      cpuSeconds: crawler.cpuSeconds + server.cpuSeconds,
      crawlCpuSeconds: crawler.cpuSeconds,
      crawlPeakMegabytes: crawler.peakMegabytes,
      serveCpuSeconds: server.cpuSeconds,
      servePeakMegabytes: server.peakMegabytes,
      blindataCalls: blindata.calls().total,
    };
  });

const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));
const ratiosOf = (first, second) => mapValues(first, (value, key) => second[key] / value);

async function measureGrowth(context) {
  const few = await measure(actions / 10, context);
  const many = await measure(actions, context);
  const ratios = ratiosOf(few, many);
  const isLinear = JUDGED.every((key) => ratios[key] <= ratios.actions);
  print({ few, many, ratios }, { isLinear });
  return isLinear;
}

async function measureBeside(commit, context) {
  const earlier = await measure(actions, { ...context, cli: buildCommit(commit, context.onExit) });
  const current = await measure(actions, context);
  const ratios = ratiosOf(earlier, current);
  const isWithinRatio = ratios.cpuSeconds <= maxCpuRatio;
  print({ earlier, current, ratios }, { isWithinRatio });
  return isWithinRatio;
}

function print(columns, verdict) {
  const row = (_, key) => mapValues(columns, (column) => Number(column[key].toFixed(2)));
  if (flags.json) console.log(JSON.stringify({ ...columns, ...verdict }, null, 2));
  else console.table(mapValues(columns.ratios, row));
}

process.exitCode = await withServices(
  async (context) => {
    const isMet = await (flags.beside ? measureBeside(flags.beside, context) : measureGrowth(context));
    return isMet ? 0 : 1;
  },
  () => 1,
);
