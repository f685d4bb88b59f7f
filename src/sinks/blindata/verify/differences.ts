import { sortBy } from '../../../model/collections.js';
import { SpillMap } from '../../../runtime/spill-map.js';

const KINDS = ['entity', 'routine', 'statement', 'flow', 'check'] as const;
const MOST_SORTED_AT_ONCE = 20_000;

export interface Difference {
  kind: (typeof KINDS)[number];
  problem: 'missing' | 'different' | 'surplus' | 'unattended';
  name: string;
  /** Of an object that is different: the keys in which it is. */
  keys?: string[];
}

/** An object as people see it, with no uuid, time or stamp. */
export interface Shown {
  name: string;
  view: Record<string, unknown>;
}

/** The differences that `verify` has found, each once. A tenant that is empty has one for every object. */
export class Differences implements Iterable<Difference> {
  private readonly byKind = new Map(KINDS.map((kind) => [kind, new SpillMap<Difference>()]));

  get size(): number {
    return [...this.byKind.values()].reduce((sum, { size }) => sum + size, 0);
  }

  add(difference: Difference): void {
    const { kind, problem, name, keys } = difference;
    const ofKind = this.byKind.get(kind);
    const key = `${problem} ${name}`;
    ofKind?.set(key, {
      ...difference,
      keys: keys && [...new Set([...(ofKind.get(key)?.keys ?? []), ...keys])],
    });
  }

  /** Adds what a write would change, if people could see it. */
  addChange(kind: Difference['kind'], stored: Shown | undefined, wanted: Shown | undefined): void {
    if (stored && stored.name === wanted?.name) {
      const keys = differingKeys(stored, wanted);
      if (keys.length > 0) this.add({ kind, problem: 'different', name: stored.name, keys });
      return;
    }
    if (wanted) this.add({ kind, problem: 'missing', name: wanted.name });
    if (stored) this.add({ kind, problem: 'surplus', name: stored.name });
  }

  /** Kind by kind. Those of a kind are sorted, in several stretches if there are very many. */
  *[Symbol.iterator](): Generator<Difference> {
    for (const ofKind of this.byKind.values()) {
      const stretch: Difference[] = [];
      const sorted = (): Difference[] =>
        sortBy(stretch.splice(0), ({ problem, name }) => `${problem} ${name}`);
      for (const difference of ofKind.values())
        if (stretch.push(difference) === MOST_SORTED_AT_ONCE) yield* sorted();
      yield* sorted();
    }
  }
}

export function differingKeys({ view: stored }: Shown, { view: wanted }: Shown): string[] {
  return Object.keys(wanted).filter((key) => JSON.stringify(wanted[key]) !== JSON.stringify(stored[key]));
}
