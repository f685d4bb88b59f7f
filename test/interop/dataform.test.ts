import { mkdirSync, readFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { beforeAll, expect, test, vi } from 'vitest';
import saved from '../../examples/compiled-graph.json';
import { compileExample, dataformBin, installCore } from '../../scripts/dataform.mjs';
import { readInputs } from '../../src/app/cli/inputs.js';
import { readCompiledGraph } from '../../src/sources/dataform/analysis/compiled-graph.js';
import { ROOT, scratchFolder } from '../support/cli.js';

beforeAll(async () => {
  vi.stubEnv('PATH', dirname(await dataformBin()) + delimiter + process.env.PATH);
  return () => vi.unstubAllEnvs();
});

const read = async (path) => (await readInputs([path]))[0].reading;

const SETTINGS = {
  'workflow_settings.yaml': `
    defaultProject: shop
    defaultDataset: marts
    defaultAssertionDataset: checks
    defaultLocation: EU
    projectSuffix: dev
    datasetSuffix: eu
    namePrefix: pr
    vars: { tier: gold }
    defaultIcebergConfig: { bucketName: lake, tableFolderRoot: tables, tableFolderSubpath: sales }`,
  'dataform.json': {
    warehouse: 'bigquery',
    defaultDatabase: 'shop',
    defaultSchema: 'marts',
    assertionSchema: 'checks',
    defaultLocation: 'EU',
    databaseSuffix: 'dev',
    schemaSuffix: 'eu',
    tablePrefix: 'pr',
    vars: { tier: 'gold' },
    defaultIcebergConfig: { bucketName: 'lake', tableFolderRoot: 'tables', tableFolderSubpath: 'sales' },
  },
};

function project(...settingsFiles) {
  const folder = scratchFolder();
  for (const file of settingsFiles) folder.save(file, SETTINGS[file]);
  mkdirSync(join(folder.path, 'definitions'));
  folder.save('definitions/raw.sqlx', 'config { type: "declaration" }');
  folder.save('definitions/broken.sqlx', 'config { type: "view" }\nSELECT ${nothing}');
  folder.save(
    'definitions/orders.sqlx',
    `config { type: "table", bigquery: { iceberg: {} }, assertions: { nonNull: ["tier"] } }
     SELECT '\${dataform.projectConfig.vars.tier}' AS tier FROM \${ref("raw")}`,
  );
  return folder;
}

test('the saved graph of the example is current; if not, run: node scripts/dataform.mjs', async () => {
  expect(saved).toEqual(JSON.parse(readFileSync(await compileExample(), 'utf8')));
});

test('the example folder reads as its saved graph does', async () => {
  expect(await read(join(ROOT, 'examples/dataform'))).toEqual(readCompiledGraph(saved, 'dataform'));
});

test.each(Object.keys(SETTINGS))('%s takes effect, and a broken action costs only itself', async (file) => {
  const { path } = project(file);
  await installCore(path);
  const { compilations, gaps } = await read(path);

  const orders = 'shop_dev.marts_eu.pr_orders';
  expect(compilations[0]).toMatchObject({ defaultProject: 'shop', isBroken: true });
  expect(compilations[0].actions).toMatchObject([
    {
      target: orders,
      dependencies: ['shop.marts.raw'],
      descriptor: { tableFormat: 'ICEBERG', fileFormat: 'PARQUET', storageUri: 'gs://lake/tables/sales' },
      build: { query: expect.stringContaining("'gold' AS tier FROM `shop.marts.raw`") },
    },
    { target: 'shop_dev.checks_eu.pr_marts_orders_assertions_rowConditions', parent: orders },
    { target: 'shop.marts.raw', kind: 'DECLARATION' },
  ]);
  expect(gaps).toMatchObject([
    { code: 'COMPILATION_ERRORS', message: 'definitions/broken.sqlx: nothing is not defined' },
  ]);
});

test('a project that the CLI refuses is told what to do', async () => {
  const { path, save } = project(...Object.keys(SETTINGS));
  await expect(read(path)).rejects.toThrow('Add dataformCoreVersion');
  save('package.json', {});
  await expect(read(path)).rejects.toThrow('run: npm install');
  await installCore(path);
  await expect(read(path)).rejects.toThrow('Delete dataform.json');
  save('node_modules/@dataform/core/bundle.js', 'exports.version = "2.9.0";');
  await expect(read(path)).rejects.toThrow('do not fit');
});
