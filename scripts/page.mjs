/** Bundles the console's page into dist/app/console/assets. The compiler leaves its folder alone. */
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const path = (relative) => fileURLToPath(new URL(`../${relative}`, import.meta.url));
const LAYOUT_LIBRARY = import.meta.resolve('@dagrejs/dagre');
const licence = readFileSync(new URL('../LICENSE', LAYOUT_LIBRARY), 'utf8');

await build({
  entryPoints: ['main.ts', 'page.css'].map((file) => ({
    in: path(`src/app/console/page/${file}`),
    out: 'page',
  })),
  outdir: path('dist/app/console/assets'),
  bundle: true,
  minify: true,
  target: 'es2023',
  legalComments: 'none',
  banner: { js: `/*! Includes dagre and graphlib, under this licence:\n\n${licence}*/` },
  logLevel: 'warning',
});
