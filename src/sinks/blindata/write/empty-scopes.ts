import type { Blindata } from '../client/blindata.js';

const MOST_SCOPES = 200_000;
const LONGEST_TRUST_MS = 3_600_000;

/**
 * Spares a first load from reading each scope before it writes it. A scope has one writer, so if the
 * tenant had no flow when that writer took over, a scope that it has not touched since is empty.
 */
export class EmptyScopes {
  private looking?: Promise<void>;
  /** Absent unless the tenant was found with no flow. */
  private touched?: Set<string>;
  private trustedUntil = 0;

  get hasLooked(): boolean {
    return this.looking !== undefined;
  }

  /** Asks Blindata the first time only. If that fails, each scope is read, as it is in any other tenant. */
  look({ flows }: Blindata): Promise<void> {
    return (this.looking ??= (async () => {
      for await (const flow of flows.list()) return void flow;
      [this.touched, this.trustedUntil] = [new Set(), Date.now() + LONGEST_TRUST_MS];
    })().catch(() => undefined));
  }

  /** Says whether the scope is known to be empty. From then on it is not, as the caller may write to it. */
  async take(scope: string): Promise<boolean> {
    // No write may begin while the question is under way, or before it.
    await (this.looking ??= Promise.resolve());
    if (Date.now() > this.trustedUntil || this.touched?.size === MOST_SCOPES) this.touched = undefined;
    if (!this.touched || this.touched.has(scope)) return false;
    this.touched.add(scope);
    return true;
  }
}
