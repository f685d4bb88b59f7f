import { hash } from 'node:crypto';
import { viewRulesOf } from '../../engine/view.js';
import { LineageGraph } from '../../model/graph/graph.js';
import { lastActivityOf, summaryOf } from '../../model/graph/summarize.js';
import { historiesOf } from '../../model/history/history.js';
import { createLog } from '../../runtime/log.js';
import { placesIn } from '../../sinks/blindata/resolve/planned-places.js';
import type { LocalPipeline } from '../preview/pipeline.js';
import type { Report } from '../../model/report.js';
import { contentPolicy, htmlPage, readAsset } from './assets.js';
import type { Snapshot } from './core/knowledge.js';
import { factsOfDefinition, whereaboutsOf } from './whereabouts.js';

/** The console's page with all that a preview found in it, as one file that asks for nothing else. */
export async function oneFile(pipeline: LocalPipeline, reports: Report[]): Promise<string> {
  const [script, style] = await Promise.all([readAsset('page.js'), readAsset('page.css')]);
  const allowed = (text: string): string => `'sha256-${hash('sha256', text, 'base64')}'`;
  const policy = contentPolicy(allowed(script), allowed(style), "'none'");
  // With no `<` in it, no name can end the element or open a comment.
  const data = JSON.stringify(await snapshotOf(pipeline, reports)).replaceAll('<', '\\u003c');
  return htmlPage(
    `<meta http-equiv="Content-Security-Policy" content="${policy}">\n<style>${style}</style>`,
    `<script type="application/json" id="snapshot">${data}</script>\n<script>${script}</script>`,
  );
}

/** Whether a file that starts like this was made by `oneFile`, of this release or an earlier one. */
export function isOneFile(start: string): boolean {
  return /^<!doctype html>.*<title>Tributary<\/title>\s*<meta http-equiv="Content-Security-Policy"/s.test(
    start,
  );
}

export async function snapshotOf(
  { subjects, tenant, rejections }: LocalPipeline,
  reports: Report[],
): Promise<Snapshot> {
  const { definitions } = tenant;
  const rules = definitions.map(viewRulesOf);
  const summaries = Array.from(subjects.values(), ({ subject }) => summaryOf(subject, rules));
  const destinations = { definitions, tenants: [tenant], isPreview: true };
  const whereabouts: Snapshot['whereabouts'] = {};
  for (const { named, detail } of summaries.filter(({ named }) => named.type !== 'check'))
    whereabouts[named.id] = await whereaboutsOf(detail, named.name, destinations);
  const lastActivities = Object.fromEntries(
    Array.from(subjects, ([id, { subject }]) => [id, lastActivityOf(subject, rules)]),
  );
  const histories = historiesOf(new Map(Array.from(subjects, ([id, { subject }]) => [id, subject])), rules);
  const graph = new LineageGraph();
  for (const summary of summaries) graph.put(summary);
  const placeOf = await placesIn(graph, definitions, [tenant], createLog('silent'));
  const nodes = [...graph.nodes.values()].flatMap((node) => [node, ...graph.checksOf(node)]);
  const places = Object.fromEntries(nodes.map((node) => [node.id, placeOf(node)]));
  // Here a dry run is what fills the catalog, and so no reason for a table to be missing.
  const facts = definitions.map((definition) => ({ ...factsOfDefinition(definition), isDryRun: false }));
  return {
    summaries,
    reports,
    definitions: facts,
    whereabouts,
    lastActivities,
    histories,
    places,
    rejections,
  };
}
