import { expect, test } from 'vitest';
import { readCompiledGraph } from '../../../src/sources/dataform/analysis/compiled-graph.js';
import { ROOT } from '../../support/cli.js';
import { EXAMPLE_GRAPH } from '../../support/dataform.js';
import { deploy } from '../../support/deployment.js';
import { crawlsWith, deployCrawler } from './deploy-crawler.js';

test('a table and a repository that have gone are marked, also in a tenant that is verified and replayed', async () => {
  const { google, repository, crawlAndWait, serve, catalog, cli, json } = await deployCrawler();
  serve();
  await crawlAndWait();
  google.removeTable('shop-raw.sales.orders');
  google.removeRepository(repository);
  await crawlAndWait();
  const after = await catalog();
  const goneIn = (objects) => objects.filter(({ gone }) => gone).map(({ name }) => name);
  const actions = after.entities.filter(({ role }) => role === 'JOB').map(({ name }) => name);
  expect(goneIn(after.entities).sort()).toEqual([...actions, 'orders'].sort());
  expect([goneIn(after.checks).length, after.flows]).toEqual([3, []]);

  expect(await cli('verify')).toMatchObject({ status: 0 });
  await json('replay', '--from', 'source', '--job', 'dataform');
  expect(await catalog()).toEqual(after);
});

test('events and a compiled project that are sent give what preview gives, with no Google connection', async () => {
  const { serve, json, catalog, cli } = await deploy({ jobs: { shop: {} }, crawls: crawlsWith() });
  const files = ['load-orders.json', 'compiled-graph.json'].map((name) => `${ROOT}examples/${name}`);
  serve();
  const { reports } = await json('send', ...files, '--wait');
  expect(reports).toMatchObject([
    { definition: 'shop', status: 'SUCCESS' },
    { definition: 'dataform', status: 'SUCCESS' },
  ]);
  expect(reports[1].crawl.environments[0].actions).toBe(
    readCompiledGraph(EXAMPLE_GRAPH).compilations[0].actions.length,
  );
  expect(await catalog()).toEqual((await json('preview', ...files)).catalog);

  expect(await cli('send', files[1], '--job', 'shop')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('needs a DATAFORM job'),
  });
  expect(await cli('send', files[1], files[1])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('would both be'),
  });
  expect(await cli('crawl', 'dataform')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('no GOOGLE_CLOUD connection'),
  });
});
