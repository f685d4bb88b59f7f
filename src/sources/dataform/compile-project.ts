/** Compiles a project folder with the user's own Dataform CLI, which runs the project's JavaScript. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdtemp, open, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { excerpt } from '../../model/gaps.js';
import { excessIn, MAX_EVENT_DEPTH, MAX_EVENT_VALUES } from '../../model/json-limits.js';
import { type Piece, splitEvents } from '../../model/split-json.js';
import { messageOf, UsageError } from '../../runtime/errors.js';
import { readUtf8 } from '../../runtime/files.js';
import { ACTION_LISTS } from './analysis/compiled-action.js';
import { isCompiledGraph } from './analysis/compiled-graph.js';
import { type ProjectConfig, readSettings, SETTINGS_FILES } from './analysis/settings.js';

const TIME_LIMIT_MS = 5 * 60_000;
const COMPILE_BY_HAND = 'Give the graph instead: dataform compile --json --timeout 30m > graph.json';

/** What to do, by what the CLI says. */
const REMEDIES: [RegExp, string][] = [
  [
    /installed version of @dataform\/core|NPM dependencies|Cannot find module/,
    'Its packages are missing. In that folder, run: npm install',
  ],
  [
    /not compatible with @dataform\/cli|Version mismatch/,
    "The Dataform CLI and the project's @dataform/core do not fit. Install the same version of both.",
  ],
  [
    /dataformCoreVersion must be specified/,
    'Add dataformCoreVersion to workflow_settings.yaml, or @dataform/core to a package.json.',
  ],
  [
    /Command failed: npm/,
    'npm could not install the dataformCoreVersion of workflow_settings.yaml. Check that version, and the network.',
  ],
  [/cannot be defined alongside/, 'Delete dataform.json, which workflow_settings.yaml replaces.'],
  [/timed out/, COMPILE_BY_HAND],
];

/** The fault is in the project's files, and not in how the command was called or what is installed. */
export class BrokenProject extends UsageError {}

export async function compileProject(
  folder: string,
  timeLimitMs = TIME_LIMIT_MS,
): Promise<{ graph: unknown; settings: ProjectConfig }> {
  const settings = await settingsOf(folder);
  const { stdout, stderr, ending } = await runCompiler(folder, timeLimitMs);
  // Errors in actions end it with 1, and are in the graph.
  const graph = graphAmong([...splitEvents(stdout)], `the output of dataform compile for ${folder}`);
  if (graph) return { graph, settings };

  const output = stripVTControlCharacters(`${stderr.toString()}\n${stdout.toString()}`).trim();
  const complaint = /Dataform encountered an error: (.*)/.exec(output)?.[1] ?? output;
  const remedy = REMEDIES.find(([symptom]) => symptom.test(complaint))?.[1];
  const said = complaint
    ? `Dataform said: ${excerpt(complaint, 1000)}`
    : `Dataform ended with ${ending}, and printed nothing.`;
  const Failure = complaint && !remedy ? BrokenProject : UsageError;
  throw new Failure(`Cannot compile ${folder}. ${remedy ? `${remedy}\n` : ''}${said}`);
}

async function settingsOf(folder: string): Promise<ProjectConfig> {
  const file = SETTINGS_FILES.find((name) => existsSync(join(folder, name)));
  if (!file) {
    throw new UsageError(
      `The folder ${folder} is no Dataform project: it has neither ${SETTINGS_FILES.join(' nor ')}`,
    );
  }
  const path = join(folder, file);
  const read = readSettings(file, (await readUtf8(path)).toString());
  if ('problem' in read) throw new BrokenProject(`Cannot read ${path}: ${read.problem}`);
  return read.settings;
}

/** The output goes to files, because the CLI exits without waiting for a pipe to drain. */
async function runCompiler(
  folder: string,
  timeLimitMs: number,
): Promise<{ stdout: Buffer; stderr: Buffer; ending: string }> {
  const ownCli = resolve(folder, 'node_modules/.bin/dataform');
  const scratch = await mkdtemp(join(tmpdir(), 'tributary-'));
  const [stdout, stderr] = [join(scratch, 'stdout'), join(scratch, 'stderr')];
  const files = [await open(stdout, 'w'), await open(stderr, 'w')];
  try {
    const child = spawn(existsSync(ownCli) ? ownCli : 'dataform', ['compile', '--json'], {
      cwd: folder,
      stdio: ['ignore', ...files.map(({ fd }) => fd)],
      signal: AbortSignal.timeout(timeLimitMs),
      killSignal: 'SIGKILL',
    });
    const [status, signal] = (await once(child, 'exit')) as [number | null, string | null];
    return {
      stdout: await readUtf8(stdout),
      stderr: await readUtf8(stderr),
      ending: signal ?? `status ${status}`,
    };
  } catch (error) {
    throw new UsageError(`Cannot compile ${folder}. ${whyNotRun(error, timeLimitMs)}`);
  } finally {
    await Promise.all(files.map((file) => file.close()));
    await rm(scratch, { recursive: true, force: true });
  }
}

function whyNotRun(error: unknown, timeLimitMs: number): string {
  const { code } = error as NodeJS.ErrnoException;
  if (code === 'ABORT_ERR')
    return `Dataform was stopped after ${timeLimitMs / 1000} seconds. ${COMPILE_BY_HAND}`;
  return code === 'ENOENT'
    ? 'The Dataform CLI is neither in its node_modules nor on the PATH. Run: npm install --global @dataform/cli'
    : `The Dataform CLI could not be run: ${messageOf(error)}`;
}

const GRAPH_KEYS = [...ACTION_LISTS, 'projectConfig', 'graphErrors', 'targets', 'tests'];
const GRAPH_OPENING = new RegExp(`^\\{\\s*"(?:${GRAPH_KEYS.join('|')})"\\s*:`);

const opensAsGraph = ({ bytes }: Piece): boolean => GRAPH_OPENING.test(bytes.toString('latin1', 0, 80));
const mayBeEvent = ({ bytes }: Piece): boolean => bytes.includes('"eventTime"');

/** The compiled graph among the pieces of a file, whose others are then log lines. Events are not parsed. */
export function graphAmong(pieces: readonly Piece[], name: string): unknown {
  const graphs = new Map<Piece, unknown>();
  for (const piece of pieces) {
    if (!opensAsGraph(piece) && (mayBeEvent(piece) || !piece.bytes.includes('"projectConfig"'))) continue;
    const text = piece.bytes.toString();
    if (excessIn(text)) {
      if (!opensAsGraph(piece) || mayBeEvent(piece)) continue;
      throw new UsageError(
        `The Dataform graph in ${name} has more than ${MAX_EVENT_VALUES} values or ${MAX_EVENT_DEPTH} levels`,
      );
    }
    try {
      const json: unknown = JSON.parse(text);
      if (isCompiledGraph(json)) graphs.set(piece, json);
    } catch {
      if (!opensAsGraph(piece) || pieces.some((other) => other !== piece && mayBeEvent(other))) continue;
      throw new UsageError(
        `The Dataform graph in ${name} is cut short or damaged. Save it again: dataform compile --json > FILE`,
      );
    }
  }
  if (graphs.size > 1)
    throw new UsageError(`There are several Dataform graphs in ${name}. Give each a file.`);
  if (graphs.size === 1 && pieces.some((piece) => !graphs.has(piece) && mayBeEvent(piece)))
    throw new UsageError(
      `There are both events and a Dataform graph in ${name}. Give the graph its own file.`,
    );
  return [...graphs.values()][0];
}
