import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { withRevision } from '../../../src/app/diff/revision.js';
import { scratchFolder } from '../../support/cli.js';
import { repository } from '../../support/git.js';

const filesIn = (text, folder) =>
  withRevision(text, folder, async (copy) => readdirSync(copy, { recursive: true }).sort());

test('a revision is copied whole, and the repository is left as it was', async () => {
  const { path, git, commit, write } = repository();
  commit({
    '.gitattributes': '*.sqlx export-ignore',
    'data form/definitions/old.sqlx': '',
    'graph.json': 'first',
  });
  commit({ 'data form/definitions/young.sqlx': '', 'graph.json': 'second' });
  write({ 'data form/definitions/staged.sqlx': '', 'graph.json': 'edited' });
  git('add', 'data form');
  const state = () => [git('status', '--porcelain'), git('worktree', 'list'), git('reflog')];
  const before = state();

  const old = ['definitions', 'definitions/old.sqlx'];
  expect(await filesIn('HEAD~1', join(path, 'data form'))).toEqual(old);
  expect(await filesIn('main^:data form/', path)).toEqual(old);
  expect(await filesIn('main', path)).toContain('data form/definitions/young.sqlx');
  const copy = await withRevision('HEAD~1:graph.json', path, async (file) => {
    expect(readFileSync(file, 'utf8')).toBe('first');
    return file;
  });
  expect(existsSync(copy)).toBe(false);
  expect(state()).toEqual(before);
});

test("the work tree's packages serve a revision that asks for the same", async () => {
  const { path, commit } = repository();
  commit({ '.gitignore': 'node_modules', 'package.json': {}, 'node_modules/core/index.js': '' });
  expect(await filesIn('HEAD', path)).toContain('node_modules/core/index.js');
});

test('a revision stays text', async () => {
  const { path, commit } = repository();
  commit({ file: '' });
  for (const text of ['--output=made', '$(touch made)', 'main; touch made', '--all', 'main..main', ''])
    await expect(filesIn(text, path)).rejects.toThrow('has no git revision');
  expect(readdirSync(path).sort()).toEqual(['.git', 'file']);
});

test('what is missing is named', async () => {
  const { path, git, commit, shallowClone } = repository();
  const first = commit({ file: '' });
  commit();
  await expect(filesIn(first, shallowClone(1))).rejects.toThrow(/is shallow.*fetch-depth/);
  await expect(filesIn('main:elsewhere', path)).rejects.toThrow('The revision main has no elsewhere');
  await expect(filesIn('main', scratchFolder().path)).rejects.toThrow(
    'There is no file or folder main, and it cannot be',
  );
  git('update-index', '--add', '--cacheinfo', `160000,${first},includes/shared`);
  git('commit', '--message=Add a submodule');
  await expect(filesIn('main', path)).rejects.toThrow('has the submodule includes/shared');
});
