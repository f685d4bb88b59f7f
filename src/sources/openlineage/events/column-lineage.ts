/** Reads the `columnLineage` facet. */
import { z } from 'zod';
import { distinct, getOrAdd, groupBy } from '../../../model/collections.js';
import { unquotedColumn } from '../../../model/names/column-name.js';
import type { ColumnEdge } from '../../../model/statement.js';
import { columnName } from './columns.js';
import type { Datasets, Listed, Reference } from './datasets.js';
import { entries, entriesByName, type Facets } from './facets.js';
import {
  columnEdge,
  type LineageBuilder,
  transformationLabel,
  Transformations,
  useColumn,
} from './lineage.js';
import type { Tally } from './tally.js';

const ColumnLineage = z.object({ fields: entriesByName, dataset: entries });
const OutputField = z.object({ inputFields: entries, transformationType: transformationLabel });
const InputField = z.object({
  namespace: z.unknown().optional(),
  name: z.unknown().optional(),
  field: columnName,
  transformations: Transformations,
});

/** One input field of a `columnLineage` facet. */
interface SentEdge {
  where: string;
  source: Reference;
  edge: ColumnEdge;
}

export function readColumnLineage(
  { mention, facets }: Listed,
  datasets: Datasets,
  lineage: LineageBuilder,
): void {
  const facet = facets.read('columnLineage', ColumnLineage);
  if (facet === null) lineage.withdrawsSources(mention);
  if (!facet) return;

  const { columns, edges } = readEdges(facet, facets);
  for (const column of columns) useColumn(mention, column);
  for (const { where, source, edge } of bypassingInternals(edges, datasets, facets.tally)) {
    const input = datasets.refer(where, source);
    if (input) lineage.feeds(input, mention, edge);
  }
}

/** Reads both forms of the facet: with transformations for each input field, and with one type for each column. */
function readEdges(
  facet: z.infer<typeof ColumnLineage>,
  facets: Facets,
): { columns: string[]; edges: SentEdge[] } {
  const columns: string[] = [];
  const edges: SentEdge[] = [];
  const addAll = (where: string, inputFields: unknown[], to?: string, oldType?: string): void => {
    for (const source of facets.each(where, inputFields, InputField)) {
      const isOldForm = source.transformations.length === 0 && oldType;
      const transformations = isOldForm ? [{ type: 'DIRECT', subtype: oldType }] : source.transformations;
      edges.push({ where, source, edge: columnEdge(source.field, to, transformations) });
    }
  };
  for (const [name, sent] of facets.named(facet.fields)) {
    const where = `columnLineage.fields.${name}`;
    const output = facets.one(where, sent, OutputField);
    if (!output) continue;
    const column = unquotedColumn(name);
    columns.push(column);
    addAll(`${where}.inputFields`, output.inputFields, column, output.transformationType);
  }
  addAll('columnLineage.dataset', facet.dataset);
  return { columns, edges };
}

/** Replaces each edge from a temporary result that the event writes too by edges from the sources of that result. */
function bypassingInternals(edges: SentEdge[], datasets: Datasets, tally: Tally): SentEdge[] {
  const edgesByStep = new Map<Facets, Map<string | undefined, SentEdge[]>>();
  const edgesInto = (step: Facets, column: string): SentEdge[] => {
    const byColumn = getOrAdd(edgesByStep, step, () => {
      const facet = step.read('columnLineage', ColumnLineage);
      return groupBy(facet ? readEdges(facet, step).edges : [], ({ edge }) => edge.to?.toLowerCase());
    });
    return [...(byColumn.get(column.toLowerCase()) ?? []), ...(byColumn.get(undefined) ?? [])];
  };

  const direct: SentEdge[] = [];
  const followed = new Set<string>();
  const pending = [...edges];
  for (const later of pending) {
    const step = datasets.facetsOfInternal(later.where, later.source);
    if (!step) {
      direct.push(later);
      continue;
    }
    // A script can fill a temporary table from itself.
    const key = JSON.stringify([later.source.namespace, later.source.name, later.edge]);
    if (followed.has(key)) continue;
    followed.add(key);
    const earlier = edgesInto(step, later.edge.from);
    tally.count('entries in its lists', earlier.length);
    for (const one of earlier) pending.push({ ...one, edge: joinEdges(one.edge, later.edge) });
  }
  return direct;
}

function joinEdges(earlier: ColumnEdge, later: ColumnEdge): ColumnEdge {
  const transformations = distinct([...(earlier.transformations ?? []), ...(later.transformations ?? [])]);
  return {
    from: earlier.from,
    to: later.to,
    indirect: earlier.indirect ?? later.indirect,
    transformations: transformations.length > 0 ? transformations : undefined,
  };
}
