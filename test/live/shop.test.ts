import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratchFolder } from '../support/cli.js';
import { deploy, total } from '../support/deployment.js';
import { FIRST_VERSION, OTHER_SPARK_JOBS, SHORT_LIVED, SECOND_VERSION, SPARK_TARGETS } from './expected.js';
import { findMarquez } from './marquez.js';
import { startPostgres } from './postgres.js';
import { copyShop, runAirflow, runSpark } from './programs.js';
import { shortName, summaryOf } from './summary.js';

const JOB_NAMESPACES = ['airflow', 'spark'];

function expectSandbox(catalog, expected, folder) {
  const { gone, written, sparkJobs, ...summary } = summaryOf(catalog, folder);
  const tables = Object.entries(expected.tables).map(([name, columns]) => [name, columns.toSorted()]);
  expect.soft(summary).toEqual({
    tables: tables.sort(),
    tableLinks: expected.tableLinks.toSorted(),
    columnLinks: expected.columnLinks.toSorted(),
    readForNoOutput: expected.readForNoOutput,
    failing: expected.failing,
    airflowJobs: expected.airflowJobs.toSorted(),
  });
  expect.soft(gone.filter((name) => !SHORT_LIVED.includes(name))).toEqual(expected.gone.toSorted());
  expect.soft(written).toEqual([...new Set(expected.tableLinks.map((link) => link.split(' > ')[1]))].sort());
  const hasNoTarget = (job) => !SPARK_TARGETS.some((target) => job.includes(target));
  expect.soft(sparkJobs.filter(hasNoTarget)).toEqual(OTHER_SPARK_JOBS);
}

async function expectMarquez(marquez, expected, { folder, database }) {
  // A Marquez that is given by its address may also hold the shops of earlier tests.
  const isOfThisShop = ({ namespace, name }) =>
    name.startsWith(folder) || namespace.endsWith(`:${database.port}`);
  const { tableLinks, columnLinks } = await marquez.lineage(JOB_NAMESPACES, isOfThisShop);
  const named = (links) =>
    [...new Set(links.map(({ from, to }) => `${shortName(folder, from)} > ${shortName(folder, to)}`))].sort();
  expect.soft(named(tableLinks)).toEqual(expected.tableLinks.toSorted());
  expect.soft(named(columnLinks)).toEqual(expected.columnLinks.toSorted());
}

test('the sandbox and Marquez are true to a shop on real Spark and Airflow, before and after it changes', async () => {
  const marquez = await findMarquez();
  const deployment = await deploy({
    rules: { allowedJobNamespaces: JOB_NAMESPACES },
    // By default, a dropped table waits ten minutes to be created again.
    job: { removalGraceSeconds: 0 },
    settings: { destinations: [marquez.destination] },
  });
  const folder = realpathSync(scratchFolder().path);
  copyShop(folder);
  const database = await startPostgres('shop', join(folder, 'database.sql'));
  const shop = { folder, database, topic: deployment.topic };

  const expectCatalog = async (expected) => {
    await deployment.drain();
    expectSandbox(await deployment.catalog(), expected, folder);
    await expectMarquez(marquez, expected, shop);
  };

  for (const run of [runAirflow, runSpark]) {
    const { status, output } = await run(shop, 1);
    expect(status, output).toBe(0);
  }
  await expectCatalog(FIRST_VERSION);

  // In the second version, the last step of each program is meant to fail.
  expect((await runAirflow(shop, 2)).output).toContain('division by zero');
  expect((await runSpark(shop, 2)).output).toContain('CAST_INVALID_INPUT');
  await expectCatalog(SECOND_VERSION);

  const reports = await deployment.reports();
  expect(total(reports, 'rejected')).toBe(0);
  expect(reports.flatMap(({ gaps }) => gaps)).toEqual([]);
});
