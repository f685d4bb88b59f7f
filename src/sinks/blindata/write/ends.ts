import { randomUUID } from 'node:crypto';
import { isAwaited, isEcho } from '../../../engine/outcomes.js';
import type { Cause } from '../../../engine/records.js';
import type { Gap } from '../../../model/gaps.js';
import { type Ref, subjectId } from '../../../model/ref.js';
import type { Tenant } from '../tenant/tenant.js';
import type { SinkContext } from './entity-sink.js';
import { type WriteCacheEntry, entityKey } from './write-cache.js';

export interface DependentContext extends SinkContext {
  /** Resolves once every fact published so far has reached its entity. It may ask `isEnough`, and end sooner. */
  entitiesWritten: (isEnough?: () => Promise<boolean>) => Promise<void>;
}

/** Something that can be written only once certain entities are: flows, or a check. */
export interface Dependent {
  causes: Cause[];
  definition: string;
  ends: Ref[];
  /** The definitions whose entities serve as ends where its own has none. */
  executedBy?: string[];
}

export interface Plan<Change> {
  change: Change;
  /** The ends that should be in Blindata and are not known to be, with how much each holds up. */
  missing: Map<Ref, number>;
}

export type CacheEntryOf = (end: Ref) => WriteCacheEntry | undefined;

const WITNESS_SECONDS = 86_400;

/**
 * Plans writes once their ends are in Blindata. An entity has one writer, the entity sink. Others wait
 * for its cache entry, and if none comes, ask for the entity to be checked. Entities wait for nothing, so
 * the wait always ends.
 */
export class Ends<Change extends Dependent, Planned extends Plan<Change>> {
  private readonly entries: EndEntries;

  constructor(
    private readonly tenant: Tenant,
    private readonly context: DependentContext,
    private readonly planOne: (change: Change, cacheEntryOf: CacheEntryOf) => Planned,
  ) {
    this.entries = new EndEntries(tenant);
  }

  async plan(changes: readonly Change[]): Promise<Planned[]> {
    // The report of a user's batch, or a recheck, waits for this change. Cache entries from before it are not good enough.
    if (changes.some(({ causes }) => causes.some(isAwaited))) await this.context.entitiesWritten();
    else {
      const plans = await this.planNow(changes);
      const lacking = plans.filter((plan) => !isWhole(plan)).map(({ change }) => change);
      if (lacking.length === 0) return plans;
      await this.context.entitiesWritten(() => this.haveArrived(lacking));
    }
    return this.planAfterRecheck(await this.planNow(changes), missingEnds);
  }

  /** For what Blindata discarded: an end may have been renamed or deleted since its cache entry. */
  replan(plans: Planned[]): Promise<Planned[]> {
    return this.planAfterRecheck(plans, ({ change }) => change.ends);
  }

  /** The failure of a missing end that will be tried again. The plan must then be a dead letter too. */
  failureOf({ change, missing }: Planned): Gap | undefined {
    return Array.from(missing.keys(), (end) => this.entries.of(change, end)?.failure).find(Boolean);
  }

  /** Takes off the list those whose ends have come, and stops at one whose have not, so that asking often is cheap. */
  private async haveArrived(lacking: Change[]): Promise<boolean> {
    while (lacking.length > 0 && (await this.planNow(lacking.slice(-1))).every(isWhole)) lacking.pop();
    return lacking.length === 0;
  }

  private async planAfterRecheck(plans: Planned[], doubtedIn: (plan: Planned) => Ref[]): Promise<Planned[]> {
    const doubted = plans.filter(({ change }) => !isEcho(change)).flatMap(doubtedIn);
    if (doubted.length === 0) return plans;
    const { cache, cacheKey } = this.tenant;
    const witness = `${cacheKey}:witness:${randomUUID()}`;
    await cache.set([[witness, true]], WITNESS_SECONDS);
    await this.context.recheck(doubted.map(subjectId), 'entity');
    await this.context.entitiesWritten();

    const replanned = await this.planNow(plans.map(({ change }) => change));
    const [wasCacheKept] = await cache.get<boolean>([witness]);
    await cache.delete([witness]);
    // With Redis emptied meanwhile, a missing cache entry proves nothing.
    return wasCacheKept ? replanned : this.planAfterRecheck(replanned, missingEnds);
  }

  private async planNow(changes: readonly Change[]): Promise<Planned[]> {
    await this.entries.read(changes);
    return changes.map((change) => this.planOne(change, (end) => this.entries.of(change, end)));
  }
}

/** What the write cache has said of the ends of some changes. */
export class EndEntries {
  private readonly cacheEntries = new Map<string, WriteCacheEntry>();

  constructor(private readonly tenant: Tenant) {}

  async read(changes: readonly Dependent[]): Promise<void> {
    await this.readFor(changes, ({ ends }) => ends);
    await this.readFor(changes, (change) => change.ends.flatMap((end) => this.of(change, end)?.table ?? []));
  }

  of(change: Dependent, end: Ref): WriteCacheEntry | undefined {
    return this.keysOf(change, end)
      .map((key) => this.cacheEntries.get(key))
      .find(Boolean);
  }

  private async readFor(changes: readonly Dependent[], endsOf: (change: Dependent) => Ref[]): Promise<void> {
    const keys = [
      ...new Set(changes.flatMap((change) => endsOf(change).flatMap((end) => this.keysOf(change, end)))),
    ];
    for (const [index, cacheEntry] of (await this.tenant.cache.get<WriteCacheEntry>(keys)).entries()) {
      if (cacheEntry) this.cacheEntries.set(keys[index] ?? '', cacheEntry);
    }
  }

  private keysOf({ definition, executedBy = [] }: Dependent, end: Ref): string[] {
    return [definition, ...executedBy].map((name) => entityKey(this.tenant, name, subjectId(end)));
  }
}

function missingEnds({ missing }: Plan<unknown>): Ref[] {
  return [...missing.keys()];
}

function isWhole({ missing }: Plan<unknown>): boolean {
  return missing.size === 0;
}
