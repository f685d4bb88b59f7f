/** The current view under the rules of job definitions. */
import { type CurrentView, currentView, type ViewRules } from '../model/current.js';
import type { Subject } from '../model/subject.js';
import type { Definition } from './definition.js';

/** `overrides` are for readers that show jobs differently from what `processLayer` says. */
export function viewUnder(
  subject: Subject,
  definitions: readonly Definition[],
  overrides?: Partial<ViewRules>,
): CurrentView {
  return currentView(
    subject,
    definitions.map((definition) => ({ ...viewRulesOf(definition), ...overrides })),
  );
}

export function viewRulesOf({ name, rules }: Definition): ViewRules {
  const { lineageReplacement, includeIndirect, processLayer, includeJobsWithoutDatasets } = rules;
  return { definition: name, lineageReplacement, includeIndirect, processLayer, includeJobsWithoutDatasets };
}

/** Whether the definition wants the subject to have an entity. */
export function claimStands(subject: Subject, definition: Definition): boolean {
  return viewUnder(subject, [definition]).claims[0]?.state === 'stands';
}
