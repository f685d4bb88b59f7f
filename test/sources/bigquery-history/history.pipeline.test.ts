import { expect, test } from 'vitest';
import { viewUnder } from '../../../src/engine/view.js';
import { CatalogLog } from '../../../src/engine/catalog/log.js';
import { tableRef } from '../../../src/model/names/bigquery.js';
import { subjectId } from '../../../src/model/ref.js';
import { namesIn, task } from '../../support/catalog.js';
import { full, graphOf, JOB, LIVE, PROJECT } from '../../support/dataform.js';
import { deploy } from '../../support/deployment.js';
import { googleSandbox } from '../../support/google.js';
import { actionLabels, createTable, HISTORY } from '../../support/history.js';

test('a history reaches Blindata through Kafka, goes on from its mark, and is not taken over by a job that allows every namespace', async () => {
  const google = await googleSandbox();
  const script = 'EXECUTE IMMEDIATE (SELECT statement FROM mart.settings)';
  const refresh = { target: { database: PROJECT, schema: 'mart', name: 'refresh' }, queries: [script] };
  google.addRepository({ id: 'sales', graph: { ...graphOf({}), operations: [refresh] } });
  google.addTable(full('orders'), { fields: ['id', 'total'] });
  const addRuns = () => {
    const children = [createTable('totals', 'SELECT total FROM mart.orders')];
    google.addJob({ project: PROJECT, labels: actionLabels('refresh'), query: script, children });
    google.addJob({ project: PROJECT, copy: { from: [full('orders')], to: full('backup') } });
    google.addJob({ project: PROJECT, user: 'ana@example.com', query: 'SELECT id FROM mart.orders' });
  };
  const { json, cli, serve, catalog, sandbox, pipeline, emptyRedis } = await deploy({
    jobs: { etl: { allowedJobNamespaces: ['*'] } },
    google: google.connection,
    crawls: {
      dataform: { configuration: { ...JOB, outputOptions: LIVE } },
      history: { type: 'BIGQUERY_HISTORY', configuration: { ...HISTORY, lookbackDays: 1, delaySeconds: 0 } },
    },
  });
  const crawl = async (job) => (await json('crawl', job, '--wait')).reports[0];
  serve();
  await crawl('dataform');

  addRuns();
  expect(await crawl('history')).toMatchObject({ kind: 'crawl', status: 'SUCCESS' });
  const { jobs, columns } = namesIn(await catalog());
  expect(jobs).toEqual([expect.stringMatching(/^copy shop-analytics.mart.backup /), full('refresh')]);
  expect(columns).toEqual(['orders.total > totals.total']);

  addRuns();
  await emptyRedis();
  sandbox.resetCalls();
  await crawl('history');
  await json('replay', '--from', 'catalog', '--job', 'etl');
  expect(sandbox.calls().writes).toBe(0);
  const claims = [];
  for await (const subject of new CatalogLog(pipeline.topics.catalog).scan(task.signal)) {
    const view = viewUnder(subject, pipeline.liveDefinitions);
    claims.push(...view.claims.map(({ definition }) => definition));
    if (subjectId(subject.ref) === subjectId(tableRef(full('orders'))))
      claims.push(`${view.reads.count} reads`);
  }
  expect(new Set(claims)).toEqual(new Set(['dataform', 'history', '2 reads']));

  google.deny({ path: '/jobs' });
  expect((await crawl('history')).gaps).toMatchObject([{ code: 'JOBS_UNREADABLE' }]);
  expect((await cli('status')).stdout).toContain(`could not read the jobs of ${PROJECT}`);
});
