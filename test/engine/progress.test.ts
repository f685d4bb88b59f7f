import { setMaxListeners } from 'node:events';
import { expect, test } from 'vitest';
import { Progress } from '../../src/engine/progress.js';
import { sleep, until } from '../../src/runtime/waiting.js';
import { task } from '../support/catalog.js';

setMaxListeners(0, task.signal);

function sinkAt(offset) {
  const group = { offset, questions: 0 };
  const admin = {
    extents: async () => [{ partition: 0, start: 0, end: 10 }],
    async committed() {
      group.questions += 1;
      const answer = new Map([[0, group.offset]]);
      await sleep(5);
      return answer;
    },
  };
  const progress = new Progress(admin, 'tributary');
  return { group, passed: () => progress.passed([{ ...progress.merge, stage: 'sink' }], task) };
}

test('runs that wait for one stalled stage share their questions to the broker', async () => {
  const { group, passed } = sinkAt(0);
  const waiting = Array.from({ length: 200 }, passed);
  await until(() => group.questions > 0);
  const atFirst = group.questions;
  await sleep(100);
  group.offset = 10;
  await Promise.all(waiting);
  expect(group.questions - atFirst).toBeLessThan(waiting.length / 2);
});

test('an answer from before the wait began does not end it', async () => {
  const { group, passed } = sinkAt(10);
  await passed();
  group.offset = 0;
  let hasPassed = false;
  const waiting = passed().then(() => (hasPassed = true));
  await until(() => group.questions > 2 || hasPassed);
  expect(hasPassed).toBe(false);
  group.offset = 10;
  await waiting;
});
