import { execFile } from 'node:child_process';
import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';
import { promisify } from 'node:util';
import { failureWithOutput } from './errors.mjs';

const execute = promisify(execFile);

/** Runs a command to its end and returns `{ stdout, stderr }`. A failure quotes the end of its output. */
export async function run(command, args, { env, ...options } = {}) {
  try {
    return await execute(command, args, { maxBuffer: Infinity, env: { ...process.env, ...env }, ...options });
  } catch (error) {
    const output = [error.stdout, error.stderr].filter(Boolean).join('\n') || error.message;
    throw failureWithOutput(`This command failed: ${[command, ...args].join(' ')}`, output);
  }
}

export const succeeds = (promise) =>
  promise.then(
    () => true,
    () => false,
  );

export function findOnPath(name) {
  const folders = (process.env.PATH ?? '').split(delimiter).filter(Boolean);
  return folders.map((folder) => resolve(folder, name)).find(isExecutable);
}

function isExecutable(path) {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
