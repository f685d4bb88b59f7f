import { expect, test } from 'vitest';
import { PLANTED_FAULTS } from './planted-faults.mjs';
import { seedsFrom, simulate } from './simulate.mjs';

test.each(Object.entries(PLANTED_FAULTS))(
  'the simulation catches the fault %s',
  async (name, planted) => {
    const { seed, failure } = (await simulate(seedsFrom(1, 1000), { planted, bail: true })).at(-1);
    expect(failure).toMatch(planted.shows);
    // The same seed passes without the fault, so that is what it has caught.
    expect((await simulate([seed]))[0].failure).toBeUndefined();
    console.log(`Seed ${seed} caught ${name}`);
  },
  1_800_000,
);
