/** Builders for what a crawl reads, and a pipeline in memory to crawl it with. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { sharingBigQuery } from '../../src/engine/definition.js';
import { defineDataform } from '../../src/sources/dataform/plugin.js';
import { LocalPipeline } from '../../src/app/preview/pipeline.js';
import { readCatalog } from '../../src/sinks/blindata/read-catalog.js';
import { DataformConfiguration } from '../../src/sources/dataform/analysis/configuration.js';
import { definitionOf, namesIn, plain, task } from './catalog.js';
import { ROOT } from './cli.js';
import { bytesOf } from './events.js';

export const PROJECT = 'shop-analytics';
export const LIVE = { dryRun: false, targetConnectionName: 'sandbox' };
export const BUCKET = `${PROJECT}/sales/production (Dataform)`;
export const JOB = { connectionName: 'google-cloud', projects: [PROJECT], dataFlowScope: 'dataform' };

/** A name with no dot is that of a table in `shop-analytics.mart`. */
export const full = (name) => (name.includes('.') ? name : `${PROJECT}.mart.${name}`);

const action = (kind, name, { dependencies = [], ...rest } = {}) => ({
  kind,
  target: full(name),
  tags: [],
  descriptor: {},
  dependencies: dependencies.map(full),
  ...rest,
});
export const build = (query, preOperations = [], postOperations = []) => ({
  query,
  preOperations,
  postOperations,
});

export const relation = (name, query, more = {}) => action('TABLE', name, { build: build(query), ...more });
export const operations = (name, query, more = {}) =>
  action('OPERATIONS', name, { queries: [query], ...more });
export const assertion = (name, query, more = {}) =>
  action('ASSERTION', name, { build: build(query), ...more });
export const declaration = (name, descriptor = {}) => action('DECLARATION', name, { descriptor });
export const notebook = (name, more = {}) => action('NOTEBOOK', name, more);

export const compilation = (actions, { repository = 'sales', name = 'production', ...rest } = {}) => ({
  environment: { project: PROJECT, location: 'europe-west3', repository, name },
  defaultProject: PROJECT,
  actions,
  isBroken: false,
  ...rest,
});

/** Columns as `name`, `name:type` or whole fields. */
export const stored = (columns, more = {}) => ({
  outcome: 'found',
  metadata: {
    type: 'TABLE',
    fields: columns.map((column) =>
      typeof column === 'string'
        ? { name: column.split(':')[0], type: column.split(':')[1] ?? 'STRING' }
        : column,
    ),
    ...more,
  },
});
export const DENIED = { outcome: 'unreadable', reason: 'Access denied' };

export const dataformDefinition = (configuration = {}, name = 'dataform') =>
  defineDataform(
    { name, type: 'DATAFORM' },
    DataformConfiguration.parse({ ...JOB, outputOptions: LIVE, ...configuration }),
  );

/** A DATAFORM and an OPENLINEAGE job on one tenant in memory. */
export function crawling(configuration = {}, blindata?) {
  const [definition, ofEvents] = sharingBigQuery([
    dataformDefinition(configuration),
    definitionOf({ outputOptions: LIVE }),
  ]);
  const pipeline = new LocalPipeline([definition, ofEvents], blindata);
  const outcomeOf = async (report) => {
    const catalog = plain(await readCatalog(pipeline.blindata));
    return { report, catalog, ...namesIn(catalog), gaps: report.gaps.map(({ code }) => code) };
  };
  const crawlFrom = async (source, by = definition) => outcomeOf(await pipeline.runCrawl(by, source, task));
  return {
    pipeline,
    definition,
    blindata: pipeline.blindata,
    crawlFrom,
    /** Takes actions, or compilations. BigQuery has only the given tables. */
    crawl: (found, tables = {}, reading = {}, by?) =>
      crawlFrom(
        {
          readDataform: async () => ({
            compilations: found[0]?.environment ? found : [compilation(found)],
            skipped: [],
            gaps: [],
            blindSpots: [],
            ...reading,
          }),
          readTables: async (names) => {
            const known = new Map(Object.entries(tables).map(([name, lookup]) => [full(name), lookup]));
            return new Map(names.map((name) => [name, known.get(name) ?? { outcome: 'absent' }]));
          },
        },
        by,
      ),
    send: async (...events) =>
      outcomeOf(
        await pipeline.run(
          ofEvents,
          events.map((event) => ({ bytes: bytesOf(event), sentAt: Date.now(), origin: 'a test' })),
          task,
        ),
      ),
  };
}

/** Until the test ends. Timers stay real. */
export function moveClock(days) {
  const then = Date.now() + days * 86_400_000;
  vi.useFakeTimers({ toFake: ['Date'], now: then, shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
}

export const writesIn = ({ objects }) =>
  Object.values(objects).reduce((sum, { created, updated, removed }) => sum + created + updated + removed, 0);
export const removalsIn = ({ objects }) =>
  Object.values(objects).reduce((sum, { removed }) => sum + removed, 0);

/** A compiled graph whose tables are given as `{ name: query }`. */
export const graphOf = (tables, { schema = 'mart', assertions = {} } = {}) => {
  const actionsOf = (queries, more) =>
    Object.entries(queries).map(([name, query]) => ({
      target: { database: PROJECT, schema, name },
      query,
      ...more,
    }));
  return {
    projectConfig: { warehouse: 'bigquery', defaultDatabase: PROJECT, defaultSchema: schema },
    tables: actionsOf(tables, { enumType: 'TABLE' }),
    assertions: actionsOf(assertions),
  };
};

export const EXAMPLE_GRAPH = JSON.parse(readFileSync(join(ROOT, 'examples/compiled-graph.json'), 'utf8'));

/** Puts the example project, and the table that it reads, into the Google stand-in. */
export function addExample(google, options = {}) {
  google.addTable('shop-raw.sales.orders', { fields: ['id', 'customer_id', 'status', 'total', 'placed_at'] });
  return google.addRepository({ id: 'sales', graph: EXAMPLE_GRAPH, ...options });
}
