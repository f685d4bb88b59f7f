import { join } from 'node:path';
import { findOnPath, run } from '../commands.mjs';
import { missingTool } from '../errors.mjs';
import { downloadOnce, isDownloaded } from './download.mjs';

const DOWNLOAD = 'valkey-conda-forge';

/** Returns `{ command }`, after downloading Valkey if need be. Only slow tests use it. */
export async function findValkeyServer(log) {
  const installed = findOnPath('valkey-server');
  if (installed) return { command: installed };

  const conda = ['micromamba', 'mamba', 'conda'].map(findOnPath).find(Boolean);
  if (!conda && !isDownloaded(DOWNLOAD))
    throw missingTool('Valkey', { debian: 'valkey-server', macos: 'valkey' });
  const channel = ['--override-channels', '-c', 'conda-forge'];
  const folder = await downloadOnce(DOWNLOAD, log, (target) =>
    run(conda, ['create', '-y', '-p', join(target, 'env'), ...channel, 'valkey-server']),
  );
  return { command: join(folder, 'env/bin/valkey-server') };
}
