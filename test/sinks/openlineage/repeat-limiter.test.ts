import { expect, test } from 'vitest';
import { RepeatLimiter } from '../../../src/sinks/openlineage/repeat-limiter.js';

const MINUTE = 60_000_000;
const job = { type: 'job', namespace: 'etl', name: 'load' };

/** Of the runs, each `state minute`, those that are sent. */
function sentOf(runs) {
  const limiter = new RepeatLimiter(30);
  return runs.filter((run) => {
    const [state, minute] = run.split(' ');
    const activity = { ref: job, lastRun: { state, at: minute * MINUTE } };
    const isDue = limiter.isDue(activity);
    if (isDue) limiter.noteSent(activity);
    return isDue;
  });
}

test('a job that runs every minute is sent twice in each interval', () => {
  const runs = Array.from({ length: 60 }, (_, minute) => [`RUNNING ${minute}`, `COMPLETE ${minute}.5`]);
  expect(sentOf(runs.flat())).toEqual(['RUNNING 0', 'COMPLETE 0.5', 'COMPLETE 30.5']);
});

test('each start and end of a daily job is sent', () => {
  const runs = ['RUNNING 0', 'COMPLETE 5', 'RUNNING 1440', 'COMPLETE 1445'];
  expect(sentOf(runs)).toEqual(runs);
});

test('a new outcome is sent at once', () => {
  expect(sentOf(['COMPLETE 0', 'RUNNING 1', 'FAIL 2', 'FAIL 3', 'ABORT 4', 'COMPLETE 5'])).toEqual([
    'COMPLETE 0',
    'FAIL 2',
    'ABORT 4',
    'COMPLETE 5',
  ]);
});

test('a table is due for a much later write or one that is taken back, and never for being read', () => {
  const limiter = new RepeatLimiter(30);
  const ref = { ...job, type: 'dataset' };
  const writtenAt = (minute) => ({ ref, lastWrite: { at: minute * MINUTE } });
  expect(limiter.isDue({ ref })).toBe(false);
  limiter.noteSent(writtenAt(10));
  expect([10, 39, 40, 9].map((minute) => limiter.isDue(writtenAt(minute)))).toEqual([
    false,
    false,
    true,
    true,
  ]);
  limiter.clear();
  expect(limiter.isDue(writtenAt(10))).toBe(true);
});
