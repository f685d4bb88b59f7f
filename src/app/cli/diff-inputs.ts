/** Reads the base and the head of `diff`: anything that `preview` takes, or a git revision. */
import { existsSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { UsageError } from '../../runtime/errors.js';
import type { Log } from '../../runtime/log.js';
import { readCompiledGraph } from '../../sources/dataform/analysis/compiled-graph.js';
import { BrokenProject } from '../../sources/dataform/compile-project.js';
import { withRevision } from '../diff/revision.js';
import { type Input, readInputs } from './inputs.js';
import { localJobs, type LocalJobs } from './local-run.js';

/** Both sides are one project, whatever their folders are called. */
const REPOSITORY = 'diff';

const isPath = (text: string): boolean => text === '-' || existsSync(text);

/** A check can break whether or not its results are cataloged, so the inputs are read with their checks. */
export async function diffJobs(job: string | undefined, log: Log): Promise<LocalJobs> {
  const { ofEvents, ofProjects } = await localJobs({ job }, undefined, log);
  const { rules } = ofEvents;
  return {
    ofEvents: { ...ofEvents, rules: { ...rules, quality: { ...rules.quality, enabled: true } } },
    ofProjects,
  };
}

export async function readSides(base: string, head: string): Promise<Record<'base' | 'head', Input>> {
  if (base === '-' && head === '-')
    throw new UsageError('Only one of --base and --head can be standard input');
  const before = await readSide(base, head);
  const after = await readSide(head, base);
  // If neither compiles, the cause may well be outside the project.
  if (before instanceof BrokenProject && after instanceof BrokenProject) throw after;
  return { base: asInput(before, base), head: asInput(after, head) };
}

async function readSide(text: string, other: string): Promise<Input | BrokenProject> {
  let copy = text;
  const read = async (path: string): Promise<Input> => {
    copy = path;
    const [input] = await readInputs([path], { repository: REPOSITORY });
    return { ...(input as Input), name: text };
  };
  try {
    return await (isPath(text) ? read(text) : withRevision(text, folderOf(other), read));
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    error.message = error.message.replaceAll(copy, () => text);
    if (error instanceof BrokenProject) return error;
    if (!isPath(text) && error.message.includes('is no Dataform project'))
      error.message += `. If the project is in a folder of the repository, give REVISION:FOLDER.`;
    throw error;
  }
}

/** Where a revision with no path has the project. */
function folderOf(other: string): string {
  if (!existsSync(other)) return '.';
  if (statSync(other).isDirectory()) return other;
  return /(?:workflow_settings\.yaml|dataform\.json)$/.test(other) ? dirname(other) : '.';
}

/** A project that cannot be compiled at all is one with no action and one error. */
function asInput(side: Input | BrokenProject, name: string): Input {
  if (!(side instanceof BrokenProject)) return side;
  const graph = { graphErrors: { compilationErrors: [{ message: side.message }] } };
  return { name, reading: readCompiledGraph(graph, REPOSITORY) };
}
