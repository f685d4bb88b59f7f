import type { Definition, DefinitionId } from '../../../engine/definition.js';
import { viewUnder } from '../../../engine/view.js';
import { getOrAdd } from '../../../model/collections.js';
import { shorten } from '../../../model/digest.js';
import { type Ref, refKey, subjectId } from '../../../model/ref.js';
import { ofKind } from '../../../model/statement.js';
import { saidBy, type Subject } from '../../../model/subject.js';
import { type Environment, environmentOf } from '../../../model/environment.js';
import { MAX_NAME_LENGTH } from '../client/objects.js';
import { ownerFor } from '../tenant/flow-names.js';
import type { FlowsChange } from '../tenant/changes.js';
import { fieldName } from './wanted-entity.js';

export const SCOPE_PREFIXES = { job: 'openlineage', dataset: 'openlineage-dataset' };

/** The scope of a subject's lineage, and every flow that it should hold. */
export function wantedFlows(
  subject: Subject,
  definition: Definition,
  predecessors: readonly DefinitionId[] = [],
): Pick<FlowsChange, 'scope' | 'ends' | 'flows' | 'action'> {
  const { name, actions } = definition;
  const ends: Ref[] = [];
  const indexes = new Map<string, number>();
  const indexOf = (ref: Ref): number => getOrAdd(indexes, refKey(ref), () => ends.push(ref) - 1);
  const { ref } = subject;
  const statements = saidBy(subject, [name]);
  const flows = viewUnder(subject, [definition]).edges.map(({ from, to, columns }) => ({
    from: indexOf(from),
    to: indexOf(to),
    columns: columns && { ...columns, from: fieldName(columns.from), to: fieldName(columns.to) },
  }));
  if (!actions) {
    const prefix = ref.type === 'job' ? SCOPE_PREFIXES.job : SCOPE_PREFIXES.dataset;
    return { scope: shorten(`${prefix}|${ref.namespace}|${ref.name}`, MAX_NAME_LENGTH), ends, flows };
  }

  const owner = ownerFor(definition.uuid, subjectId(ref));
  // Two environments, or two jobs, can have one bucket.
  const statementName = ({ uuid }: DefinitionId): string =>
    `${shorten(ref.name, MAX_NAME_LENGTH - 20)} @${ownerFor(uuid, subjectId(ref))}`;
  // An action has a statement even if `processLayer` gives it no entity.
  const text = viewUnder(subject, [definition], { processLayer: true, includeJobsWithoutDatasets: true })
    .entity?.queryText;
  const action = {
    owner,
    targets: [ref, ...ofKind(statements, 'target').map(({ content }) => content.dataset)].map(indexOf),
    bucket: bucketName(actions.bucketPattern, environmentOf(ref.namespace)),
    statement: {
      name: statementName(definition),
      formerNames: predecessors.length > 0 ? predecessors.map(statementName) : undefined,
      text: text ?? undefined,
    },
  };
  return { scope: shorten(actions.scope, MAX_NAME_LENGTH), ends, flows, action };
}

function bucketName(pattern: string, { project, location, repository, name }: Environment): string {
  const values = { projectId: project, location, repository, environment: name };
  return shorten(
    pattern.replace(
      /<(projectId|location|repository|environment)>/g,
      (_, key: keyof typeof values) => values[key],
    ),
    MAX_NAME_LENGTH,
  );
}
