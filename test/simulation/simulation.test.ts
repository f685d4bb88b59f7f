import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { describeFailure, seedsFrom, simulate } from './simulate.mjs';

test('fifty seeds of faults leave the catalog and the tenant as an undisturbed run does', async () => {
  const outcomes = await simulate(seedsFrom(1, 50), { traced: 50 });
  expect(
    outcomes
      .filter(({ failure }) => failure)
      .map(describeFailure)
      .join('\n\n'),
  ).toBe('');
  expect(outcomes).toHaveLength(50);
  expect(new Set(outcomes.flatMap(({ struck }) => struck)).size).toBe(10);

  // A seed that runs by itself must do exactly what it did after the others.
  const { seed, file } = outcomes.at(-1);
  const trace = readFileSync(file, 'utf8');
  await simulate([seed], { traced: 50 });
  expect(readFileSync(file, 'utf8')).toBe(trace);
}, 600_000);
