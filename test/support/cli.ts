import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** Starts the built command. It is killed, if need be, when the test ends. */
export function start(args, { input = '', root = ROOT, ...options }: Record<string, unknown> = {}) {
  const child = spawn(process.execPath, [join(root, 'dist/cli/main.js'), ...args], options);
  const output = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr'])
    child[stream].setEncoding('utf8').on('data', (text) => (output[stream] += text));
  child.stdin.end(input);
  onTestFinished(() => void child.kill('SIGKILL'));
  const finished = once(child, 'close').then(([status]) => ({ status, ...output }));
  return { child, output, finished, stop: (signal = 'SIGTERM') => (child.kill(signal), finished) };
}

export const tributary = (args, options?) => start(args, options).finished;

/** A folder that goes when the test ends. */
export function scratchFolder() {
  const path = mkdtempSync(join(tmpdir(), 'tributary-'));
  onTestFinished(() => rmSync(path, { recursive: true, force: true }));
  const save = (name, content) => {
    writeFileSync(
      join(path, name),
      typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content),
    );
    return join(path, name);
  };
  return { path, save };
}
