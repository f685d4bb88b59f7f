/**
 * Compares analyzeSql with sqlglot on the same inputs, and shows how its time grows.
 * Usage: npm run bench:sql [-- FOLDER_OR_GRAPH...]
 */
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { analyzeSql } from '../../dist/index.js';
import { chainedCtes, generated, inputsAt, wideSelect } from './inputs.mjs';

const beside = (name) => fileURLToPath(new URL(name, import.meta.url));

const analyze = (input) =>
  analyzeSql({ ...input, target: 'p.d.out', defaultProject: 'p', defaultDataset: 'd' });

/** Of all threads, so compiling and collecting garbage count. */
function cpuSeconds(work) {
  const start = process.cpuUsage();
  work();
  const { user, system } = process.cpuUsage(start);
  return (user + system) / 1e6;
}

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

/** The small input is run ten times for each run of the large one. Each time is the median of nine rounds. */
function growth(what, inputOf, size) {
  const [small, large] = [inputOf(size), inputOf(10 * size)];
  const [problem] = analyze(large).problems;
  if (problem) throw new Error(problem.message);
  const each = (input, runs) => cpuSeconds(() => Array(runs).fill(input).forEach(analyze)) / runs;
  const rounds = Array.from({ length: 9 }, () => [each(small, 50), each(large, 5)]);
  const [a, b] = [0, 1].map((side) => 1000 * rounds.map((round) => round[side]).sort((x, y) => x - y)[4]);
  console.log(
    `${size} to ${10 * size} ${what}: ${a.toFixed(1)} to ${b.toFixed(1)} ms, ${(b / a).toFixed(1)} times as long`,
  );
}

const paths = process.argv.slice(2);
compare(paths.length > 0 ? paths.flatMap(inputsAt) : generated(500));
growth('chained CTEs', chainedCtes, 100);
growth('columns', wideSelect, 1000);
