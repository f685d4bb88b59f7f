import { expect, test } from 'vitest';
import { growthPercent } from '../../src/engine/heap.js';

test.each([
  [10, 150],
  [120, 150],
  [121, 100],
  [150, 100],
  [151, 50],
  [4000, 50],
])('a heap of %i MB may grow by %i percent', (megabytes, percent) => {
  expect(growthPercent(megabytes * 1e6)).toBe(percent);
});
