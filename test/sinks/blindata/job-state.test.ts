import { expect, test } from 'vitest';
import { DAY, minute, runEvent, table } from '../../support/events.js';
import { contentsOf, live, site } from '../../support/sites.js';

const run = (day, end) =>
  ['START', end].map((type, index) =>
    runEvent({ run: day, at: day * DAY + index, type, inputs: [table('a')], outputs: [table('b')] }),
  );
const failingSince = async ({ shown }) =>
  (await shown()).entity('load').properties['openLineage.failingSince'];

test('a job is written when it begins to fail and when it is mended, and at no other run', async () => {
  const one = site([live()]);
  const stream = async (events) => {
    for (const event of events) await one.stream([event]);
  };
  await stream(run(0, 'COMPLETE'));
  const healthy = (await one.shown()).catalog;

  await stream(run(1, 'FAIL'));
  expect(await failingSince(one)).toBe(minute(DAY + 1));
  const failing = contentsOf(one.blindata);
  await stream([...run(2, 'FAIL'), ...run(3, 'ABORT')]);
  expect(contentsOf(one.blindata)).toEqual(failing);

  await stream(run(4, 'COMPLETE'));
  expect((await one.shown()).catalog).toEqual(healthy);
  const mended = contentsOf(one.blindata);
  await stream(run(5, 'COMPLETE'));
  expect(contentsOf(one.blindata)).toEqual(mended);
});

test('a job that two deployments share is shown as mended too', async () => {
  const one = site([live()]);
  const other = site([live()], { blindata: one.blindata, mark: 'site-two' });
  await other.send(run(0, 'COMPLETE'));
  await one.send(run(1, 'FAIL'));
  expect(await failingSince(one)).toBe(minute(DAY + 1));
  await one.send(run(2, 'COMPLETE'));
  expect(await failingSince(one)).toBeUndefined();
});

test('the order of jobs is shown in properties, and makes no flow', async () => {
  const { send, shown } = site([live()]);
  const jobDependencies = {
    upstream: [{ job: { namespace: 'etl', name: 'extract' } }],
    downstream: [{ job: { namespace: 'bi', name: 'board' } }],
  };
  const tasks = { a: { downstream_task_ids: ['b', 'c'] }, b: { downstream_task_ids: ['c'] } };
  await send([
    runEvent({ runFacets: { jobDependencies } }),
    runEvent({ job: 'dag', facets: { airflow: { tasks } } }),
  ]);
  const { entity, tables } = await shown();
  expect(entity('load').properties).toMatchObject({
    'openLineage.upstreamJob': 'extract',
    'openLineage.downstreamJob': 'bi board',
  });
  expect(entity('dag').properties['openLineage.taskOrder']).toBe('a → b & c, b → c');
  expect(tables).toEqual([]);
});
