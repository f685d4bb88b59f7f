/** The columns that inherit a sensitive tag in the head, and do not in the base. */
import { distinct, groupBy, sortBy } from '../../model/collections.js';
import { inheritedTags } from '../../model/graph/inherited-tags.js';
import { summaryOf } from '../../model/graph/summarize.js';
import type { InheritedByColumn } from '../../model/inherited.js';
import { subjectId } from '../../model/ref.js';
import { join, type Subject } from '../../model/subject.js';
import type { Estate } from './estate.js';
import { type Exposure, labelOf, placeOf } from './result.js';

/** It puts the facts of the base into the estate's graph, and then those of the head in their place. */
export async function newExposures(
  { base, head }: Record<'base' | 'head', readonly Subject[]>,
  estate: Estate,
  patterns?: readonly string[],
): Promise<Exposure[]> {
  const { graph, rules } = estate;
  const idOf = ({ ref }: Subject): string => subjectId(ref);
  const known = new Map<string, Subject>();
  for await (const subject of estate.get(distinct([...base, ...head].map(idOf))))
    known.set(idOf(subject), subject);
  const tagsWith = (facts: readonly Subject[]): Map<string, InheritedByColumn[]> => {
    for (const [id, some] of groupBy(facts, idOf)) {
      const statements = [known.get(id), ...some].flatMap((one) => one?.statements ?? []);
      graph.put(summaryOf(join(some[0].ref, statements), rules));
    }
    return inheritedTags(graph, patterns);
  };
  const before = tagsWith(base);
  const after = tagsWith([...base.map(({ ref }) => ({ ref, statements: [] })), ...head]);

  const keyOf = ({ column, tag }: InheritedByColumn): string => JSON.stringify([column.toLowerCase(), tag]);
  const exposures = [...after].flatMap(([id, inherited]) => {
    const table = graph.nodes.get(id);
    if (!table) return [];
    const old = new Set(before.get(id)?.map(keyOf));
    return inherited
      .filter((one) => !old.has(keyOf(one)))
      .map(({ column, tag, origins, hasMoreOrigins }) => ({
        ...placeOf(table, column),
        tag,
        origins: origins.map((origin) => placeOf(origin.dataset, origin.column)),
        hasMoreOrigins,
      }));
  });
  return sortBy(exposures, (one) => `${labelOf(one)} ${one.tag}`);
}
