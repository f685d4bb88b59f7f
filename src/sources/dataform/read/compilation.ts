import { unlessNotFound } from '../../../clients/google/errors.js';
import { distinctBy } from '../../../model/collections.js';
import type { Compilation } from '../analysis/reading.js';
import { type Environment, labelOf } from '../../../model/environment.js';
import { actionOf } from './action.js';
import type { Choice } from './environments.js';
import type { Walk } from './walk.js';

export async function readCompilation(
  environment: Environment,
  choice: Choice,
  walk: Walk,
): Promise<Compilation> {
  const { dataform, findings } = walk;
  const label = labelOf(environment);
  const missing = (why: string): Compilation => {
    findings.gap('NO_COMPILATION_RESULT', label, why);
    return { environment, defaultProject: environment.project, actions: [], isBroken: true };
  };
  if ('whyNone' in choice) return missing(choice.whyNone);

  const { name: id, codeCompilationConfig, compilationErrors } = choice.result;
  const listed = await unlessNotFound(dataform.compilationActions(environment, id));
  if (!listed) return missing(`The compilation ${id} no longer exists`);
  const defaultProject = codeCompilationConfig?.defaultDatabase || environment.project;
  const actions = listed.flatMap((action) => (action ? [actionOf(action, defaultProject)] : []));

  const [error] = compilationErrors;
  if (error) {
    const more = compilationErrors.length > 1 ? `${compilationErrors.length} errors, the first: ` : '';
    const place = error.path ? `${error.path}: ` : '';
    findings.gap('COMPILATION_ERRORS', label, `${more}${place}${error.message ?? 'no message'}`);
  }
  const malformed = listed.length - actions.length;
  if (malformed > 0)
    findings.gap(
      'COMPILATION_ERRORS',
      label,
      `Malformed actions are left out: ${malformed} of ${listed.length}`,
    );
  return {
    environment,
    defaultProject,
    actions: distinctBy(actions, ({ target }) => target),
    isBroken: error !== undefined || malformed > 0 || choice.isDoubtful === true,
  };
}
