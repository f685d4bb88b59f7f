import { distinct, distinctBy, getOrAdd, sortBy } from '../../../model/collections.js';
import { type Ref, refKey } from '../../../model/ref.js';
import type { ColumnEdge, ContentOf, Output } from '../../../model/statement.js';
import type { Mention } from './datasets.js';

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
