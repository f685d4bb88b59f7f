/**
 * The real Dataform CLI, for the demo and the tests. It is too large to be a dependency.
 * Run as a script, this renews examples/compiled-graph.json.
 */
import { cp, mkdtemp, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { run } from './services/commands.mjs';
import { downloadOnce } from './services/install/download.mjs';

const VERSIONS = { '@dataform/cli': '3.0.69', '@dataform/core': '3.0.62' };
const EXAMPLE = fileURLToPath(new URL('../examples/dataform', import.meta.url));

function installation() {
  return downloadOnce(`dataform-${Object.values(VERSIONS).join('-')}`, console.error, async (folder) => {
    await writeFile(join(folder, 'package.json'), JSON.stringify({ private: true, dependencies: VERSIONS }));
    await run('npm', ['install', '--prefix=.', '--ignore-scripts', '--no-audit', '--no-fund'], {
      cwd: folder,
    });
  });
}

/** The path of the `dataform` command. */
export async function dataformBin() {
  return join(await installation(), 'node_modules/.bin/dataform');
}

/** Does for a project what `npm install` would. A link will not do: the compiler reads nothing outside it. */
export async function installCore(project) {
  const core = 'node_modules/@dataform/core';
  await cp(join(await installation(), core), join(project, core), { recursive: true });
  await writeFile(join(project, 'package.json'), '{}');
}

/** Compiles a copy of the example project, and gives the path of its graph. */
export async function compileExample() {
  const home = await installation();
  const project = await mkdtemp(join(home, 'example-'));
  try {
    await cp(EXAMPLE, project, { recursive: true });
    // With this key, the CLI would download the core on every run.
    const settings = join(project, 'workflow_settings.yaml');
    await writeFile(settings, (await readFile(settings, 'utf8')).replace(/^dataformCoreVersion:.*/m, ''));
    await installCore(project);
    const { stdout } = await run(await dataformBin(), ['compile', '--json'], { cwd: project });
    const [draft, graph] = [project, home].map((folder) => join(folder, 'compiled-graph.json'));
    await writeFile(draft, stdout);
    await rename(draft, graph);
    return graph;
  } finally {
    await rm(project, { recursive: true, force: true });
  }
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const copy = join(EXAMPLE, '../compiled-graph.json');
  await cp(await compileExample(), copy);
  await run('npx', ['oxfmt', copy]);
}
