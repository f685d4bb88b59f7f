import { type Definition, type DefinitionId, derivedUuid } from '../../../engine/definition.js';
import type { Deployment } from '../../../engine/deployment.js';
import { wasEverClaimed } from '../../../model/standing.js';
import { ofKind } from '../../../model/statement.js';
import { definitionsOf, saidBy, type Subject } from '../../../model/subject.js';

/** The definitions that have given the subject up to this one, so that what they wrote for it is now this one's. */
export function predecessorsOf(
  subject: Subject,
  definition: Definition,
  deployment: Deployment,
): DefinitionId[] {
  const succeeded = ofKind(saidBy(subject, [definition.name]), 'succession')
    .map(({ content }) => content.predecessor)
    .filter(({ name }) => !wasEverClaimed(subject, name));
  if (!definition.actions || subject.ref.type !== 'job') return succeeded;
  // A renamed job's first crawl is written before it takes over, and must not create the action's flows again.
  const departed = definitionsOf(subject)
    .filter(
      (name) => wasEverClaimed(subject, name) && !deployment.definitions.some((one) => one.name === name),
    )
    .map((name) => ({ name, uuid: derivedUuid(name) }));
  return [...succeeded, ...departed];
}
