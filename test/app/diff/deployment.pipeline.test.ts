import { expect, test } from 'vitest';
import { scratchFolder } from '../../support/cli.js';
import { graphOf } from '../../support/dataform.js';
import { deploy } from '../../support/deployment.js';
import { columnLineage, file, from, runEvent } from '../../support/events.js';
import { inMart } from './support.js';

test("a job in the deployment's catalog breaks, also behind a view of another team", async () => {
  const site = await deploy();
  site.serve();
  const view = inMart('v');
  await site.produce([
    runEvent({
      job: 'view',
      run: 'view',
      facets: { sql: { query: 'SELECT * FROM mart.t' } },
      inputs: [inMart('t')],
      outputs: [view],
    }),
    runEvent({
      job: 'report',
      run: 'report',
      inputs: [view],
      outputs: [{ ...file('report'), facets: columnLineage({ out: [from(view, 'c')] }) }],
    }),
  ]);
  await site.accountedFor(2);

  const { save } = scratchFolder();
  const base = save('base.json', graphOf({ t: 'SELECT 1 AS id, 2 AS c' }));
  const head = save('head.json', graphOf({ t: 'SELECT 1 AS id' }));
  const sides = ['--base', base, '--head', head];
  const { status, stdout } = await site.cli('diff', ...sides, '--config', 'tributary.yaml', '--json');
  expect(status).toBe(1);
  expect(JSON.parse(stdout)).toMatchObject({
    context: 'DEPLOYMENT',
    breaks: [{ name: 'v', field: 'c', reader: 'report' }],
  });
});
