import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../support/cli.js';

const SHARED = join(ROOT, '../shared');

test.each(['basic'])('the checker passes the %s cases', (group) => {
  const output = execFileSync(
    process.execPath,
    [join(SHARED, 'bin/check-cases.mjs'), join(SHARED, 'cases', group)],
    { cwd: ROOT, encoding: 'utf8' },
  );
  expect(output).toMatch(/^cases: [1-9]\d* passed, 0 failed$/m);
});
