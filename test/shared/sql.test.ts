import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { ROOT } from '../support/cli.js';

test("the package's analyzeSql gets every shared case exactly right", async () => {
  const { stdout } = await promisify(execFile)(process.execPath, ['../shared/bin/check-sql.mjs'], {
    cwd: ROOT,
  });
  expect(stdout).toMatch(/^exact ([1-9]\d*)\/\1, precision 1.000, recall 1.000$/m);
});
