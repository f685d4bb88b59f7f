import { z } from 'zod';
import { distinct, distinctBy, getOrAdd, groupBy, sortBy } from '../../../model/collections.js';
import { unquotedColumn } from '../../../model/names/column-name.js';
import { type Ref, refKey } from '../../../model/ref.js';
import type { ColumnEdge, ContentOf, Output } from '../../../model/statement.js';
import { cleanText } from '../../../sql/masking/texts.js';
import { columnName, realColumn } from './columns.js';
import type { Datasets, Listed, Mention, Reference } from './datasets.js';
import { entries, entriesByName, type Facets, rawText, shortList } from './facets.js';
import type { Tally } from './tally.js';

export type LineageParts = Pick<ContentOf<'lineage'>, 'inputs' | 'outputs' | 'jobEdges'>;

interface Target {
  mention: Mention;
  sources?: Map<Mention, ColumnEdge[]>;
  withdrawsSources?: true;
}

/** Collects the lineage of one event. The result is sorted, so that the same lineage has the same hash. */
export class LineageBuilder {
  private readonly inputs = new Set<Mention>();
  private readonly targets = new Map<Mention, Target>();
  private readonly jobEdges: { from: Ref; to: Ref }[] = [];

  reads(input: Mention): void {
    this.inputs.add(input);
  }

  writes(output: Mention): void {
    this.target(output);
  }

  /** From here on the output has a list of sources, though it may stay empty. */
  statesSources(output: Mention): Map<Mention, ColumnEdge[]> {
    return (this.target(output).sources ??= new Map<Mention, ColumnEdge[]>());
  }

  withdrawsSources(output: Mention): void {
    this.target(output).withdrawsSources = true;
  }

  /** An edge with an end that is no real column leaves only the lineage between the two datasets. */
  feeds(input: Mention, output: Mention, edge?: ColumnEdge): void {
    this.reads(input);
    const edges = getOrAdd(this.statesSources(output), input, () => []);
    if (!edge) return;
    const from = useColumn(input, edge.from);
    const to = edge.to === undefined ? undefined : useColumn(output, edge.to);
    if (from !== undefined && (to !== undefined || edge.to === undefined)) edges.push({ ...edge, from, to });
  }

  connects(from: Ref, to: Ref): void {
    this.jobEdges.push({ from, to });
  }

  hasColumnsOf(output: Mention): boolean {
    return [...(this.targets.get(output)?.sources?.values() ?? [])].some((edges) => edges.length > 0);
  }

  build(): LineageParts {
    const jobEdges = distinctBy(this.jobEdges, ({ from, to }) => refKey(from) + refKey(to));
    return {
      inputs: sortBy(this.inputs, keyOf)
        .filter((input) => !(input.isBeingBuilt && this.targets.has(input)))
        .map(({ name }) => name.ref),
      outputs: sortBy(this.targets.values(), ({ mention }) => keyOf(mention)).map(toOutput),
      jobEdges: jobEdges.length > 0 ? jobEdges : undefined,
    };
  }

  private target(mention: Mention): Target {
    return getOrAdd(this.targets, mention, () => ({ mention }));
  }
}

/** Notes that lineage names the column, if the dataset really has it. Returns the column's name then. */
export function useColumn(dataset: Mention, sent: string): string | undefined {
  const column = realColumn(dataset, sent);
  if (column !== undefined) dataset.columns.add(column);
  return column;
}

function keyOf({ name }: Mention): string {
  return refKey(name.ref);
}

function toOutput({ mention, sources, withdrawsSources }: Target): Output {
  const edges = [...(sources?.values() ?? [])].flat();
  const named = [
    ...(mention.attributes.columns ?? []).map(({ name }) => name),
    ...edges.flatMap(({ to }) => to ?? []),
  ];
  const columnNames = edges.some(({ to }) => to === undefined) ? distinct(named) : undefined;
  for (const name of columnNames ?? []) mention.columns.add(name);
  return {
    dataset: mention.name.ref,
    sources:
      sources &&
      sortBy(sources, ([input]) => keyOf(input)).map(([input, columns]) => ({
        dataset: input.name.ref,
        columns: distinctBy(columns, (edge) => JSON.stringify(edge)),
      })),
    columnNames,
    withdrawsSources,
  };
}

/** Old producers put free text here. A transformation's `description` is never read, as it quotes the query. */
const label = rawText.transform((sent) => sent && cleanText(sent));

export const Transformations = shortList(
  z.object({ type: label, subtype: label, masking: z.boolean().nullish() }),
)
  .nullish()
  .transform((list) => list ?? []);

const ColumnLineage = z.object({ fields: entriesByName, dataset: entries });
const OutputField = z.object({ inputFields: entries, transformationType: label });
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

/** Reads an output's `columnLineage` facet. */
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

/** An edge is indirect if it bears on the whole output, or if each of its transformations says so. */
export function columnEdge(
  from: string,
  to: string | undefined,
  transformations: { type?: string; subtype?: string; masking?: boolean | null }[],
): ColumnEdge {
  const labels = transformations.map(({ type, subtype, masking }) =>
    [type, subtype, masking && 'MASKED'].filter(Boolean).join(' ').toUpperCase(),
  );
  const isIndirect =
    to === undefined || (labels.length > 0 && labels.every((label) => label.startsWith('INDIRECT')));
  const stated = distinct(labels.filter(Boolean));
  return {
    from,
    to,
    indirect: isIndirect || undefined,
    transformations: stated.length > 0 ? stated : undefined,
  };
}
