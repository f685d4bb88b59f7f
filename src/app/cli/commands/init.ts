import { mkdir, stat, writeFile } from 'node:fs/promises';
import { dirname, join, normalize } from 'node:path';
import { messageOf, UsageError } from '../../../runtime/errors.js';
import { type OutputOptions, print, table } from '../output.js';
import { STARTER } from '../starter.js';

const DEFAULT_NAME = 'tributary.yaml';

export async function init(target: string | undefined, options: OutputOptions): Promise<void> {
  const file = await fileAt(target ?? '.');
  try {
    await mkdir(dirname(file), { recursive: true });
    await writeFile(file, STARTER, { flag: 'wx' });
  } catch (error) {
    const { code, syscall } = error as NodeJS.ErrnoException;
    throw new UsageError(
      code === 'EEXIST' && syscall === 'open'
        ? `${file} exists already, and is left as it is. Name another file or folder.`
        : `Cannot write ${file}: ${messageOf(error)}`,
    );
  }
  const flag = file === (process.env.TRIBUTARY_CONFIG ?? DEFAULT_NAME) ? '' : ` -c ${quoted(file)}`;
  print(options, { file }, () => [
    `Wrote ${file}. Its one job is a dry run, which writes nothing to Blindata.`,
    '',
    'Put in your brokers, your Redis and the topic of your events. Then:',
    ...table([
      [`  tributary doctor${flag}`, 'checks every connection'],
      [`  tributary serve${flag}`, 'reads the events'],
      [`  tributary reports${flag}`, 'shows what would be written'],
    ]),
    '',
    'The comments in the file say how to go live.',
  ]);
}

/** What does not exist yet is a file if it is named like YAML, and else a folder. */
async function fileAt(target: string): Promise<string> {
  const found = await stat(target).catch(() => undefined);
  if (!found && /\.json$/i.test(target))
    throw new UsageError('JSON cannot hold the comments of a starter configuration. Name a .yaml file.');
  const isFolder = found ? found.isDirectory() : !/\.ya?ml$/i.test(target);
  return isFolder ? join(target, DEFAULT_NAME) : normalize(target);
}

/** For a POSIX shell. */
function quoted(path: string): string {
  return /^[\w./-]+$/.test(path) ? path : `'${path.replaceAll("'", `'\\''`)}'`;
}
