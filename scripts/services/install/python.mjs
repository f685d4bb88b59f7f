import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { run } from '../commands.mjs';
import { digest, downloadOnce } from './download.mjs';

/**
 * Returns the `bin` folder of a virtual environment with the packages of a requirements file.
 * `flags` go to pip. A changed pin gets a new environment.
 */
export async function pythonWith(name, requirements, ...flags) {
  // A virtual environment holds its own path, so a checkout that has moved needs a new one.
  const version = digest(requirements, readFileSync(requirements));
  const environment = await downloadOnce(`${name}-${version}`, console.error, async (folder) => {
    await run('python3', ['-m', 'venv', folder]);
    const install = ['install', '--only-binary=:all:', ...flags, '--requirement', requirements];
    await run(join(folder, 'bin/pip'), install);
  });
  return join(environment, 'bin');
}
