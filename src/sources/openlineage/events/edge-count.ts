import { type Ref, refKey } from '../../../model/ref.js';
import type { LineageParts } from './lineage.js';
import type { Tally } from './tally.js';

/** The settings under which one stated edge becomes many. */
export interface EdgeSettings {
  /** An edge that bears on a whole output is drawn to each of its columns. */
  drawsIndirectEdges: boolean;
  /** Inputs are connected to outputs directly, as well as or instead of through the job. */
  joinsDatasets: boolean;
}

/** Counts the edges that `edgesOf` will make of this lineage, without making them. */
export function countEdges(
  owner: Ref,
  { inputs, outputs, jobEdges = [] }: LineageParts,
  { drawsIndirectEdges, joinsDatasets }: EdgeSettings,
  tally: Tally,
): void {
  const count = (edges: number, characters: number): void => {
    tally.count('edges', edges);
    tally.count('characters in the names of its columns and edges', characters);
  };
  const ends = [...inputs, ...outputs.map(({ dataset }) => dataset)];
  count(ends.length, ends.length * lengthOf(owner) + sum(ends, lengthOf));
  count(
    jobEdges.length,
    sum(jobEdges, ({ from, to }) => lengthOf(from) + lengthOf(to)),
  );

  const accounted = new Set<string>();
  for (const { dataset, sources = [], columnNames = [] } of outputs) {
    const namesLength = sum(columnNames, (name) => name.length);
    for (const source of sources) {
      const endsLength = lengthOf(source.dataset) + lengthOf(dataset);
      count(0, endsLength);
      accounted.add(refKey(source.dataset));
      for (const { from, to, transformations = [] } of source.columns) {
        const length = endsLength + from.length + sum(transformations, (label) => label.length);
        if (to !== undefined) count(1, length + to.length);
        else if (drawsIndirectEdges) count(columnNames.length, columnNames.length * length + namesLength);
      }
    }
  }
  if (!joinsDatasets) return;
  const unaccounted = inputs.filter((input) => !accounted.has(refKey(input)));
  for (const { dataset, sources = [] } of outputs) {
    const implied = sources.length > 0 ? unaccounted : inputs;
    count(implied.length, implied.length * lengthOf(dataset) + sum(implied, lengthOf));
  }
}

function lengthOf({ namespace, name }: Ref): number {
  return namespace.length + name.length;
}

function sum<T>(items: readonly T[], amountOf: (item: T) => number): number {
  return items.reduce((total, item) => total + amountOf(item), 0);
}
