/** The current view under the rules of job definitions. */
import { type CurrentView, currentView, type ViewRules } from '../model/current.js';
import type { Subject } from '../model/subject.js';
import { type Definition, policyFor } from './definition.js';

/** `overrides` are for readers that show jobs differently from what `processLayer` says. */
export function viewUnder(
  subject: Subject,
  definitions: readonly Definition[],
  overrides?: Partial<ViewRules>,
): CurrentView {
  const { type, namespace } = subject.ref;
  const rulesOf = (definition: Definition): ViewRules => {
    const { lineageReplacement, includeIndirect, processLayer, includeJobsWithoutDatasets, cleanup } =
      definition.rules;
    return {
      definition: definition.name,
      lineageReplacement,
      includeIndirect,
      processLayer,
      includeJobsWithoutDatasets,
      removesColumns:
        type === 'dataset' && cleanup.enabled && policyFor(definition, namespace).cleanupMode !== 'NONE',
      ...overrides,
    };
  };
  return currentView(subject, definitions.map(rulesOf));
}

/** Whether the definition wants the subject to have an entity. */
export function claimStands(subject: Subject, definition: Definition): boolean {
  return viewUnder(subject, [definition]).claims[0]?.state === 'stands';
}
