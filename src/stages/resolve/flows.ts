import { MAX_NAME_LENGTH } from '../../blindata/objects.js';
import type { Definition } from '../../config/definition.js';
import { getOrAdd } from '../../model/collections.js';
import { shorten } from '../../model/digest.js';
import { edgesOf } from '../../model/edges.js';
import { tablesByPath } from '../../model/links.js';
import { type Ref, refKey } from '../../model/ref.js';
import { saidBy, type Subject } from '../../model/subject.js';
import type { FlowsChange } from '../records.js';
import { fieldName } from './wanted-entity.js';

const SCOPE_PREFIXES = { job: 'openlineage', dataset: 'openlineage-dataset' };

export function isOurScope(scope: string | null | undefined): boolean {
  return Object.values(SCOPE_PREFIXES).some((prefix) => scope?.startsWith(`${prefix}|`));
}

/** The scope of a subject's lineage, and every flow that it should hold. */
export function wantedFlows(
  subject: Subject,
  { name, rules }: Definition,
): Pick<FlowsChange, 'scope' | 'ends' | 'flows'> {
  const ends: Ref[] = [];
  const indexes = new Map<string, number>();
  const indexOf = (ref: Ref): number => getOrAdd(indexes, refKey(ref), () => ends.push(ref) - 1);
  const { ref } = subject;
  const flows = edgesOf(ref, saidBy(subject, [name]), tablesByPath(subject), rules).map(
    ({ from, to, columns }) => ({
      from: indexOf(from),
      to: indexOf(to),
      columns: columns && { ...columns, from: fieldName(columns.from), to: fieldName(columns.to) },
    }),
  );
  return {
    scope: shorten(
      `${ref.type === 'job' ? SCOPE_PREFIXES.job : SCOPE_PREFIXES.dataset}|${ref.namespace}|${ref.name}`,
      MAX_NAME_LENGTH,
    ),
    ends,
    flows,
  };
}
