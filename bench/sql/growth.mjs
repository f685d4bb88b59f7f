/** Prints the time for inputs that are each ten times the size of the one before. Linear growth is 10 times. */
import { chainedCtes, wideSelect } from './inputs.mjs';
import { analyze, cpuSeconds } from './measure.mjs';

const ROUNDS = 5;

/** Each round gives every size the same amount of SQL in all. A time is the median of the rounds. */
function growth(what, inputOf, sizes) {
  const inputs = sizes.map(inputOf);
  const [problem] = inputs.flatMap((input) => analyze(input).problems);
  if (problem) throw new Error(problem.message);
  const rounds = Array.from({ length: ROUNDS }, () =>
    inputs.map((input, index) => {
      const runs = sizes.at(-1) / sizes[index];
      return (1000 * cpuSeconds(() => Array(runs).fill(input).forEach(analyze))) / runs;
    }),
  );
  const times = sizes.map(
    (_, index) => rounds.map((round) => round[index]).sort((a, b) => a - b)[(ROUNDS - 1) / 2],
  );
  sizes.forEach((size, index) => {
    const ratio = index === 0 ? '' : `, ${(times[index] / times[index - 1]).toFixed(1)} times as long`;
    console.log(`  ${size} ${what}: ${times[index].toFixed(1)} ms${ratio}`);
  });
}

growth('chained CTEs', chainedCtes, [100, 1000, 10_000]);
growth('columns', wideSelect, [1000, 10_000, 100_000]);
