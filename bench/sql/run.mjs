/**
 * Compares analyzeSql with sqlglot on the same inputs, and shows how its time grows.
 * Usage: npm run bench:sql [-- FOLDER_OR_GRAPH...]
 */
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { generated, inputsAt } from './inputs.mjs';
import { analyze, cpuSeconds } from './measure.mjs';

const beside = (name) => fileURLToPath(new URL(name, import.meta.url));

/** PYTHON may name an interpreter that has sqlglot. Otherwise it is installed in a folder that is removed after. */
function timePeer(inputs) {
  const run = (python) =>
    JSON.parse(
      execFileSync(python, [beside('peer.py')], { input: JSON.stringify(inputs), maxBuffer: Infinity }),
    );
  if (process.env.PYTHON) return run(process.env.PYTHON);
  const folder = mkdtempSync(join(tmpdir(), 'tributary-bench-'));
  try {
    const python = join(folder, 'bin/python');
    execFileSync('python3', ['-m', 'venv', folder]);
    execFileSync(python, [
      '-m',
      'pip',
      'install',
      '--quiet',
      '--disable-pip-version-check',
      '-r',
      beside('requirements.txt'),
    ]);
    return run(python);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

function compare(inputs) {
  const { version, seconds } = timePeer(inputs);
  const shared = inputs.filter((_, index) => seconds[index] !== null);
  if (shared.length === 0) throw new Error('There is no input that sqlglot can trace');
  const theirs = seconds.reduce((sum, each) => sum + (each ?? 0), 0);
  const [first, second] = [1, 2].map(() => cpuSeconds(() => shared.forEach(analyze)));
  const parsed = inputs.filter((input) =>
    analyze(input).problems.every(({ code }) => code !== 'SYNTAX_ERROR'),
  );

  console.log(
    `${inputs.length} inputs. analyzeSql parses ${parsed.length}. Timed: the ${shared.length} that sqlglot traces.`,
  );
  console.log(`  sqlglot ${version}: ${theirs.toFixed(2)} s of CPU`);
  for (const [pass, ours] of Object.entries({ first, second }))
    console.log(
      `  analyzeSql, ${pass} pass: ${ours.toFixed(2)} s, ${(theirs / ours).toFixed(1)} times as fast`,
    );
}

/** In a process of its own, as the size of the heap is set when Node starts. */
function growth(title, flags) {
  console.log(title);
  execFileSync(process.execPath, [...flags, beside('growth.mjs')], { stdio: 'inherit' });
}

const paths = process.argv.slice(2);
compare(paths.length > 0 ? paths.flatMap(inputsAt) : generated(200));
growth("Growth, with Node's default heap:", []);
growth('Growth, with a young generation of 128 MB:', [
  '--min-semi-space-size=128',
  '--max-semi-space-size=128',
]);
