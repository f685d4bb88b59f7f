import { join } from 'node:path';
import { findOnPath, run } from '../commands.mjs';
import { combinedFailure, missingTool } from '../errors.mjs';
import { libraryPath, unpackDebianPackages } from './debian.mjs';
import { downloadOnce, isDownloaded } from './download.mjs';

const findConda = () => ['micromamba', 'mamba', 'conda'].map(findOnPath).find(Boolean);

/** Where Redis can be had without root, best first. */
const SOURCES = [
  {
    name: 'redis-conda-forge',
    isUsable: findConda,
    fill(folder) {
      const channel = ['--override-channels', '-c', 'conda-forge'];
      return run(findConda(), ['create', '-y', '-p', join(folder, 'env'), ...channel, 'redis-server']);
    },
    commandIn: (folder) => ({ command: join(folder, 'env/bin/redis-server') }),
  },
  {
    name: 'redis-debian',
    isUsable: () => findOnPath('apt-get') && findOnPath('dpkg-deb'),
    // redis-server holds only a link to the program, which is in redis-tools.
    fill: (folder) => unpackDebianPackages(['redis-server', 'redis-tools'], folder),
    commandIn: async (folder) => ({
      command: join(folder, 'usr/bin/redis-server'),
      env: { LD_LIBRARY_PATH: await libraryPath(folder) },
    }),
  },
];

/** Returns `{ command, env? }`, after downloading Redis if need be. */
export async function findRedisServer(log) {
  const installed = findOnPath('redis-server');
  if (installed) return { command: installed };

  const downloaded = SOURCES.filter(({ name }) => isDownloaded(name));
  const failures = [];
  for (const source of [...downloaded, ...SOURCES.filter(({ isUsable }) => isUsable())]) {
    try {
      return await source.commandIn(await downloadOnce(source.name, log, source.fill));
    } catch (error) {
      failures.push(error);
    }
  }
  throw combinedFailure([...failures, missingTool('Redis', { debian: 'redis-server', macos: 'redis' })]);
}
