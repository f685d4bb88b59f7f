import { sortBy } from '../../../model/collections.js';
import { gap } from '../../../model/gaps.js';
import type { Outcome } from '../../../model/report.js';
import type { Task } from '../../../runtime/waiting.js';
import { type Blindata, collect, isConflict, Refusal } from '../client/blindata.js';
import { propertiesOf, type System, valuesOf } from '../client/objects.js';
import type { Tenant } from '../tenant/tenant.js';
import type { Choice, Stamp } from './system-rules.js';

export function systemsKey({ cacheKey }: Tenant): string {
  return `${cacheKey}:systems`;
}

/** A tenant's Systems for the length of one batch: from the cache, and from Blindata before any is changed. */
export class Systems {
  private readonly blindata: Blindata;
  private known?: System[];
  private isFresh = false;

  constructor(
    private readonly tenant: Tenant,
    task: Task,
  ) {
    this.blindata = tenant.blindata(task);
  }

  async all(): Promise<System[]> {
    this.known ??= (await this.tenant.cache.get<System[]>([systemsKey(this.tenant)]))[0];
    return this.known ?? this.refresh();
  }

  /** There is no known filter by property, so all are listed. */
  async refresh(): Promise<System[]> {
    const systems = await this.remember(await collect(this.blindata.systems.list()));
    this.isFresh = true;
    return systems;
  }

  /** Makes the choice without carrying it out. */
  async find(choose: (systems: readonly System[]) => Choice): Promise<Choice> {
    const choice = choose(await this.all());
    const isSettled = choice.system && !choice.stamps && !choice.gap;
    return isSettled || this.isFresh ? choice : choose(await this.refresh());
  }

  /** Makes the choice, and creates or stamps the System if it says so. */
  async ensure(
    choose: (systems: readonly System[]) => Choice,
    isRetry = false,
  ): Promise<Choice & { outcome?: Outcome }> {
    const choice = await this.find(choose);
    const { system, stamps, draft, rename } = choice;
    try {
      if (draft) {
        if (rename) await this.revise(rename.system, (stored) => ({ ...stored, name: rename.name }));
        const created = await this.keep(await this.blindata.systems.create(draft));
        return { ...choice, system: created, outcome: 'created' };
      }
      if (system && stamps)
        return { ...choice, system: await this.stamp(system, stamps), outcome: 'updated' };
      return choice;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      if (isConflict(error) && !isRetry) {
        await this.refresh();
        return this.ensure(choose, true);
      }
      return { system, gap: gap(error.code, `System ${(system ?? draft)?.name}`, error.message) };
    }
  }

  stamp(system: System, stamps: readonly Stamp[]): Promise<System> {
    return this.revise(system, (stored) => {
      const lacking = stamps.filter(({ name, value }) => !valuesOf(stored, name).includes(value));
      return lacking.length > 0
        ? { ...stored, additionalProperties: [...propertiesOf(stored), ...lacking] }
        : stored;
    });
  }

  private async revise({ uuid, name }: System, change: (stored: System) => System): Promise<System> {
    const stored = await this.blindata.systems.get(uuid);
    if (!stored) throw new Refusal(409, `The System ${name} was deleted meanwhile`);
    const revised = change(stored);
    return this.keep(revised === stored ? stored : await this.blindata.systems.replace(revised));
  }

  private async keep(system: System): Promise<System> {
    await this.remember([...(await this.all()).filter(({ uuid }) => uuid !== system.uuid), system]);
    return system;
  }

  /** Sorted, so that every instance picks the same of two Systems that claim one namespace. */
  private async remember(systems: System[]): Promise<System[]> {
    this.known = sortBy(systems, ({ name }) => name);
    await this.tenant.cache.set([[systemsKey(this.tenant), this.known]], this.tenant.systemsRefreshSeconds);
    return this.known;
  }
}

/** For a comparison, which writes nothing. A subject whose System is yet to be created or stamped gets none. */
export class ReadOnlySystems extends Systems {
  override async ensure(choose: (systems: readonly System[]) => Choice): Promise<Choice> {
    const choice = await this.find(choose);
    return choice.draft || choice.stamps ? {} : choice;
  }
}
