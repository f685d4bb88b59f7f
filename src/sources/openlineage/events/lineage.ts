import { z } from 'zod';
import { distinct, distinctBy, getOrAdd, sortBy } from '../../../model/collections.js';
import { type Ref, refKey } from '../../../model/ref.js';
import type { ColumnEdge, ContentOf, Output } from '../../../model/statement.js';
import { cleanText } from '../../../sql/masking/texts.js';
import type { Datasets, Listed, Mention } from './datasets.js';
import { entries, entriesByName, rawText, requiredText, shortList } from './facets.js';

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

  feeds(input: Mention, output: Mention, edge?: ColumnEdge): void {
    this.reads(input);
    const edges = getOrAdd(this.statesSources(output), input, () => []);
    if (!edge) return;
    edges.push(edge);
    input.columns.add(edge.from);
    if (edge.to !== undefined) output.columns.add(edge.to);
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
  field: requiredText,
  transformations: Transformations,
});

/** Reads both forms of an output's `columnLineage` facet. */
export function readColumnLineage(
  { mention, facets }: Listed,
  datasets: Datasets,
  lineage: LineageBuilder,
): void {
  const facet = facets.read('columnLineage', ColumnLineage);
  if (facet === null) lineage.withdrawsSources(mention);
  if (!facet) return;

  const addAll = (where: string, inputFields: unknown[], to?: string, oldType?: string): void => {
    for (const input of facets.each(where, inputFields, InputField)) {
      const source = datasets.refer(where, input);
      const isOldForm = input.transformations.length === 0 && oldType;
      const transformations = isOldForm ? [{ type: 'DIRECT', subtype: oldType }] : input.transformations;
      if (source) lineage.feeds(source, mention, columnEdge(input.field, to, transformations));
    }
  };
  for (const [column, sent] of facets.named(facet.fields)) {
    const where = `columnLineage.fields.${column}`;
    const output = facets.one(where, sent, OutputField);
    if (!output) continue;
    mention.columns.add(column);
    addAll(`${where}.inputFields`, output.inputFields, column, output.transformationType);
  }
  addAll('columnLineage.dataset', facet.dataset);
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
