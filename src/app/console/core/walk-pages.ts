/** Pages of an answer that is found bit by bit, and may be far too long to find for its first page. */
import { isUnknown, type UnknownLineage } from '../../../model/graph/unknown-lineage.js';
import { keepLatest } from './latest.js';

export const MOST_ITEMS_A_PAGE = 10_000;
/** How far past a page the search goes on, so that most answers know their length at once. */
const LOOK_AHEAD = 3000;
/** Other requests, and the other roles of the process, get a turn this often. */
const TURN_MS = 25;
const KEPT_MS = 60_000;
const MOST_KEPT = 3;

export interface PageRange {
  from: number;
  unknownFrom: number;
  limit: number;
}

export interface Paging {
  /** How many items have been found so far. */
  total: number;
  unknownTotal: number;
  /** If not, there may be more than the totals say. */
  isTotalFinal: boolean;
  /** Where the next page starts. Absent on the last. */
  next?: Omit<PageRange, 'limit'>;
}

export class WalkPages<Item extends object> {
  private readonly items: Item[] = [];
  private readonly unknown: UnknownLineage[] = [];
  /** Absent once all has been found. */
  private source?: Iterator<Item | UnknownLineage | (Item | UnknownLineage)[]>;

  constructor(
    found: Iterable<Item | UnknownLineage | (Item | UnknownLineage)[]>,
    private readonly isWanted: (item: Item) => boolean = () => true,
  ) {
    this.source = found[Symbol.iterator]();
  }

  async page({
    from,
    unknownFrom,
    limit,
  }: PageRange): Promise<Paging & { found: (Item | UnknownLineage)[] }> {
    await this.findUpTo(from + limit + LOOK_AHEAD);
    const items = this.items.slice(from, from + limit);
    const unknown = this.unknown.slice(unknownFrom, unknownFrom + limit);
    const next = { from: from + items.length, unknownFrom: unknownFrom + unknown.length };
    const hasMore = next.from < this.items.length || next.unknownFrom < this.unknown.length;
    return {
      found: [...items, ...unknown],
      total: this.items.length,
      unknownTotal: this.unknown.length,
      isTotalFinal: !this.source,
      next: hasMore ? next : undefined,
    };
  }

  private async findUpTo(count: number): Promise<void> {
    let turnAt = performance.now() + TURN_MS;
    while (this.source && this.items.length < count) {
      const next = this.source.next();
      if (next.done) this.source = undefined;
      else for (const one of Array.isArray(next.value) ? next.value : [next.value]) this.add(one);
      if (performance.now() < turnAt) continue;
      await new Promise((resolve) => setTimeout(resolve));
      turnAt = performance.now() + TURN_MS;
    }
  }

  private add(found: Item | UnknownLineage): void {
    if (isUnknown(found)) this.unknown.push(found);
    else if (this.isWanted(found)) this.items.push(found);
  }
}

/** Keeps the last few searches, so that a later page goes on where the one before it stopped. */
export class RecentSearches<Search> {
  private readonly kept = new Map<string, { search: Search; usedAt: number }>();

  /** A first page always starts a new search. */
  get(key: string, { from, unknownFrom }: PageRange, start: () => Search): Search {
    const usedAt = performance.now();
    const earlier = this.kept.get(key);
    const goesOn = earlier && from + unknownFrom > 0 && usedAt - earlier.usedAt < KEPT_MS;
    const search = goesOn ? earlier.search : start();
    keepLatest(this.kept, key, { search, usedAt }, MOST_KEPT);
    return search;
  }
}
