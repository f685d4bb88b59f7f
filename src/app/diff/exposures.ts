/** The columns that inherit a sensitive tag in the head, and do not in the base. */
import { groupBy, sortBy } from '../../model/collections.js';
import type { ViewRules } from '../../model/current.js';
import type { LineageGraph } from '../../model/graph/graph.js';
import { inheritedTags } from '../../model/graph/inherited-tags.js';
import { graphOf } from '../../model/graph/summarize.js';
import type { InheritedByColumn } from '../../model/inherited.js';
import { refKey } from '../../model/ref.js';
import { join, type Subject } from '../../model/subject.js';
import { type Exposure, labelOf, placeOf } from './result.js';

export function newExposures(
  { base, head, estate }: Record<'base' | 'head' | 'estate', readonly Subject[]>,
  rules: readonly ViewRules[],
  patterns?: readonly string[],
): Exposure[] {
  const graphWith = (side: readonly Subject[]): LineageGraph => {
    const copies = groupBy([...estate, ...side], ({ ref }) => refKey(ref)).values();
    const joined = Array.from(copies, (some) =>
      join(
        some[0].ref,
        some.flatMap(({ statements }) => statements),
      ),
    );
    return graphOf(joined, rules);
  };
  const keyOf = ({ column, tag }: InheritedByColumn): string => JSON.stringify([column.toLowerCase(), tag]);
  const before = inheritedTags(graphWith(base), patterns);
  const graph = graphWith(head);

  const exposures = [...inheritedTags(graph, patterns)].flatMap(([id, inherited]) => {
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
