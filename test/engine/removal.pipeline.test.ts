import { expect, test } from 'vitest';
import { allInputs } from '../../src/engine/progress.js';
import { codesIn, namesIn } from '../support/catalog.js';
import { deploy, eventually } from '../support/deployment.js';
import { CLEANING, DAY, DB, dropped, runEvent, snapshot, SNAPSHOTS, table } from '../support/events.js';

const batchHeaders = (id, size) => ({
  headersOf: (index) => ({
    'tributary-batch-id': id,
    'tributary-batch-index': String(index),
    'tributary-batch-size': String(size),
  }),
});
const make = (name, at) => runEvent({ job: `make_${name}`, at, outputs: [table(name)] });
const drop = (name, at) => runEvent({ job: 'tidy', at, outputs: [dropped(table(name))] });

test('records that share batch headers are a snapshot, and its removals are kept for good', async () => {
  const { serve, produce, reportOf, catalog, pipeline } = await deploy({ rules: SNAPSHOTS });
  serve();
  await produce(snapshot(0, 'a', 'b'), batchHeaders('first', 2));
  await reportOf('first');
  await produce(snapshot(10, 'a'), batchHeaders('second', 1));
  const report = await reportOf('second');
  expect(report).toMatchObject({ kind: 'batch', status: 'SUCCESS', objects: { entities: { removed: 2 } } });
  expect(namesIn(await catalog())).toMatchObject({ jobs: ['a'], datasets: ['a.csv', 'orders'] });
  expect((await pipeline.topics.removals.readAll().next()).value.value).toEqual({
    definition: 'etl',
    run: 'second',
    removals: report.removals,
  });
});

test('nothing is removed after a batch with a rejected or a missing event', async () => {
  const { serve, send, produce, reportOf, reports, catalog, pipeline, json } = await deploy({
    rules: { ...SNAPSHOTS, ...CLEANING },
    job: { removalGraceSeconds: 0 },
  });
  const server = serve();
  await send(snapshot(0, 'a', 'b'));
  expect(codesIn(await send([...snapshot(10, 'a'), drop('orders', 11), 'broken']))).toEqual([
    'INVALID_JSON',
    'SNAPSHOT_NOT_APPLIED',
  ]);

  // The batch is entered as opened three hours ago, which is past lockStaleMinutes.
  const entry = {
    type: 'read',
    source: 'earlier',
    windowLimit: 1,
    batches: [{ id: 'cut', size: 2, newestEventAt: Date.now() * 1000, members: [] }],
    events: [{ offset: 0, batch: 0, index: 0 }],
  };
  await pipeline.topics.runs.publish([
    { key: 'etl', value: { definition: 'etl', dryRun: false, at: Date.now() - 3 * 3_600_000, entry } },
  ]);
  expect(codesIn(await reportOf('cut'))).toEqual(['INCOMPLETE_BATCH', 'SNAPSHOT_NOT_APPLIED']);

  await produce(snapshot(20, 'a'), batchHeaders('still open', 2));
  await server.stop();
  expect((await serve('--drain').finished).status).toBe(0);
  expect((await json('status')).openRuns).toMatchObject([{ id: 'still open', read: 1, size: 2 }]);
  expect((await reports()).flatMap(({ removals }) => removals)).toEqual([]);
  expect(namesIn(await catalog())).toMatchObject({
    jobs: ['a', 'b', 'tidy'],
    datasets: ['a.csv', 'b.csv', 'orders'],
  });
});

test('over the cap nothing goes, the report lists it, and one command approves it', async () => {
  const { serve, send, cli, produce, accountedFor, catalog } = await deploy({
    rules: { ...SNAPSHOTS, cleanup: { maxRemovalsPerRun: 3 } },
  });
  serve();
  await send(snapshot(0, 'a', 'b', 'c'));
  const { id, heldRemovals, status } = await send(snapshot(10, 'a'));
  expect([status, heldRemovals.map(({ ref }) => ref.name)]).toEqual([
    'WARNING',
    ['out/b.csv', 'out/c.csv', 'b', 'c'],
  ]);
  expect((await cli('reports', '--last', '1')).stdout).toContain(`tributary removals approve ${id}`);
  expect(namesIn(await catalog()).jobs).toEqual(['a', 'b', 'c']);

  // What has been seen again since the report stays.
  await produce(snapshot(20, 'c'));
  await accountedFor(5);
  expect(await cli('removals', 'approve', id)).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('Removed × 2'),
    stderr: expect.stringContaining('2 of 4 no longer applied'),
  });
  expect(namesIn(await catalog())).toMatchObject({
    jobs: ['a', 'c'],
    datasets: ['a.csv', 'c.csv', 'orders'],
  });
  expect(await cli('removals', 'approve', 'unknown')).toMatchObject({ status: 2 });
});

test('a DROP waits out its grace period, and one followed by CREATE deletes nothing', async () => {
  const { serve, send, stored, sandbox, reports, catalog } = await deploy({
    rules: CLEANING,
    job: { removalGraceSeconds: 12 },
  });
  serve();
  await send([make('rebuilt', 0), make('gone', 0)]);
  const { uuid } = await stored('rebuilt');
  // Days later, so that the batch sweeps at once.
  expect((await send([drop('rebuilt', 2 * DAY), drop('gone', 2 * DAY)])).removals).toEqual([]);
  await send([make('rebuilt', 2 * DAY + 1)]);

  await eventually(async () =>
    expect((await reports()).at(-1)).toMatchObject({
      kind: 'sweep',
      removals: [{ ref: { name: 'shop.public.gone' }, reason: 'DROPPED' }],
    }),
  );
  expect(namesIn(await catalog()).datasets).toEqual(['rebuilt']);
  expect((await stored('rebuilt')).uuid).toBe(uuid);
  expect(sandbox.calls().byRoute['DELETE /api/v1/physicalentities/{uuid}']).toBe(1);
});

test('a lagging pipeline loses nothing: a sweep waits for the events still in the topic', async () => {
  const { serve, produce, drain, json, reports, catalog, sandbox, pipeline } = await deploy({
    rules: CLEANING,
  });
  await produce([make('slow', 0), make('retired', 0), make('busy', 100 * DAY)]);
  await drain();
  await produce([make('slow', 100 * DAY)], { partition: 1 });

  serve('--roles', 'merge,resolve,sink');
  sandbox.resetCalls();
  const replay = json('replay', '--from', 'catalog');
  // The reconcile lists the flows as the last step before its sweep.
  await eventually(() => expect(sandbox.calls().byRoute['GET /api/v1/dataflows']).toBe(1));
  await new Promise((resolve) => setTimeout(resolve, 3000));
  expect((await reports()).map(({ kind }) => kind)).toEqual(['window']);
  expect(await pipeline.topics.removals.topic.extents()).toMatchObject([{ end: 0 }]);

  serve('--roles', 'normalize');
  expect((await replay).reports[0].removals.map(({ ref }) => ref.name)).toEqual([
    'shop.public.retired',
    'make_retired',
  ]);
  expect(namesIn(await catalog()).jobs).toEqual(['make_busy', 'make_slow']);
});

test('a run whose lock was taken over removes nothing', async () => {
  const { serve, send, submit, reportOf, reports, configure, catalog, sandbox, pipeline } = await deploy({
    rules: SNAPSHOTS,
    kafka: { partitions: 1, sessionTimeoutSeconds: 6 },
  });
  const normalize = serve('--roles', 'normalize');
  serve('--roles', 'merge,resolve');
  const former = serve('--roles', 'sink');
  await send(snapshot(0, 'a', 'b'));

  // With an event left unread in the inbox, the snapshot's run holds the lock and waits.
  former.child.kill('SIGSTOP');
  const batch = await submit(snapshot(10, 'a'));
  const [inbox] = pipeline.progress.sourceInputs(pipeline.config.definitions[0]);
  await eventually(async () => expect(await pipeline.progress.lag(inbox)).toBe(0));
  await normalize.stop();
  await submit([{ eventTime: 'never' }]);
  former.child.kill('SIGCONT');
  await eventually(async () =>
    expect(
      await pipeline.progress.lag(allInputs(pipeline.config).find(({ stage }) => stage === 'sink-flows')),
    ).toBe(0),
  );
  await new Promise((resolve) => setTimeout(resolve, 3000));
  former.child.kill('SIGSTOP');

  // The new owner has a cap of 0, so any removal would be the former one's.
  configure({ rules: { ...SNAPSHOTS, cleanup: { maxRemovalsPerRun: 0 } } });
  serve('--roles', 'normalize,sink');
  expect((await reportOf(batch)).heldRemovals).toHaveLength(2);
  former.child.kill('SIGCONT');
  await eventually(() =>
    expect(former.output.stderr.match(/sink-runs".*Joined the group/g).length).toBeGreaterThan(1),
  );
  await former.stop();

  expect((await reports()).flatMap(({ removals }) => removals)).toEqual([]);
  expect(Object.keys(sandbox.calls().byRoute).filter((route) => route.startsWith('DELETE'))).toEqual([]);
  expect(namesIn(await catalog()).jobs).toEqual(['a', 'b']);
});

test('withdraw shows what would go, and with --yes removes it for good', async () => {
  const { serve, send, cli, json, catalog } = await deploy({
    rules: { systemPolicies: [{ match: 's3://*', cleanupMode: 'DAYS' }] },
  });
  serve();
  await send(snapshot(0, 'a', 'b'));
  const { stdout } = await cli('removals', 'withdraw', 'etl', 'b');
  expect(stdout).toMatch(/flows included \(2\)[^]*Nothing was removed/);
  expect(namesIn(await catalog()).jobs).toEqual(['a', 'b']);
  expect(await json('removals', 'withdraw', DB)).toMatchObject({
    removals: [],
    kept: [{ name: 'shop.public.orders' }],
  });

  await json('removals', 'withdraw', 'etl', 'b', '--yes');
  await send(snapshot(5, 'a', 'b'));
  expect(namesIn(await catalog())).toMatchObject({ jobs: ['a'], datasets: ['a.csv', 'orders'] });
  await json('removals', 'withdraw', 'etl', '--yes');
  expect(namesIn(await catalog())).toMatchObject({ jobs: [], datasets: ['orders'], tables: [] });
  expect(await cli('removals', 'withdraw', 'etl')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('has nothing in the namespace etl'),
  });
});
