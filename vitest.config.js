import { readdirSync, readFileSync } from 'node:fs';
import { defineConfig } from 'vitest/config';
import { CHEAP_GC } from './scripts/project.mjs';

/**
 * These folders mirror `src`. In them, a test that needs Kafka and Redis ends in `.pipeline.test.ts`,
 * or in `.slow.test.ts` if it also starts servers of its own or takes minutes.
 */
const FOLDERS = 'model sql runtime clients engine sources sinks app sandbox scripts simulation'.split(' ');
const MODULES = `test/{${FOLDERS.join()}}`;

const project = (name, test) => ({
  test: {
    name,
    include: [`test/${name}/**/*.test.ts`],
    // Files share their worker's modules, as loading the source anew for each took a tenth of the time.
    isolate: false,
    execArgv: CHEAP_GC,
    setupFiles: 'test/support/tuning.ts',
    ...test,
  },
});
const withServices = { testTimeout: 120_000, hookTimeout: 120_000 };

/**
 * The unit tests that need a process of their own: they replace modules or the clock, read the process's metrics, or
 * look into kafkajs and its patches.
 */
const ISOLATED = readdirSync(new URL('test', import.meta.url), { recursive: true })
  .map((path) => `test/${path}`)
  .filter((path) => FOLDERS.includes(path.split('/')[1]))
  .filter((path) => /(?<!\.pipeline|\.slow)\.test\.ts$/.test(path))
  .filter((path) =>
    /\bvi\.(?!fn|wait)|metrics\.js|kafkajs/.test(readFileSync(new URL(path, import.meta.url), 'utf8')),
  );

export default defineConfig({
  test: {
    // Most of a pipeline test's time is spent waiting for Kafka.
    maxWorkers: 3,
    projects: [
      project('unit', {
        include: [`${MODULES}/**/*.test.ts`],
        exclude: ['**/*.{pipeline,slow}.test.ts', ...ISOLATED],
        testTimeout: 180_000,
      }),
      project('unit-isolated', { include: ISOLATED, testTimeout: 180_000, isolate: true }),
      project('pipeline', { ...withServices, include: [`${MODULES}/**/*.pipeline.test.ts`] }),
      project('slow', { ...withServices, include: [`${MODULES}/**/*.slow.test.ts`] }),
      project('interop', { ...withServices, globalSetup: 'test/interop/install.ts' }),
      project('deploy', { ...withServices, globalSetup: 'test/deploy/install.ts' }),
      project('live', { ...withServices, testTimeout: 1_800_000 }),
      project('upgrade', withServices),
      project('browser', withServices),
      project('shared', { ...withServices, exclude: ['**/*.slow.test.ts'] }),
      project('shared-slow', { ...withServices, include: ['test/shared/*.slow.test.ts'] }),
      project('faults', { testTimeout: 1_800_000, hookTimeout: 300_000 }),
    ],
  },
});
