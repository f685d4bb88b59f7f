import { expect, test } from 'vitest';
import { inputsOf } from '../../src/engine/progress.js';
import { openLineageSink } from '../../src/sinks/openlineage/plugin.js';
import { namesIn, preview } from '../support/catalog.js';
import { deploy, eventually } from '../support/deployment.js';
import { CLEANING, dropped, file, runEvent, snapshot } from '../support/events.js';
import { datasetsAndLineage, endpoint } from '../support/export.js';

const type = 'OPENLINEAGE';

/** Resolves once the destination has committed all that there is. */
const caughtUp = ({ pipeline: { progress }, prefix }, name) =>
  eventually(async () => {
    for (const input of [progress.merge, ...inputsOf(prefix, openLineageSink.stages[0], name)])
      expect(await progress.lag(input)).toBe(0);
  });

test('two destinations and Blindata are each down in turn, and hold up no other', async () => {
  const consumers = { marquez: await endpoint(), hub: await endpoint() };
  const destinations = [
    { name: 'marquez', type, url: consumers.marquez.url },
    { name: 'hub', type, url: consumers.hub.url, events: 'RUN' },
  ];
  const deployment = await deploy({
    rules: { snapshotMode: 'BATCH_SNAPSHOT', ...CLEANING },
    job: { removalGraceSeconds: 0 },
    settings: { destinations },
  });
  const { serve, send, submit, produce, reportOf, reports, catalog, sandbox, json } = deployment;
  const jobsAt = async (name) =>
    (name ? await preview(consumers[name].events) : namesIn(await catalog())).jobs;
  const expectJobs = (name, ...jobs) => eventually(async () => expect(await jobsAt(name)).toEqual(jobs));
  serve();

  consumers.marquez.answer = () => 503;
  expect((await send(snapshot(0, 'a', 'b'))).status).toBe('SUCCESS');
  expect(await jobsAt()).toEqual(['a', 'b']);
  await expectJobs('hub', 'a', 'b');
  await caughtUp(deployment, 'hub');
  const lagging = (await json('status')).stages.filter(
    ({ stage, lag }) => stage.startsWith('export') && lag > 0,
  );
  expect(lagging).toMatchObject([{ stage: 'export.marquez', consumers: 1 }]);
  expect(consumers.marquez.events).toEqual([]);

  consumers.marquez.answer = () => 201;
  consumers.hub.answer = () => 401;
  await send(snapshot(10, 'a', 'b', 'c'));
  await expectJobs('marquez', 'a', 'b', 'c');
  expect([await jobsAt(), await jobsAt('hub')]).toEqual([
    ['a', 'b', 'c'],
    ['a', 'b'],
  ]);

  // Two runs in a row, so that the first is seen not to keep the lock.
  consumers.hub.answer = () => 201;
  sandbox.addFault({ path: '/', status: 503 });
  const runs = [await submit(snapshot(20, 'b', 'c', 'd'))];
  await expectJobs('marquez', 'b', 'c', 'd');
  runs.push(await submit(snapshot(30, 'c', 'd')));
  for (const name of ['marquez', 'hub']) await expectJobs(name, 'c', 'd');
  // So does one sweep after another, though none can close.
  for (const [at, job] of ['c', 'd'].entries()) {
    await produce([runEvent({ job, at: 40 + at, outputs: [dropped(file(`out/${job}.csv`))] })]);
    await eventually(async () =>
      expect((await preview(consumers.hub.events, CLEANING)).datasets).not.toContain(`${job}.csv`),
    );
  }
  expect((await reports()).filter(({ id }) => runs.includes(id))).toEqual([]);

  sandbox.clearFaults();
  for (const run of runs)
    expect(await reportOf(run)).toMatchObject({ removals: [{ reason: 'MISSING_FROM_SNAPSHOT' }] });
  for (const { events } of Object.values(consumers))
    await eventually(async () =>
      expect(datasetsAndLineage((await preview(events, CLEANING)).catalog)).toEqual(
        datasetsAndLineage(await catalog()),
      ),
    );
  expect((await json('dead-letters', 'list')).deadLetters).toEqual([]);
});
