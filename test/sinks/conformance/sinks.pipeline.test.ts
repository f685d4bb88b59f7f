import { test } from 'vitest';
import { collect } from '../../../src/sinks/blindata/client/blindata.js';
import { bigQuerySandbox, SETTINGS } from '../../support/bigquery.js';
import { namesIn, preview } from '../../support/catalog.js';
import { CLEANING } from '../../support/events.js';
import { endpoint } from '../../support/export.js';
import { PROJECT } from '../../support/google.js';
import { exportingTo, expectConformance, POISON, shortName } from './suite.js';

const NOTHING = { entities: [], flows: [] };

function heldIn(catalog) {
  const { datasets, fieldsOf, columns } = namesIn(catalog);
  const tables = Object.fromEntries(datasets.map((name) => [name, fieldsOf(name)]));
  // A table that is stored twice must not pass for one.
  return {
    tables: Object.keys(tables).length === datasets.length ? tables : { twice: datasets },
    edges: columns,
  };
}

test('Blindata conforms', () =>
  expectConformance(({ sandbox, blindata, catalog }) => ({
    configure: (settings) => settings,
    groups: /^(resolve|sink|sink-flows|sink-quality)(\.|$)/,
    read: async () => heldIn(await catalog()),
    stop: () => sandbox.addFault({ path: '/', status: 503 }),
    start: () => sandbox.clearFaults(),
    refusePoison: () => sandbox.addFault({ bodyIncludes: POISON, status: 400 }),
    refusalCode: 'WRITE_REFUSED',
    async empty() {
      for (const kind of ['flows', 'entities'])
        for (const { uuid } of await collect(blindata[kind].list())) await blindata[kind].remove(uuid);
    },
    replayFlags: [],
  })));

test('OpenLineage over HTTP conforms', () =>
  expectConformance(async () => {
    const consumer = await endpoint();
    return {
      ...exportingTo({ name: 'consumer', type: 'OPENLINEAGE', url: consumer.url }),
      // `preview` plays the consumer.
      read: async () =>
        heldIn(consumer.events.length > 0 ? (await preview(consumer.events, CLEANING)).catalog : NOTHING),
      stop: () => (consumer.answer = () => 503),
      start: () => (consumer.answer = () => 201),
      refusePoison: () => (consumer.answer = (event) => (JSON.stringify(event).includes(POISON) ? 422 : 201)),
      empty: () => consumer.events.splice(0),
    };
  }));

/**
 * The stand-in loads rows but runs no SQL, so this does what a merge script asks: it replaces the rows of each
 * origin whose version is not lower than the stored one. The interop tests run the script itself.
 */
function applyMerges({ warehouse, tables }) {
  const origins = new Map();
  const rowsIn = (name) => warehouse.rows.get(tables.get(name));
  const startJob = warehouse.start.bind(warehouse);
  warehouse.start = (request) => {
    const sql = request.configuration.query?.query ?? '';
    const versions = /accepted AS[^;]*?(_staging_\w+)/.exec(sql)?.[1];
    const merges = [...sql.matchAll(/MERGE `[^`]*\.(\w+)`[^;]*?(_staging_\w+)/g)];
    for (const { _origin, version } of versions ? rowsIn(versions) : []) {
      if (version < (origins.get(_origin)?.version ?? '')) continue;
      const rows = merges.flatMap(([, table, staging]) =>
        rowsIn(staging)
          .filter((row) => row._origin === _origin)
          .map((row) => ({ ...row, table })),
      );
      origins.set(_origin, { version, rows });
    }
    return startJob(request);
  };
  return origins;
}

test('BigQuery conforms', () =>
  expectConformance(async () => {
    const google = await bigQuerySandbox();
    const origins = applyMerges(google);
    const rowsOf = (name) =>
      [...origins.values()].flatMap(({ rows }) => rows).filter(({ table }) => table === name);
    const columnsOf = (dataset) =>
      rowsOf('columns')
        .filter((row) => row.dataset_name === dataset)
        .map(({ name }) => name);
    return {
      ...exportingTo({ ...SETTINGS, batchSeconds: 1 }, google.connection),
      read: () => ({
        tables: Object.fromEntries(rowsOf('datasets').map(({ name }) => [shortName(name), columnsOf(name)])),
        edges: rowsOf('column_lineage').map(
          (row) =>
            `${shortName(row.from_name)}.${row.from_column} > ${shortName(row.to_name)}.${row.to_column}`,
        ),
      }),
      stop: () => google.addFault({ path: `/projects/${PROJECT}/`, status: 503 }),
      start: () => google.clearFaults(),
      refusePoison: () => (google.warehouse.badText = POISON),
      empty: () => origins.clear(),
    };
  }));
