import { expect, test } from 'vitest';
import { growthPercent } from '../../src/engine/heap.js';

test.each([
  [10, 100],
  [100, 100],
  [101, 75],
  [133, 50],
  [134, 25],
  [4000, 25],
])('a heap of %i MB may grow by %i percent', (megabytes, percent) => {
  expect(growthPercent(megabytes * 1e6)).toBe(percent);
});
