import { randomUUID } from 'node:crypto';
import { type Ref, subjectId } from '../../model/ref.js';
import { isAwaited, isEcho } from '../outcomes.js';
import type { FlowsChange } from '../records.js';
import type { Tenant } from '../tenant.js';
import type { SinkContext } from './entity-sink.js';
import { type FlowPlan, planFlows } from './flow-plan.js';
import { type Receipt, receiptKey } from './receipts.js';

export interface FlowContext extends SinkContext {
  /** Resolves once every fact published so far has reached its entity. */
  entitiesWritten: () => Promise<void>;
}

export type Planned = FlowPlan & { change: FlowsChange };

const WITNESS_SECONDS = 86_400;

/**
 * Plans flows once their ends are in Blindata. An entity has one writer, and it is never the flow
 * sink: that waits for the entity's receipt, and if none comes, asks for the entity to be checked.
 * Entities never wait for flows, so the wait always ends.
 */
export class FlowEnds {
  private readonly receipts = new Map<string, Receipt>();

  constructor(
    private readonly tenant: Tenant,
    private readonly context: FlowContext,
  ) {}

  async plan(changes: readonly FlowsChange[]): Promise<Planned[]> {
    // In a batch or a recheck, receipts from before it are not good enough.
    if (!changes.some(({ causes }) => causes.some(isAwaited))) {
      const plans = await this.planNow(changes);
      if (plans.every(({ missing }) => missing.size === 0)) return plans;
    }
    await this.context.entitiesWritten();
    const plans = await this.planNow(changes);
    return this.planAfterRecheck(plans, missingEnds);
  }

  /** For flows that Blindata discarded: an end may have been renamed or deleted since its receipt. */
  replan(plans: Planned[]): Promise<Planned[]> {
    return this.planAfterRecheck(plans, ({ change }) => (isEcho(change) ? [] : change.ends));
  }

  private async planAfterRecheck(plans: Planned[], doubted: (plan: Planned) => Ref[]): Promise<Planned[]> {
    if (plans.every((plan) => doubted(plan).length === 0)) return plans;
    const { cache, cacheKey } = this.tenant;
    const witness = `${cacheKey}:witness:${randomUUID()}`;
    await cache.set([[witness, true]], WITNESS_SECONDS);
    await this.context.recheck(plans.flatMap(doubted).map(subjectId), 'entity');
    await this.context.entitiesWritten();

    const replanned = await this.planNow(plans.map(({ change }) => change));
    const [wasCacheKept] = await cache.get<boolean>([witness]);
    await cache.delete([witness]);
    // With Redis emptied meanwhile, a missing receipt proves nothing.
    return wasCacheKept ? replanned : this.planAfterRecheck(replanned, missingEnds);
  }

  private async planNow(changes: readonly FlowsChange[]): Promise<Planned[]> {
    const keyOf = ({ definition }: FlowsChange, end: Ref): string =>
      receiptKey(this.tenant, definition, subjectId(end));
    const keys = [...new Set(changes.flatMap((change) => change.ends.map((end) => keyOf(change, end))))];
    for (const [index, receipt] of (await this.tenant.cache.get<Receipt>(keys)).entries()) {
      if (receipt) this.receipts.set(keys[index] ?? '', receipt);
    }
    return changes.map((change) => ({
      change,
      ...planFlows(change, (end) => this.receipts.get(keyOf(change, end))),
    }));
  }
}

function missingEnds({ change, missing }: Planned): Ref[] {
  return isEcho(change) ? [] : [...missing.keys()];
}
