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
const { CrawlSql } = await import('../../dist/sources/dataform/analysis/steps.js');

/** The scopes and the schema of the actions are named after the repository, so they differ. */
function lineageIn({ flows }) {
  const nameOf = ({ system, schema, name, field }) =>
    [system, system === 'Google Dataform' ? '' : schema, name, field].join('/');
  return flows.map(({ from, to }) => `${nameOf(from)} > ${nameOf(to)}`).sort();
}

/** Counts the actions that write a table, by the codes of their problems. No schema is given. */
function coverageOf(graph) {
  const analysis = new CrawlSql(readCompiledGraph(graph).compilations).analyze({});
  let next = analysis.next();
  while (!next.done) next = analysis.next();

  const counts = {};
  for (const { action, lineage } of next.value) {
    if (action.kind === 'ASSERTION' || lineage.writes.length === 0) continue;
    const codes = new Set(lineage.problems.map(({ code }) => code));
    const outcome = [...codes].sort().join(' + ') || 'complete';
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
