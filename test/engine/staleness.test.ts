import { expect, test } from 'vitest';
import { previewBatches } from '../support/catalog.js';
import { CLEANING, DAY, runEvent, table } from '../support/events.js';

const onDays = (days, more = {}) =>
  days.map((day) => runEvent({ job: 'old', at: day * DAY, outputs: [table('t')], ...more }));
const upTo = (last) => Array.from({ length: last + 1 }, (_, day) => day);

/** Another job of the namespace runs on that day, so time has passed. */
const catalogOn = (day, history, rules = CLEANING) =>
  previewBatches([history, [runEvent({ job: 'clock', at: day * DAY })]], rules);

test.each([
  ['a daily job', upTo(3), 30],
  ['a monthly job', [0, 31, 59], 93],
  ['a job that was seen on one day', [0], 95],
  ['a job whose long gap is before the runs that are remembered', [-20, ...upTo(40)], 60],
])('with no staleJobDays, %s and its table go together', async (_, days, allowed) => {
  const lastDay = days.at(-1) + allowed;
  expect(await catalogOn(lastDay, onDays(days))).toMatchObject({ jobs: ['clock', 'old'], datasets: ['t'] });
  expect(await catalogOn(lastDay + 1, onDays(days))).toMatchObject({ jobs: ['clock'], datasets: [] });
});

test('a stated staleJobDays holds whatever the rhythm', async () => {
  const rules = { ...CLEANING, cleanup: { staleJobDays: 10 } };
  expect(await catalogOn(42, onDays([0, 31]), rules)).toMatchObject({ jobs: ['clock'], datasets: [] });
});

test('a table that was written daily waits for the monthly job that reads it', async () => {
  const monthly = onDays([-30, 1], { job: 'monthly', inputs: [table('t')], outputs: [] });
  const history = [...onDays([...upTo(30).map((day) => day - 30), 1]), ...monthly];
  expect(await catalogOn(40, history)).toMatchObject({ jobs: ['clock', 'monthly'], datasets: ['t'] });
});

test('a table that a daily job writes once a month keeps its own rhythm', async () => {
  const history = [...onDays(upTo(70), { outputs: [] }), ...onDays([0, 31])];
  expect((await catalogOn(71, history)).datasets).toEqual(['t']);
});

test('a job that keeps failing is not stale', async () => {
  const history = [...onDays([0, 1]), ...onDays(upTo(40).slice(2), { type: 'FAIL' })];
  expect(await catalogOn(41, history)).toMatchObject({ jobs: ['clock', 'old'], datasets: ['t'] });
});
