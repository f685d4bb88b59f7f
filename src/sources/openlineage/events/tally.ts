import { type Gap, gap, type GapCode } from '../../../model/gaps.js';
import { type Ref, refKey } from '../../../model/ref.js';
import type { LineageParts } from './lineage.js';

/**
 * A small event can state a great deal: every input feeds every output, and a nested column repeats the names of
 * its parents. These limits keep what one event states within the memory of the stages after normalize.
 */
export const STATED_LIMITS = {
  'jobs, datasets and checks': 20_000,
  'entries in its lists': 250_000,
  edges: 120_000,
  'characters in the names of its columns and edges': 20_000_000,
};

const MOST_GAPS = 50;

export class EventTooLarge extends Error {}

/** Counts what one event states while it is read, and collects its first gaps. */
export class Tally {
  readonly gaps: Gap[] = [];
  private readonly left = { ...STATED_LIMITS };

  /** To be called before the work is done. Throws `EventTooLarge` once a limit is passed. */
  count(what: keyof typeof STATED_LIMITS, amount: number): void {
    this.left[what] -= amount;
    if (this.left[what] < 0)
      throw new EventTooLarge(`The event has more than ${STATED_LIMITS[what]} ${what}`);
  }

  report(code: GapCode, subject: string, message: string): void {
    if (this.gaps.length < MOST_GAPS) this.gaps.push(gap(code, subject, message));
  }
}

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
