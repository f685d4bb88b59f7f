import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { ROOT } from '../support/cli.js';
import { SHARED, testThroughKafka } from './cases.js';

test.each(['basic', 'rules', 'names', 'safe'])('the %s cases pass the checker', async (group) => {
  const args = [join(SHARED, 'bin/check-cases.mjs'), join(SHARED, 'cases', group)];
  const { stdout } = await promisify(execFile)(process.execPath, args, { cwd: ROOT });
  expect(stdout).toMatch(/^cases: [1-9]\d* passed, 0 failed$/m);
});

testThroughKafka('safe');
