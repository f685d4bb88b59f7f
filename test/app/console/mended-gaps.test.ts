import { expect, test, vi } from 'vitest';
import { GapLog } from '../../../src/app/console/core/gap-log.js';
import { GapWatcher } from '../../../src/app/console/gap-watcher.js';
import { DB, minute, runEvent, schema, snapshot, SNAPSHOTS, table } from '../../support/events.js';
import { consoleOf } from './support.js';

/** Takes reports as `[kind, gaps, the rest]`, a minute apart, and says whether the first one's first gap is mended. */
function isMended(...runs) {
  const log = new GapLog();
  const reports = runs.map(([kind, gaps = [], rest], index) => ({
    id: `run ${index}`,
    definition: 'etl',
    kind,
    dryRun: false,
    startedAt: minute(index),
    finishedAt: minute(index),
    gaps: gaps.map((gap) => ({ code: gap.split(' ')[0], subject: gap.split(' ')[1] ?? 'a' })),
    heldRemovals: [],
    ...rest,
  }));
  for (const report of reports) log.addRun(report, { name: report.definition });
  return log.find('etl', reports[0].gaps[0]).mended !== undefined;
}

test("a sink's gap is mended by a later reconcile that would have met it", () => {
  const first = ['window', ['UNMAPPED_NAMESPACE a']];
  expect(isMended(first, ['reconcile'])).toBe(true);
  expect(isMended(first, ['replay', ['UNMAPPED_NAMESPACE b']])).toBe(true);
  const noProof = [
    ['window'],
    ['batch'],
    ['reconcile', ['UNMAPPED_NAMESPACE a']],
    ['reconcile', ['UNMAPPED_NAMESPACE (others)']],
    ['reconcile', ['PROCESSING_FAILED']],
    ['reconcile', [], { definition: 'other' }],
    ['reconcile', [], { startedAt: minute(-1) }],
  ];
  for (const later of noProof) expect(isMended(first, later), JSON.stringify(later)).toBe(false);
  expect(isMended(first, ['reconcile'], first)).toBe(false);
});

test("a crawl's gap is mended by a later crawl that read the same", () => {
  const of = (...names) => ({ crawl: { environments: names.map((name) => ({ name })) } });
  const first = ['crawl', ['LINEAGE_INCOMPLETE', 'PROJECT_UNREADABLE old'], of('prod')];
  expect(isMended(first, ['crawl', ['PROJECT_UNREADABLE old'], of('prod')])).toBe(true);
  expect(isMended(first, ['crawl', [], of('dev')])).toBe(false);
  expect(isMended(first, ['crawl', ['REPOSITORY_UNREADABLE'], of('prod')])).toBe(false);
  expect(isMended(first, ['crawl'])).toBe(false);
  expect(isMended(['crawl', ['LINEAGE_INCOMPLETE'], of()], ['crawl', [], of()])).toBe(false);
  expect(isMended(['crawl', ['JOBS_UNREADABLE'], of()], ['crawl', [], of()])).toBe(true);
});

test('an incomplete batch is mended only by itself, and an ignored namespace only by a whole replay', () => {
  const batch = ['batch', ['INCOMPLETE_BATCH']];
  expect([isMended(batch, ['batch']), isMended(batch, ['batch', [], { id: 'run 0' }])]).toEqual([
    false,
    true,
  ]);
  const ignored = ['window', ['IGNORED_NAMESPACE']];
  const later = [['reconcile'], ['replay', ['HISTORY_INCOMPLETE']], ['replay']];
  expect(later.map((run) => isMended(ignored, run))).toEqual([false, false, true]);
});

test('held removals stand until they are approved or decided again', () => {
  const held = ['sweep', ['REMOVAL_LIMIT_EXCEEDED'], { heldRemovals: [{ reason: 'STALE' }] }];
  const later = [['batch'], ['removal'], ['removal', [], { approves: 'run 0' }], ['reconcile']];
  expect(later.map((run) => isMended(held, run))).toEqual([false, false, true, true]);
});

const codesAfter = async (batches, rules?) =>
  (await consoleOf(batches, rules)).ask('overview').gaps.items.map(({ code }) => code);

test('a snapshot that is whole again ends the advice to approve the cut-down one', async () => {
  const jobs = Array.from({ length: 12 }, (_, index) => `job_${index}`);
  const batches = [snapshot(0, ...jobs), snapshot(1, 'job_0')];
  expect(await codesAfter(batches, SNAPSHOTS)).toEqual(['REMOVAL_LIMIT_EXCEEDED']);
  expect(await codesAfter([...batches, snapshot(2, ...jobs)], SNAPSHOTS)).toEqual([]);
});

const faulty = (at, rest = {}) => runEvent({ at, outputs: [table('a', schema('id', 'id'))], ...rest });
const sound = (at, rest = {}) => runEvent({ at, outputs: [table('a', schema('id'))], ...rest });

test("an event's gap is mended by a later run of the same job, and by nothing less", async () => {
  expect(await codesAfter([[faulty(0)], [sound(1)]])).toEqual([]);
  const noProof = [
    [[faulty(0)], [sound(1, { job: 'other' })]],
    [[faulty(0)], [sound(1, { type: 'START' })]],
    [[faulty(0, { type: 'START' })], [sound(1, { run: 0 })]],
    [[faulty(0), faulty(2)], [sound(1)]],
  ];
  for (const batches of noProof) expect(await codesAfter(batches)).toEqual(['DUPLICATE_FIELD']);
});

test('a later job run counts only once the run that reports it has ended', async () => {
  const { known } = await consoleOf([[faulty(0)]]);
  const later = await consoleOf([[faulty(0)], [sound(1)]]);
  const [logged] = known.runs.gaps.latest();
  logged.run.dryRun = false;
  let open = [{ definition: logged.run.definition, startedAt: minute(0) }];
  const { lastRun } = await later.known.lastActivity(logged.origin.job);
  const lastRuns = ([id]) => new Map([[id, lastRun]]);
  const watcher = new GapWatcher(lastRuns, async () => open);
  const step = () => watcher.step(known, async () => {});

  watcher.noteReport();
  await step();
  await step();
  expect(logged.mended).toBeUndefined();
  open = [];
  await step();
  expect(logged.mended).toContain('later run of its job');
});

test('no missing table waits for the answer about another', async () => {
  const { known } = await consoleOf([[runEvent({ outputs: [table('a'), table('b')] })]]);
  const gaps = ['a', 'b'].map((name) => ({ code: 'ENTITY_NOT_FOUND', subject: `${DB} shop.public.${name}` }));
  known.runs.gaps.addWrite(gaps, { name: 'etl' });
  const whereabouts = vi.fn(() => new Promise(() => {}));
  const watcher = new GapWatcher(
    () => new Map(),
    async () => [],
  );
  watcher.noteReport();
  void watcher.step({ ...known, whereabouts }, async () => {});
  await vi.waitFor(() => expect(whereabouts).toHaveBeenCalledTimes(2));
});
