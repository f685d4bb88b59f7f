import { stat } from 'node:fs/promises';
import { basename, dirname, resolve } from 'node:path';
import { UsageError } from '../../runtime/errors.js';
import { readUtf8 } from '../../runtime/files.js';
import { readCompiledGraph } from '../../sources/dataform/analysis/compiled-graph.js';
import type { Reading } from '../../sources/dataform/analysis/reading.js';
import { SETTINGS_FILES } from '../../sources/dataform/analysis/settings.js';
import { compileProject, graphAmong } from '../../sources/dataform/compile-project.js';
import { splitEvents } from '../../model/split-json.js';
import { eventsInLog, isLog } from '../../sources/openlineage/events/console-log.js';
import type { SentEvent } from '../../sources/openlineage/events/normalize.js';

export type Input = { name: string; events: SentEvent[] } | { name: string; reading: Reading };

/** Reads every input before any is used, so that a mistyped name sends nothing. */
export async function readInputs(
  paths: readonly string[],
  { repository }: { repository?: string } = {},
): Promise<Input[]> {
  const inputs: Input[] = [];
  for (const path of paths) inputs.push(await readInput(path, repository));
  return inputs;
}

async function readInput(path: string, repository: string | undefined): Promise<Input> {
  const name = path === '-' ? 'standard input' : path;
  if (path !== '-' && (await isFolder(path))) return { name, reading: await readProject(path, repository) };

  const file = await readUtf8(path);
  const pieces = [...splitEvents(file)];
  const graph = graphAmong(pieces, name);
  if (graph) return { name, reading: readCompiledGraph(graph, repository) };
  if (SETTINGS_FILES.some((file) => file === basename(path)))
    return { name, reading: await readProject(dirname(path), repository) };

  if (pieces.length === 0) throw new UsageError(`There is no event in ${name}`);
  const found = isLog(pieces) ? [...eventsInLog(file)] : pieces;
  if (found.length === 0) {
    throw new UsageError(
      `There is no event in the log ${name}. OpenLineage's console transport logs its events at the level INFO.`,
    );
  }
  const events = found.map(({ bytes, line }) => ({
    bytes,
    sentAt: Date.now(),
    isAddressed: true,
    origin: `${name}, line ${line}`,
  }));
  return { name, events };
}

async function readProject(folder: string, repository = basename(resolve(folder))): Promise<Reading> {
  const { graph, settings } = await compileProject(folder);
  return readCompiledGraph(graph, repository, settings);
}

/** Why a path cannot be reached is told when it is read as a file. */
async function isFolder(path: string): Promise<boolean> {
  return (await stat(path).catch(() => undefined))?.isDirectory() ?? false;
}
