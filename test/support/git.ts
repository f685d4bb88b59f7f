import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { scratchFolder } from './cli.js';

const IDENTITY = ['-c', 'user.name=Test', '-c', 'user.email=test@example.com', '-c', 'commit.gpgsign=false'];

export const gitIn =
  (cwd) =>
  (...args) =>
    execFileSync('git', [...IDENTITY, ...args], { cwd, encoding: 'utf8', stdio: 'pipe' }).trim();

/** A new repository on the branch `main`, which goes when the test ends. */
export function repository() {
  const { path } = scratchFolder();
  const git = gitIn(path);
  git('init', '--initial-branch=main');
  const write = (files) => {
    for (const [name, content] of Object.entries(files)) {
      mkdirSync(dirname(join(path, name)), { recursive: true });
      writeFileSync(join(path, name), typeof content === 'string' ? content : JSON.stringify(content));
    }
  };
  const commit = (files = {}) => {
    write(files);
    git('add', '--all');
    git('commit', '--allow-empty', '--message=A change');
    return git('rev-parse', 'HEAD');
  };
  const shallowClone = (depth) => {
    const clone = scratchFolder().path;
    git('clone', `--depth=${depth}`, `file://${path}`, clone);
    return clone;
  };
  return { path, git, write, commit, shallowClone };
}
