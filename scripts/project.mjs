/** The steps that a fresh clone needs. It uses only Node's own modules, as it runs before any is installed. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, existsSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { isolatedAwsEnv, isolatedGoogleEnv, ServicesUnavailable, startServices } from './services/index.mjs';

export const ROOT = fileURLToPath(new URL('..', import.meta.url));
export const CLI = join(ROOT, 'dist/cli/main.js');
export const COMPILER = join(ROOT, 'node_modules/typescript/bin/tsc');

/** Flags for Node in tests. The engine makes much garbage that is soon dead, which is cheapest to collect seldom and on one thread. */
export const CHEAP_GC = ['--min-semi-space-size=32', '--max-semi-space-size=32', '--single-threaded-gc'];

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
  // `npm install --global` of a checkout passes that flag on to us.
  await must('npm', ['ci', '--no-global', '--include=dev', '--ignore-scripts', '--loglevel=error'], {
    stdio: ['ignore', 2, 2],
  });
}

export function isBuilt() {
  const built = statSync(CLI, { throwIfNoEntry: false });
  // A build that has finished makes the command executable.
  if (!built || !(built.mode & 0o100)) return false;
  const sources = readdirSync(join(ROOT, 'src'), { recursive: true }).map((path) => join('src', path));
  // The time of a folder shows that a file has gone from it.
  return [
    'tsconfig.json',
    'package.json',
    'scripts/page.mjs',
    'scripts/command.mjs',
    'src',
    ...sources,
  ].every((path) => statSync(join(ROOT, path)).mtimeMs <= built.mtimeMs);
}

/** Compiles only if something has changed. */
export async function build() {
  await install();
  if (!isBuilt()) await compile();
}

export async function compile(...flags) {
  console.error('Compiling');
  rmSync(join(ROOT, 'dist'), { recursive: true, force: true });
  await must(process.execPath, [COMPILER, ...flags]);
  await must(process.execPath, [join(ROOT, 'scripts/page.mjs')]);
  await must(process.execPath, [join(ROOT, 'scripts/command.mjs')]);
  chmodSync(CLI, 0o755);
}

/**
 * Runs the work with the services up, and then the clean-ups that it registered, also when interrupted.
 * Where the services cannot be had, says why and runs `otherwise`. For work that awaits `untilInterrupted`,
 * an interruption is the normal end.
 */
export async function withServices(work, otherwise) {
  const starting = startServices({ log: console.error });
  const cleanUps = [
    () =>
      starting.then(
        ({ stop }) => stop(),
        () => undefined,
      ),
  ];
  let cleaning;
  let interruptedStatus = 1;
  const cleanUp = () => (cleaning ??= cleanUps.reduce((done, step) => done.then(step), Promise.resolve()));
  for (const signal of ['SIGINT', 'SIGTERM']) {
    process.on(signal, () => {
      if (!cleaning) console.error('Stopping what was started');
      cleanUp().finally(() => process.exit(interruptedStatus));
    });
  }

  const env = { ...process.env, ...isolatedGoogleEnv(), ...isolatedAwsEnv() };
  try {
    return await work({
      env: { ...env, ...(await starting).env },
      onExit: (step) => cleanUps.unshift(step),
      untilInterrupted: async (running) => {
        interruptedStatus = 0;
        await running;
        return cleaning ? 0 : 1;
      },
    });
  } catch (error) {
    if (!(error instanceof ServicesUnavailable)) throw error;
    console.error(`\n${error.message}`);
    return cleaning ? 1 : otherwise(env);
  } finally {
    await cleanUp();
  }
}
