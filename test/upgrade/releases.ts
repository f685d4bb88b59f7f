/** Builds earlier releases from the repository's history. */
import { execFile } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { build } from 'esbuild';
import { downloadOnce } from '../../scripts/services/install/download.mjs';
import { ROOT } from '../support/cli.js';

/** The commit of each format version that was released. */
export const RELEASES = [{ version: 1, commit: '86d85c4' }];

const run = promisify(execFile);

/** Gives the folder of the release, with the dependencies that it was released with. */
export function buildRelease(commit) {
  return downloadOnce(`release-${commit}`, console.error, async (cwd) => {
    const archive = join(cwd, 'source.tar');
    await run('git', ['archive', '--output', archive, commit], { cwd: ROOT });
    await run('tar', ['-xf', archive], { cwd });
    await run('npm', ['ci', '--omit=dev', '--ignore-scripts'], { cwd });
    const sources = readdirSync(join(cwd, 'src'), { recursive: true }).filter((path) => path.endsWith('.ts'));
    await build({
      absWorkingDir: cwd,
      entryPoints: sources.map((path) => join('src', path)),
      outdir: 'dist',
      format: 'esm',
      target: 'es2023',
      logLevel: 'error',
    });
  });
}
