/** Spares the first load of a tenant from reading each job's flows and query statement before it writes them. */
import type { FlowPlan } from './flow-plan.js';

const MOST_OWNERS = 200_000;
const LONGEST_TRUST_MS = 3_600_000;

/** What the writer of some partitions knows since it took them over. */
export class FirstLoad {
  readonly flows = new Untouched();
  readonly statements = new Untouched();
}

/**
 * Tells which jobs have no stored object of one kind. A job's objects have one writer. So if the tenant had no such
 * object when that writer took over, a job that the writer has not touched since has none.
 */
export class Untouched {
  private looking?: Promise<void>;
  /** Absent unless the tenant was found with no object. */
  private touched?: Set<string>;
  private trustedUntil = 0;

  get hasLooked(): boolean {
    return this.looking !== undefined;
  }

  /** Lists the objects the first time only. If that fails, each job's are read, as they are in any other tenant. */
  look(objects: { list: () => AsyncIterable<unknown> }): Promise<void> {
    const lookOnce = async (): Promise<void> => {
      const { done: isEmpty } = await objects.list()[Symbol.asyncIterator]().next();
      if (!isEmpty) return;
      this.touched = new Set();
      this.trustedUntil = Date.now() + LONGEST_TRUST_MS;
    };
    return (this.looking ??= lookOnce().catch(() => undefined));
  }

  /** Says whether the owner is known to have no object. From then on it is not, as the caller may write one. */
  async take(owner: string): Promise<boolean> {
    // No write may begin while the question is under way, or before it.
    await (this.looking ??= Promise.resolve());
    if (Date.now() > this.trustedUntil || this.touched?.size === MOST_OWNERS) this.touched = undefined;
    if (!this.touched || this.touched.has(owner)) return false;
    this.touched.add(owner);
    return true;
  }
}

/** Another deployment may write the same objects, and a full recheck is asked for when someone else may have. */
export function mayHaveOtherWriter({ isShared, change }: FlowPlan): boolean {
  return isShared || change.causes.some(({ recheck }) => recheck === 'all');
}
