import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv2020 } from 'ajv/dist/2020.js';
import addFormats from 'ajv-formats';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { readCompiledGraph } from '../../src/sources/dataform/analysis/compiled-graph.js';
import { anEvent, someRules } from '../support/arbitrary-events.js';
import { namesIn, preview } from '../support/catalog.js';
import { ROOT } from '../support/cli.js';
import { crawling, EXAMPLE_GRAPH } from '../support/dataform.js';
import { batchOf, datasetsAndLineage, eventsIn, exportBatches, STYLES } from '../support/export.js';

const SHARED = join(ROOT, '../shared');
const SPEC = join(SHARED, 'corpus/openlineage-spec');
const CORPUS = join(SHARED, 'corpus/openlineage');
const ALL = { allowedJobNamespaces: ['*'], quality: { enabled: true, metricsEnabled: true } };

const read = (...path) => JSON.parse(readFileSync(join(...path), 'utf8'));
const core = read(SPEC, 'OpenLineage.json');
const facetSchemas = readdirSync(join(SPEC, 'facets')).map((name) => read(SPEC, 'facets', name));
const ajv = addFormats(new Ajv2020({ strict: false, schemas: [core, ...facetSchemas] }));

/** Against the schema as a whole and the kind that the event names, and each facet against the schema that it names. */
function problemsOf(event) {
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

async function expectRoundTrip(batches, rules, style) {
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

async function expectGraphRoundTrip(graphs, style) {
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

test('the validation can fail', async () => {
  const { whole } = await exportBatches([read(ROOT, 'examples/events.json')], ALL, 'RUN');
  const event = whole.find(({ outputs }) => outputs[0]?.facets.schema);
  delete event.outputs[0].facets.schema.fields[0].name;
  event.run.runId = 'first';
  expect(problemsOf(event).join()).toMatch(/must match format "uuid".*required property 'name'/);
});

describe.each(STYLES)('%s events are valid, and give the same catalog as their input', (style) => {
  test.each(['events.json', 'load-orders.json'])('examples/%s', (name) =>
    expectRoundTrip([[read(ROOT, 'examples', name)].flat()], ALL, style),
  );

  const corpus = readdirSync(CORPUS).filter((name) => name.endsWith('.ndjson'));
  const linesOf = (name) => readFileSync(join(CORPUS, name), 'utf8').split('\n').filter(Boolean);
  test.each(corpus)('%s, an event at a time', (name) =>
    expectRoundTrip(
      linesOf(name).map((line) => [line]),
      ALL,
      style,
    ),
  );

  test.each([
    {},
    { cleanup: { enabled: false } },
    { cleanup: { enabled: false }, processLayer: false, includeIndirect: true },
  ])('the whole corpus under %j', (rules) =>
    expectRoundTrip([corpus.flatMap(linesOf)], { ...ALL, ...rules }, style),
  );

  const cases = readdirSync(join(SHARED, 'cases'), { recursive: true }).filter((name) =>
    name.endsWith('.json'),
  );
  test.each(cases)('the case %s', (name) => {
    const { job, batches } = read(SHARED, 'cases', name);
    return batches[0].projectConfig
      ? expectGraphRoundTrip(batches, style)
      : expectRoundTrip(batches, job, style);
  });

  test('the Dataform example', async () => {
    const { columns } = await expectGraphRoundTrip([EXAMPLE_GRAPH], style);
    expect(columns.length).toBeGreaterThan(5);
  });

  test('random events are exported as valid ones', () =>
    fc.assert(
      fc.asyncProperty(
        fc.array(anEvent, { minLength: 1, maxLength: 6 }),
        someRules,
        async (events, rules) => {
          const { changes } = await exportBatches(
            events.map((event) => [event]),
            rules,
            style,
          );
          expect(changes.flatMap(problemsOf)).toEqual([]);
        },
      ),
      { seed: 9, numRuns: 40 },
    ));
});
