/** Crawls 500 and 5,000 actions through Kafka, and fails if time or memory grows faster than the actions. */
import { parseArgs } from 'node:util';
import { build, withServices } from '../../scripts/project.mjs';

const { values: flags } = parseArgs({ options: { json: { type: 'boolean' } } });
const [FEW, MANY] = [500, 5000];
const JUDGED = ['seconds', 'crawlCpuSeconds', 'crawlPeakMegabytes', 'serveCpuSeconds', 'servePeakMegabytes'];

await build();
process.exitCode = await withServices(
  async (context) => {
    const { measure } = await import('./measure.mjs');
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
