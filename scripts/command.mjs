/**
 * Replaces the compiled `dist/cli/main.js` by a bundle, with chunks that each command loads as it needs them.
 * Loading some 400 modules one by one took a quarter of the time of a short command. Dependencies stay outside.
 */
import { readFile } from 'node:fs/promises';
import { dirname, relative } from 'node:path';
import { build } from 'esbuild';
import { CLI } from './project.mjs';

const outdir = dirname(CLI);

/** A module that looks for a file beside itself must still do so from its own place in `dist`. */
const keepLocations = {
  name: 'keep locations',
  setup(bundler) {
    bundler.onLoad({ filter: /\.js$/ }, async ({ path }) => {
      const location = `new URL(${JSON.stringify(relative(outdir, path))}, import.meta.url).href`;
      return { contents: (await readFile(path, 'utf8')).replaceAll('import.meta.url', location) };
    });
  },
};

await build({
  entryPoints: [CLI],
  outdir,
  allowOverwrite: true,
  bundle: true,
  splitting: true,
  packages: 'external',
  platform: 'node',
  format: 'esm',
  sourcemap: true,
  sourcesContent: false,
  plugins: [keepLocations],
  logLevel: 'warning',
});
