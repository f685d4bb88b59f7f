/** The steps that a fresh clone needs. It uses only Node's own modules, as it runs before any is installed. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, existsSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('..', import.meta.url));
export const CLI = join(ROOT, 'dist/cli/main.js');

/** Resolves with the exit status. */
export async function run(command, args, options = {}) {
  const [status] = await once(spawn(command, args, { cwd: ROOT, stdio: 'inherit', ...options }), 'exit');
  return status ?? 1;
}

async function must(command, args, options) {
  const status = await run(command, args, options);
  if (status !== 0) process.exit(status);
}

export async function install() {
  const installed = join(ROOT, 'node_modules/.package-lock.json');
  const isCurrent =
    existsSync(installed) && statSync(installed).mtimeMs >= statSync(join(ROOT, 'package-lock.json')).mtimeMs;
  if (isCurrent) return;
  console.error('Installing dependencies');
  await must('npm', ['ci', '--include=dev', '--ignore-scripts', '--loglevel=error'], {
    stdio: ['ignore', 2, 2],
  });
}

export async function build() {
  await install();
  rmSync(join(ROOT, 'dist'), { recursive: true, force: true });
  await must(process.execPath, [join(ROOT, 'node_modules/typescript/bin/tsc')]);
  chmodSync(CLI, 0o755);
}

/** Runs the work and then the clean-up, also when interrupted. */
export async function thenCleanUp(work, cleanUp) {
  let cleaning;
  const clean = () => (cleaning ??= cleanUp());
  for (const signal of ['SIGINT', 'SIGTERM'])
    process.once(signal, () => clean().finally(() => process.exit(1)));
  try {
    return await work();
  } finally {
    await clean();
  }
}
