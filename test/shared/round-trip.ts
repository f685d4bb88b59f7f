/** Exports a catalog, validates the events against OpenLineage's schemas, and reads them back. */
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv2020 } from 'ajv/dist/2020.js';
import addFormats from 'ajv-formats';
import { expect } from 'vitest';
import { readCompiledGraph } from '../../src/sources/dataform/analysis/compiled-graph.js';
import { namesIn, preview } from '../support/catalog.js';
import { ROOT } from '../support/cli.js';
import { crawling } from '../support/dataform.js';
import { batchOf, datasetsAndLineage, eventsIn, exportBatches } from '../support/export.js';

export const SHARED = join(ROOT, '../shared');
const SPEC = join(SHARED, 'corpus/openlineage-spec');
export const ALL = { allowedJobNamespaces: ['*'], quality: { enabled: true, metricsEnabled: true } };

export const read = (...path) => JSON.parse(readFileSync(join(...path), 'utf8'));
const core = read(SPEC, 'OpenLineage.json');
const facetSchemas = readdirSync(join(SPEC, 'facets')).map((name) => read(SPEC, 'facets', name));
const ajv = addFormats(new Ajv2020({ strict: false, schemas: [core, ...facetSchemas] }));

/** Against the schema as a whole and the kind that the event names, and each facet against the schema that it names. */
export function problemsOf(event) {
  const datasets = [event.dataset ?? [], event.inputs ?? [], event.outputs ?? []].flat();
  const facets = [event.job, event.run, ...datasets].flatMap((owner) =>
    Object.entries({ ...owner?.facets, ...owner?.inputFacets, ...owner?.outputFacets }),
  );
  const underItsKey = ([name, facet]) => {
    const schema = facetSchemas.find(({ $id }) => facet._schemaURL.startsWith(`${$id}#`));
    return name === 'tributary' || Object.hasOwn(schema?.properties ?? {}, name);
  };
  return [
    ...[
      [core.$id, event],
      [event.schemaURL, event],
      ...facets.map(([, facet]) => [facet._schemaURL, facet]),
    ].flatMap(([schema, value]) => (ajv.validate(schema, value) ? [] : `${schema}: ${ajv.errorsText()}`)),
    ...facets.filter((facet) => !underItsKey(facet)).map(([name]) => `${name} is not the key of its schema`),
  ];
}

export async function expectRoundTrip(batches, rules, style) {
  const { catalog, changes, whole } = await exportBatches(batches, rules, style);
  for (const events of [changes, whole].filter(({ length }) => length > 0)) {
    expect(events.flatMap(problemsOf)).toEqual([]);
    const again = await preview(events, rules);
    expect(again.report.events.rejected).toBe(0);
    expect(datasetsAndLineage(again.catalog)).toEqual(datasetsAndLineage(catalog));
    expect(namesIn(again.catalog).jobs).toEqual(namesIn(catalog).jobs);
    expect(again.catalog.flows).toEqual(catalog.flows);
    expect(again.catalog.checks).toEqual(catalog.checks);
  }
  expect(whole.length > 0).toBe(catalog.entities.length > 0);
}

export async function expectGraphRoundTrip(graphs, style) {
  const { crawlFrom, pipeline } = crawling();
  let crawled;
  for (const graph of graphs)
    crawled = await crawlFrom({ readDataform: async () => readCompiledGraph(graph) });
  const events = eventsIn(batchOf(pipeline), style);
  expect(events.flatMap(problemsOf)).toEqual([]);
  expect(datasetsAndLineage((await preview(events, ALL)).catalog)).toEqual(
    datasetsAndLineage(crawled.catalog),
  );
  return crawled;
}
