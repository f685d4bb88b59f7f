import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { COMPILER, ROOT } from '../../scripts/project.mjs';

/** Builds a commit of this repository in a temporary folder, and gives the path of its program. */
export function buildCommit(commit, onExit) {
  const folder = mkdtempSync(join(tmpdir(), 'tributary-commit-'));
  onExit(() => rmSync(folder, { recursive: true, force: true }));
  const run = (command, args, cwd = folder) => execFileSync(command, args, { cwd, stdio: ['ignore', 2, 2] });
  const lockOf = (root) => readFileSync(join(root, 'package-lock.json'), 'utf8');

  console.error(`Compiling ${commit}`);
  run('git', ['archive', '--output', join(folder, 'source.tar'), '--end-of-options', commit], ROOT);
  run('tar', ['-xf', 'source.tar']);
  if (lockOf(folder) === lockOf(ROOT)) symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'));
  else run('npm', ['ci', '--include=dev', '--ignore-scripts', '--loglevel=error']);
  run(process.execPath, [COMPILER, '--noCheck']);
  run(process.execPath, ['scripts/page.mjs']);
  return join(folder, 'dist/cli/main.js');
}
