import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rm, symlink } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { DOWNLOADS } from '../paths.mjs';

/** A short digest of what a download holds, for its name. */
export const digest = (...parts) => createHash('sha256').update(parts.join('\n')).digest('hex').slice(0, 8);

export const isDownloaded = (name) => existsSync(join(DOWNLOADS, name));

/**
 * Returns the folder of a download, after calling `fill` with an empty folder if there is none yet.
 * Only a finished download gets its name, and by a link, because a conda environment cannot be moved.
 */
export async function downloadOnce(name, log, fill) {
  const link = join(DOWNLOADS, name);
  if (isDownloaded(name)) return link;

  log(`Downloading ${name} (first start only)`);
  await mkdir(DOWNLOADS, { recursive: true });
  const folder = await mkdtemp(`${link}.`);
  try {
    await fill(folder);
    // A link whose folder was deleted would be in the way.
    if (!isDownloaded(name)) await rm(link, { force: true });
    await symlink(basename(folder), link);
  } catch (error) {
    await rm(folder, { recursive: true, force: true });
    // A simultaneous start may have finished the same download.
    if (!isDownloaded(name)) throw error;
  }
  return link;
}
