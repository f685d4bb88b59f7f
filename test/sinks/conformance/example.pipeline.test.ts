/** Adds the example sink as docs/extending.md says, to a copy of the build: one folder and one line. */
import {
  cpSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { transformSync } from 'esbuild';
import { test } from 'vitest';
import { ROOT, scratchFolder } from '../../support/cli.js';
import { expectConformance, exportingTo, shortName } from './suite.js';

const read = (...path) => readFileSync(join(...path), 'utf8');

function buildWithExample() {
  const root = scratchFolder().path;
  for (const name of ['dist', 'package.json'])
    cpSync(join(ROOT, name), join(root, name), { recursive: true });
  symlinkSync(join(ROOT, 'node_modules'), join(root, 'node_modules'));
  const compile = (path, source) => {
    const file = join(root, 'dist', path.replace(/\.ts$/, '.js'));
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, transformSync(source, { loader: 'ts', target: 'es2023' }).code);
  };

  const example = join(ROOT, 'examples/sinks/folder');
  for (const name of readdirSync(example)) compile(`sinks/folder/${name}`, read(example, name));
  const [line] = /^.*\.folderSink,$/m.exec(read(ROOT, 'docs/extending.md'));
  compile('app/plugins.ts', read(ROOT, 'src/app/plugins.ts').replace(/^.*\.bigQuerySink,$/m, `$&\n${line}`));
  // The bundled command has the list of plugins built in, so the copy runs the modules themselves.
  compile('cli/main.ts', read(ROOT, 'src/cli/main.ts'));
  return root;
}

test('the example sink is one folder and one line, and conforms', () =>
  expectConformance(async ({ folder }) => {
    const root = buildWithExample();
    const out = join(folder.path, 'out');
    mkdirSync(out);
    const documents = () =>
      readdirSync(out)
        .filter((name) => name.endsWith('.json'))
        .map((name) => JSON.parse(read(out, name)));
    return {
      // The suite's poison is the only table or job that is larger than this.
      ...exportingTo({ name: 'files', type: 'FOLDER', path: 'out', maxFileBytes: 4000 }),
      root,
      read: () => ({
        tables: Object.fromEntries(
          documents()
            .filter(({ type }) => type === 'dataset')
            .map(({ name, columns }) => [shortName(name), columns.map((column) => column.name)]),
        ),
        edges: documents()
          .flatMap(({ edges }) => edges.filter(({ columns }) => columns))
          .map(
            ({ from, to, columns }) =>
              `${shortName(from.name)}.${columns.from} > ${shortName(to.name)}.${columns.to}`,
          ),
      }),
      stop: () => renameSync(out, `${out}.unmounted`),
      start: () => renameSync(`${out}.unmounted`, out),
      refusePoison: () => undefined,
      empty: () => readdirSync(out).forEach((name) => rmSync(join(out, name))),
    };
  }));
