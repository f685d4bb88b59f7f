/** Tells one item that a service cannot take from an outage of the service. Both can look like a 500. */
import { getOrAdd } from '../model/collections.js';
import { backoffMs, sleep } from './waiting.js';

/** The item kept failing while its route worked. Its message is that of the last failure. */
export class BadItem extends Error {}

export interface Suspect<T> {
  /** Sends the item again. */
  repeat: () => Promise<T>;
  /** Whether an error could be about the item alone. A timeout, a 401, a 429 or a 503 cannot. */
  isSuspicious: (error: unknown) => boolean;
  /**
   * Makes a harmless call, and says whether the route works. It is used only if no other item has succeeded
   * in the meantime. `isDecisive` is true in the last round.
   */
  control: (isDecisive: boolean) => Promise<boolean>;
  signal: AbortSignal;
  /** The default takes about a second and a half. */
  rounds?: number;
}

const ROUNDS = 4;

/** Counts the successes on one route. All calls to that route share one instance. */
export class Triage {
  private successes = 0;
  private recoveries = 0;
  private readonly controls = new Map<boolean, Promise<boolean>>();

  /** To be called whenever the route has taken an item. */
  succeeded(): void {
    this.successes += 1;
  }

  /**
   * Follows up a suspicious failure. Each round needs a sign that the route works, and then repeats the item.
   * Resolves if the item succeeds after all, and rejects with `BadItem` if it fails in every round.
   * Otherwise there is an outage, and it rejects with the item's own error.
   */
  async examine<T>(failure: Error, suspect: Suspect<T>): Promise<T> {
    const { repeat, isSuspicious, signal, rounds = ROUNDS } = suspect;
    const { recoveries } = this;
    let last = failure;
    for (let round = 1; round <= rounds; round += 1) {
      const { successes } = this;
      await sleep(backoffMs(round), signal);
      if (this.successes === successes && !(await this.control(suspect, round === rounds))) throw last;
      try {
        const result = await repeat();
        this.recoveries += 1;
        return result;
      } catch (error) {
        if (!isSuspicious(error)) throw error;
        last = error as Error;
      }
    }
    // If another failing item has succeeded on a retry, the route fails at random, so this item is not blamed.
    throw this.recoveries === recoveries ? new BadItem(last.message) : last;
  }

  /** Items that are examined at the same time share one control call. */
  private control({ control }: Suspect<unknown>, isDecisive: boolean): Promise<boolean> {
    return getOrAdd(this.controls, isDecisive, () =>
      control(isDecisive)
        .catch(() => false)
        .finally(() => this.controls.delete(isDecisive)),
    );
  }
}
