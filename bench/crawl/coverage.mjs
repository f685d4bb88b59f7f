/**
 * For each compiled graph given: whether `preview` and a crawl through Kafka give the same lineage, whether a
 * second crawl writes anything, and how many of the actions that write a table have complete column lineage.
 */
import { readFileSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { build, withServices } from '../../scripts/project.mjs';

const files = process.argv.slice(2);
if (files.length === 0) throw new Error('Give the output of `dataform compile --json`, as one file or more');
await build();
const { withDeployment } = await import('./deployment.mjs');
const { readCompiledGraph } = await import('../../dist/sources/dataform/analysis/compiled-graph.js');
const { CrawlPlan } = await import('../../dist/sources/dataform/analysis/plan.js');
const { analyze } = await import('../../dist/sources/dataform/analysis/scripts.js');
const { inDataOrder, stepsOf } = await import('../../dist/sources/dataform/analysis/steps.js');

/** The scopes and the schema of the actions are named after the repository, so they differ. */
function lineageIn({ flows }) {
  const nameOf = ({ system, schema, name, field }) =>
    [system, system === 'Google Dataform' ? '' : schema, name, field].join('/');
  return flows.map(({ from, to }) => `${nameOf(from)} > ${nameOf(to)}`).sort();
}

function coverageOf(graph) {
  const reading = readCompiledGraph(graph);
  const [compilation] = reading.compilations;
  const steps = compilation.actions.map(stepsOf(compilation));
  const plan = new CrawlPlan(steps, { columnLineage: true });
  for (const step of inDataOrder(steps)) plan.inferColumns(step);

  const [assessment, counts] = [plan.assess(reading), {}];
  for (const { action, reads, writes, schemas, defaultProject } of steps.map((step) =>
    plan.actionItem(step, assessment),
  )) {
    if (writes.length === 0) continue;
    const codes = new Set(analyze(action, defaultProject, schemas).problems.map(({ code }) => code));
    const lacksColumns = [...reads, ...writes].some((table) => !schemas[table]);
    const outcome =
      codes.size === 0
        ? 'complete'
        : `${[...codes].sort().join(' + ')}${lacksColumns ? ', with a table of unknown columns' : ''}`;
    counts[outcome] = (counts[outcome] ?? 0) + 1;
  }
  return counts;
}

process.exitCode = await withServices(
  async (context) => {
    let status = 0;
    for (const file of files) {
      const graph = JSON.parse(readFileSync(file, 'utf8'));
      await withDeployment({ graph }, context, async ({ crawl, catalog, blindata, start }) => {
        const previewed = lineageIn(
          JSON.parse((await start('preview', file, '--json').finished).stdout).catalog,
        );
        const { actions } = (await crawl()).report.crawl.environments[0];
        const isSame = isDeepStrictEqual(lineageIn(await catalog()), previewed);
        blindata.resetCalls();
        await crawl();
        const { writes: secondCrawlWrites } = blindata.calls();
        console.log(file, {
          actions,
          flows: previewed.length,
          isSame,
          secondCrawlWrites,
          ...coverageOf(graph),
        });
        if (!isSame || secondCrawlWrites > 0) status = 1;
      });
    }
    return status;
  },
  () => 1,
);
