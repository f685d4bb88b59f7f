import { join } from 'node:path';
import { build, ROOT, run, withServices } from './project.mjs';

const given = process.argv.slice(2);
const args = given.includes('--project') ? given : ['--project', 'unit*', '--project', 'pipeline', ...given];

await build();
process.exitCode = await withServices(
  ({ env }) => run(process.execPath, [join(ROOT, 'node_modules/vitest/vitest.mjs'), 'run', ...args], { env }),
  () => 1,
);
