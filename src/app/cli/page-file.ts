/** The file of `preview --html`. */
import { access, constants, stat, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { messageOf, UsageError } from '../../runtime/errors.js';
import { startOf } from '../../runtime/files.js';
import { isOneFile } from '../console/one-file.js';
import { tell } from './output.js';

/** Throws unless the page can be written there with nothing lost. An earlier page may be replaced. */
export async function checkPageFile(file: string, inputs: readonly string[]): Promise<void> {
  const obstacle = await obstacleAt(file, inputs).catch(messageOf);
  if (obstacle) throw new UsageError(`Cannot write ${file}: ${obstacle}`);
}

export async function writePageFile(file: string, html: string): Promise<void> {
  await writeFile(file, html).catch((error: unknown) => {
    throw new UsageError(`Cannot write ${file}: ${messageOf(error)}`);
  });
  tell(`Wrote ${file}`);
}

async function obstacleAt(file: string, inputs: readonly string[]): Promise<string | undefined> {
  const advice = '--html takes the name of the page to write, as in: preview events.json --html lineage.html';
  if (file === '') return `it has no name. ${advice}`;
  const found = await stat(file).catch(() => undefined);
  await access(found ? file : dirname(file), constants.W_OK);
  if (found?.isDirectory()) return `it is a folder. ${advice}`;
  // A pipe or a terminal holds nothing that could be lost.
  if (!found?.isFile()) return undefined;
  for (const input of inputs) {
    const other = await stat(input).catch(() => undefined);
    if (other?.dev === found.dev && other.ino === found.ino) return `it is an input. ${advice}`;
  }
  if (found.size === 0 || isOneFile(await startOf(file))) return undefined;
  return `it exists, and is not a page that Tributary wrote. ${advice}`;
}
