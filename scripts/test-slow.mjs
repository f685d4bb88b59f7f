/** `npm run test:slow`: every suite that CI leaves out. It runs them all, and prints the time and outcome of each. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { build, ROOT, run, withServices } from './project.mjs';

const SUITES = [
  ['test', '--', '--project', 'slow'],
  // Only a checkout with the shared cases beside it has these.
  ...(existsSync(join(ROOT, '../shared')) ? [['test', '--', '--project', 'shared-slow']] : []),
  ['demo', '--', '--kafka'],
  ['test:browser'],
  ['test:interop'],
  ['test:deploy'],
  ['test:faults'],
];

await build();
process.exitCode = await withServices(
  async () => {
    const lines = [];
    let failures = 0;
    for (const suite of SUITES) {
      const start = performance.now();
      const status = await run('npm', ['run', '--silent', ...suite]);
      if (status !== 0) failures += 1;
      const seconds = Math.round((performance.now() - start) / 1000);
      lines.push(`${status === 0 ? 'passed' : 'FAILED'} in ${seconds} s: npm run ${suite.join(' ')}`);
    }
    console.log(lines.join('\n'));
    return failures > 0 ? 1 : 0;
  },
  () => 1,
);
