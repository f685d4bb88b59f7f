/** Reads what `dataform compile --json` prints. */
import { gap } from '../../../model/gaps.js';
import { isObject, type JsonObject } from '../../../model/json.js';
import { partsOf } from '../../../model/names/bigquery.js';
import { type Action } from './action.js';
import { ACTION_LISTS, MalformedAction, readAction } from './compiled-action.js';
import type { Reading } from './reading.js';
import { labelOf } from '../../../model/environment.js';
import { completed, ProjectConfig } from './settings.js';

const LOCAL = 'local';
const EVENT_KEYS = ['eventTime', 'eventType', 'run', 'job', 'dataset'];
/** The plan that `dataform run` prints has a `projectConfig` too, and would pass for an empty project. */
const PLAN_KEYS = ['actions', 'runConfig'];

export function isCompiledGraph(json: unknown): boolean {
  if (!isObject(json) || [...EVENT_KEYS, ...PLAN_KEYS].some((key) => key in json)) return false;
  const hasTarget = (entry: unknown) => isObject(entry) && isObject(entry.target);
  return (
    isObject(json.projectConfig) ||
    isObject(json.graphErrors) ||
    ACTION_LISTS.some((list) => listOf(json[list]).some(hasTarget))
  );
}

/** `settings` are those of the project's folder, for whatever the graph does not say. */
export function readCompiledGraph(json: unknown, repository?: string, settings: ProjectConfig = {}): Reading {
  const graph = isObject(json) ? json : {};
  const config = completed(ProjectConfig.safeParse(graph.projectConfig).data ?? {}, settings);
  const { actions, problems } = isCompiledGraph(graph)
    ? actionsOf(graph, config)
    : { actions: [], problems: ['This is not a compiled graph.'] };
  const messages = [...compilationErrors(graph), ...problems];
  if (messages.length === 0) messages.push(...signsOfSelection(graph, actions));

  const project = config.defaultDatabase ?? LOCAL;
  const environment = {
    project,
    location: LOCAL,
    repository: repository || config.defaultSchema || 'dataform',
    name: 'default',
  };
  return {
    compilations: [{ environment, defaultProject: project, actions, isBroken: messages.length > 0 }],
    skipped: [],
    gaps: messages.map((message) => gap('COMPILATION_ERRORS', labelOf(environment), message)),
    blindSpots: [],
  };
}

function actionsOf(graph: JsonObject, config: ProjectConfig): { actions: Action[]; problems: string[] } {
  const { warehouse = 'bigquery' } = config;
  if (warehouse !== 'bigquery')
    return { actions: [], problems: [`The project is for ${warehouse}, and only BigQuery is supported.`] };

  const actions = new Map<string, Action>();
  const problems: string[] = [];
  for (const list of ACTION_LISTS) {
    for (const [index, entry] of listOf(graph[list]).entries()) {
      try {
        const action = readAction(list, entry, config);
        if (actions.has(action.target)) throw new MalformedAction(`another action is ${action.target} too`);
        actions.set(action.target, action);
      } catch (error) {
        if (!(error instanceof MalformedAction)) throw error;
        problems.push(inFileOf(entry, `${list}[${index}] is left out: ${error.message}`));
      }
    }
  }
  return { actions: [...actions.values()], problems };
}

/** The CLI can print a selection of the actions, with no word of it. That must not remove the others. */
function signsOfSelection({ targets }: JsonObject, actions: Action[]): string[] {
  if (!Array.isArray(targets)) return [];
  const listed = new Set(targets.filter(isObject).map(({ name }) => name));
  const present = new Set(actions.map(({ target }) => target));
  const missing = actions
    .flatMap(({ dependencies }) => dependencies)
    .find((dependency) => !present.has(dependency) && !listed.has(partsOf(dependency).name));
  return missing ? [`The graph is only a part of its project: it lacks ${missing}.`] : [];
}

function compilationErrors({ graphErrors }: JsonObject): string[] {
  const { compilationErrors, validationErrors } = isObject(graphErrors) ? graphErrors : {};
  // Older cores keep the second kind apart.
  return [...listOf(compilationErrors), ...listOf(validationErrors)].map((error) =>
    inFileOf(
      error,
      isObject(error) && typeof error.message === 'string' ? error.message : 'An error with no message',
    ),
  );
}

function inFileOf(entry: unknown, message: string): string {
  return isObject(entry) && typeof entry.fileName === 'string' ? `${entry.fileName}: ${message}` : message;
}

/** Anything else in the place of a list counts as one entry, so that it is not passed over. */
function listOf(value: unknown): unknown[] {
  return [value ?? []].flat();
}
