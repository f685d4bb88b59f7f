/** Bundles the engine with the simulated world, and runs seeds in processes of their own, whose clocks it replaces. */
import { fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { CHEAP_GC, ROOT } from '../../scripts/project.mjs';

/** The simulation's batches are small. At the real size none would have a second slice for a fault to come before. */
const SMALL_SLICES = {
  file: 'src/engine/merge/slices.ts',
  replace: /SUBJECTS_PER_SLICE = \d+/,
  by: 'SUBJECTS_PER_SLICE = 3',
};

/** Changes the text of one source file on its way into the bundle. */
const editing = ({ file, replace, by }) => ({
  name: file,
  setup(bundler) {
    bundler.onLoad({ filter: new RegExp(`${file}$`) }, ({ path }) => {
      const source = readFileSync(path, 'utf8');
      const contents = source.replace(replace, by);
      if (contents === source)
        throw new Error(`${file} no longer has ${replace}, which the simulation replaces`);
      return { contents, loader: 'ts' };
    });
  },
});

/** Gives the outcome of each seed. With `bail` a process stops at its first failure, and `traced` is a seed whose trace is kept even if it passes. */
export async function simulate(seeds, { processes = 1, planted, bail, traced, onOutcome } = {}) {
  // As deep in the project as most source files, some of which look for its package.json.
  const bundle = join(ROOT, '.services/simulation', `${randomUUID()}.mjs`);
  await build({
    entryPoints: [join(ROOT, 'test/simulation/main.ts')],
    outfile: bundle,
    bundle: true,
    packages: 'external',
    platform: 'node',
    format: 'esm',
    target: 'es2023',
    logLevel: 'silent',
    plugins: (planted ? [SMALL_SLICES, planted] : [SMALL_SLICES]).map(editing),
  });
  const outcomes = [];
  const count = Math.min(processes, seeds.length);
  const runShare = async (_, share) => {
    const own = seeds.slice((share * seeds.length) / count, ((share + 1) * seeds.length) / count);
    const child = fork(bundle, [JSON.stringify({ seeds: own, bail, traced })], { execArgv: CHEAP_GC });
    let finished = 0;
    child.on('message', (outcome) => {
      finished += 1;
      outcomes.push(outcome);
      onOutcome?.(outcome);
    });
    const [status] = await once(child, 'close');
    rmSync(`${bundle}.${child.pid}.json`, { force: true });
    if (status !== 0) throw new Error(`The simulation broke down in seed ${own[finished]}`);
  };
  await Promise.all(Array.from({ length: count }, runShare)).finally(() => rmSync(bundle));
  return outcomes;
}

export const seedsFrom = (first, last) =>
  Array.from({ length: last - first + 1 }, (_, index) => first + index);

export function describeFailure({ seed, failure, story, file }) {
  return [
    `Seed ${seed} failed ${failure}`,
    ...story.map((line) => line.slice(0, 160)),
    `Every write is in ${file}. To run it again: npm run test:simulation -- --seeds ${seed}`,
  ].join('\n');
}
