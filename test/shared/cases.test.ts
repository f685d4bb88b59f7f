import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { ROOT } from '../support/cli.js';
import { casesOf, isOfEvents, SHARED, testThroughKafka } from './cases.js';

const GROUPS = ['basic', 'rules', 'names', 'safe', 'current', 'producers', 'dataform'];

test.concurrent.each(GROUPS)('the %s cases pass the checker', { timeout: 300_000 }, async (group) => {
  const args = [join(SHARED, 'bin/check-cases.mjs'), join(SHARED, 'cases', group)];
  const { stdout } = await promisify(execFile)(process.execPath, args, { cwd: ROOT });
  expect(stdout).toMatch(/^cases: [1-9]\d* passed, 0 failed$/m);
});

testThroughKafka(casesOf('safe').filter((one) => !isOfEvents(one)));
