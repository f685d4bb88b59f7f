import { z } from 'zod';
import { distinct, distinctBy, getOrAdd, sortBy } from '../../../model/collections.js';
import { type Ref, refKey } from '../../../model/ref.js';
import type { ColumnEdge, ContentOf, Output } from '../../../model/statement.js';
import { cleanText } from '../../../sql/masking/texts.js';
import { realColumn } from './columns.js';
import type { Mention } from './datasets.js';
import { rawText, shortList } from './facets.js';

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
export const transformationLabel = rawText.transform((sent) => sent && cleanText(sent));

export const Transformations = shortList(
  z.object({ type: transformationLabel, subtype: transformationLabel, masking: z.boolean().nullish() }),
)
  .nullish()
  .transform((list) => list ?? []);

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
