import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { build, ROOT, run, withServices } from '../../scripts/project.mjs';

const USAGE = 'Usage: npm run test:faults -- [--seeds 1-20,42] [--faults kill,pause] [--redis-cluster]';

function seedsIn(list) {
  return list.split(',').flatMap((part) => {
    const [, first, last = first] = /^(\d+)(?:-(\d+))?$/.exec(part) ?? [];
    if (!(Number(first) <= Number(last))) throw new Error(`"${part}" is neither a seed nor a range of seeds`);
    return Array.from({ length: last - first + 1 }, (_, index) => Number(first) + index);
  });
}

function readChoice() {
  try {
    const { values } = parseArgs({
      options: {
        seeds: { type: 'string' },
        faults: { type: 'string' },
        'redis-cluster': { type: 'boolean' },
      },
    });
    const { seeds, faults, 'redis-cluster': redisCluster } = values;
    return {
      seeds: seeds === undefined ? undefined : seedsIn(seeds),
      faults: faults?.split(','),
      redisCluster,
    };
  } catch (error) {
    console.error(`${error.message}\n${USAGE}`);
    process.exit(2);
  }
}

const FAULT_SUITE = JSON.stringify(readChoice());
const vitest = [join(ROOT, 'node_modules/vitest/vitest.mjs'), 'run', '--project', 'faults'];

await build();
process.exitCode = await withServices(
  ({ env }) => run(process.execPath, vitest, { env: { ...env, FAULT_SUITE } }),
  () => 1,
);
