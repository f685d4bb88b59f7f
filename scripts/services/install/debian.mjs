import { mkdir, readdir, rm } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import { run } from '../commands.mjs';

/** Unpacks `packages`, and those of their dependencies that the system lacks, into `root`. Needs no root. */
export async function unpackDebianPackages(packages, root) {
  // Package lists of our own: the system's may be missing or stale, and only root can refresh them.
  const work = join(root, 'apt');
  const lists = join(work, 'lists');
  await mkdir(join(lists, 'partial'), { recursive: true });
  const folders = ['-o', `Dir::State::Lists=${lists}`, '-o', `Dir::Cache=${work}`];
  const apt = (...args) => run('apt-get', [...folders, ...args], { cwd: work });

  await apt('update');
  const { stdout: plan } = await apt('install', '--simulate', '--no-install-recommends', ...packages);
  const lacking = [...plan.matchAll(/^Inst (\S+)/gm)].map(([, name]) => name);
  await apt('download', ...new Set([...packages, ...lacking]));

  for (const file of await readdir(work)) {
    if (file.endsWith('.deb')) await run('dpkg-deb', ['-x', join(work, file), root]);
  }
  await rm(work, { recursive: true });
}

/** The LD_LIBRARY_PATH for the programs that were unpacked into `root`. */
export async function libraryPath(root) {
  const paths = await readdir(root, { recursive: true });
  const folders = paths.filter((path) => /^(usr\/)?lib\/[^/]+-linux-[^/]+$/.test(path));
  return folders.map((folder) => join(root, folder)).join(delimiter);
}
