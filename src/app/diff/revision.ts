/** Copies a project out of a git revision. The repository's index and work tree are never written. */
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { cp, mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, posix } from 'node:path';
import { promisify } from 'node:util';
import { excerpt } from '../../model/gaps.js';
import { UsageError } from '../../runtime/errors.js';

const MANIFESTS = ['package.json', 'package-lock.json'];
/** With these settings of a user's, git would skip files or write beside the real index. */
const PLAIN_INDEX = ['core.splitIndex', 'core.sparseCheckout', 'core.fsmonitor'].flatMap((key) => [
  '-c',
  `${key}=false`,
]);
const FETCH_ADVICE =
  'The clone is shallow. Fetch more of its history first: git fetch --unshallow, or fetch-depth: 0 in GitHub Actions, or GIT_DEPTH: 0 in GitLab.';

/** A folder or a file in a commit. */
interface Revision {
  /** The top of the work tree. */
  root: string;
  /** From there, and empty for the top itself. */
  path: string;
  object: string;
}

/**
 * Takes `REVISION` or `REVISION:PATH`, as git spells them. With no path it means the same place as `folder`, in the
 * repository that holds that folder. `use` gets a temporary copy.
 */
export async function withRevision<T>(
  text: string,
  folder: string,
  use: (path: string) => Promise<T>,
): Promise<T> {
  const revision = await resolveRevision(text, folder);
  const { root, path, object } = revision;
  const scratch = await mkdtemp(join(tmpdir(), 'tributary-'));
  try {
    const copy = join(scratch, 'copy');
    if ((await git(root, ['cat-file', '-t', object])) === 'blob') {
      await writeFile(copy, await run('git', ['cat-file', 'blob', object], root));
    } else {
      await checkOut(revision, copy, join(scratch, 'index'), text);
      await providePackages(copy, join(root, path), text);
    }
    return await use(copy);
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

async function resolveRevision(text: string, folder: string): Promise<Revision> {
  const [, name = '', given] = /^([^:]*)(?::(.*))?$/s.exec(text) ?? [];
  const neither = `There is no file or folder ${text}`;
  const root = await git(folder, ['rev-parse', '--show-toplevel']).catch((error: unknown) => {
    throw new UsageError(`${neither}, and it cannot be a git revision either. ${complaintOf(error)}`);
  });
  // No revision begins with a dash, so the text cannot pass for an option. Later commands get only the object's id.
  const commit = name.startsWith('-') ? undefined : await objectId(root, `${name}^{commit}`);
  if (commit === undefined) {
    const isShallow = (await git(root, ['rev-parse', '--is-shallow-repository'])) === 'true';
    throw new UsageError(
      `${neither}, and ${root} has no git revision ${name}.${isShallow ? ` ${FETCH_ADVICE}` : ''}`,
    );
  }

  const isRelative = given === undefined || /^\.\.?(?:\/|$)/.test(given);
  const from = isRelative
    ? await git(given === undefined ? folder : '.', ['rev-parse', '--show-prefix'])
    : '';
  const path = posix.join(from, given ?? '').replace(/^\.\/?$|\/$/, '');
  const object = await objectId(root, `${commit}:${path}`);
  if (object === undefined) throw new UsageError(`The revision ${name} has no ${path}`);
  return { root, path, object };
}

function objectId(root: string, name: string): Promise<string | undefined> {
  return git(root, ['rev-parse', '--verify', '--quiet', name]).then(
    (id) => (/^[\da-f]+$/.test(id) ? id : undefined),
    () => undefined,
  );
}

/** `git archive` would leave out the files that are marked `export-ignore`, so an index of its own is used. */
async function checkOut(
  { root, object }: Revision,
  copy: string,
  index: string,
  text: string,
): Promise<void> {
  const entries = await git(root, ['ls-tree', '-r', object, 'definitions', 'includes']);
  const [, submodule] = /^160000 .*?\t(.*)$/m.exec(entries) ?? [];
  if (submodule !== undefined)
    throw new UsageError(
      `${text} has the submodule ${submodule}. Check that revision out, and give its folder.`,
    );
  await mkdir(copy);
  const env = { GIT_INDEX_FILE: index, GIT_WORK_TREE: copy };
  await git(root, [...PLAIN_INDEX, 'read-tree', object], env);
  await git(root, [...PLAIN_INDEX, 'checkout-index', '--all'], env);
}

/** The work tree's packages serve if the revision asks for the same. The compiler follows no link, so they are copied. */
async function providePackages(copy: string, workTree: string, text: string): Promise<void> {
  const [packages, installed] = [join(copy, 'node_modules'), join(workTree, 'node_modules')];
  const wanted = MANIFESTS.filter((file) => existsSync(join(copy, file)));
  if (wanted.length === 0 || existsSync(packages)) return;
  const read = (folder: string): Promise<string[]> =>
    Promise.all(wanted.map((file) => readFile(join(folder, file), 'utf8').catch(() => '')));
  if (existsSync(installed) && String(await read(copy)) === String(await read(workTree)))
    return cp(installed, packages, { recursive: true, verbatimSymlinks: true });
  await run('npm', ['install', '--ignore-scripts', '--no-audit', '--no-fund'], copy).catch(
    (error: unknown) => {
      throw new UsageError(`Cannot install the packages of ${text}. ${complaintOf(error)}`);
    },
  );
}

async function git(folder: string, args: string[], env?: Record<string, string>): Promise<string> {
  return (await run('git', args, folder, env)).toString().replace(/\n$/, '');
}

async function run(
  command: string,
  args: string[],
  cwd: string,
  env?: Record<string, string>,
): Promise<Buffer> {
  const options = { cwd, env: { ...process.env, ...env }, encoding: 'buffer', maxBuffer: Infinity } as const;
  return (await promisify(execFile)(command, args, options)).stdout;
}

function complaintOf(error: unknown): string {
  const { code, path, stderr } = error as NodeJS.ErrnoException & { stderr?: Buffer };
  return code === 'ENOENT' ? `${path} is not on the PATH.` : excerpt(String(stderr ?? error).trim(), 500);
}
