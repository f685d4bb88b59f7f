import { join } from 'node:path';
import { build, ROOT, run, thenCleanUp } from './project.mjs';
import { isolatedGoogleEnv, ServicesUnavailable, startServices } from './services/index.mjs';

const given = process.argv.slice(2);
const args = given.includes('--project') ? given : ['--project', 'unit', '--project', 'pipeline', ...given];

await build();
const services = await startServices({ log: console.error }).catch((error) => {
  if (!(error instanceof ServicesUnavailable)) throw error;
  console.error(error.message);
  process.exit(1);
});
const env = { ...process.env, ...isolatedGoogleEnv(), ...services.env };
process.exitCode = await thenCleanUp(
  () => run(process.execPath, [join(ROOT, 'node_modules/vitest/vitest.mjs'), 'run', ...args], { env }),
  services.stop,
);
