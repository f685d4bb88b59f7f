import { LRUCache } from 'lru-cache';
import { sortBy } from '../../../model/collections.js';
import { SpillMap } from '../../../runtime/spill-map.js';
import { type Blindata, Refusal } from '../client/blindata.js';
import type { Entity } from '../client/objects.js';
import type { Place } from '../tenant/changes.js';
import { isCreatedByUs } from '../tenant/stamps.js';
import { subjectsOf } from './revise.js';

interface Listing {
  entities: Promise<Namesakes>;
  trustedUntil: number;
}

/** A listing is trusted for longer the more it cost, and a small System's only for one batch. */
const TRUST_MS_PER_500_ENTITIES = 2000;
const LONGEST_TRUST_MS = 300_000;
/** Beyond those bounds, so that a sink before a large or slow catalog still spends its time on writing. */
const TRUST_PER_LISTING_TIME = 20;

/** Finds stored entities. No filter is known to ignore case, so each System is listed by the page. */
export class EntityIndex {
  private readonly listings = new LRUCache<string, Listing>({ max: 200 });

  /** To be called between batches. */
  dropExpired(): void {
    for (const [system, { trustedUntil }] of [...this.listings])
      if (trustedUntil <= Date.now()) this.listings.delete(system);
  }

  /** After a takeover, another instance may have created what the listings lack. */
  clear(): void {
    this.listings.clear();
  }

  /**
   * With `askAgain`, also asks Blindata for this very name: a write may have happened unseen.
   * If no entity has the name, it gives one that stands for `subject` under another.
   */
  async find(
    blindata: Blindata,
    place: Place,
    askAgain: boolean,
    subject?: string,
  ): Promise<Entity | undefined> {
    const listed = await this.listing(blindata, place.system.uuid).catch((error: unknown) => {
      // One bad entity can make a listing fail. Where case counts, asking by name finds as much.
      if (error instanceof Refusal && !place.ignoresCase) return undefined;
      throw error;
    });
    const entities = listed ?? new Namesakes();
    if (askAgain || !listed) {
      for await (const entity of blindata.entities.list({ system: place.system.uuid, name: place.name }))
        entities.add(listedOf(entity), subjectsOf(entity));
    }
    const fitting = entities.of(place.name).filter((listed) => fitOf(listed, place) !== undefined);
    // A crawler's entity comes before one of ours.
    for (const candidate of sortBy(
      fitting,
      (listed) => `${listed.isOurs} ${fitOf(listed, place)} ${listed.schema} ${listed.name}`,
    )) {
      const entity = await blindata.entities.get(candidate.uuid);
      if (entity && isAt(entity, place)) return entity;
      entities.delete(candidate);
    }
    const uuid = subject && entities.standingFor(subject);
    const renamed = uuid ? await blindata.entities.get(uuid) : undefined;
    return subject && renamed && subjectsOf(renamed).includes(subject) ? renamed : undefined;
  }

  async remember(entity: Entity): Promise<void> {
    const entities = await this.listings.get(entity.system.uuid)?.entities.catch(() => undefined);
    if (entities) entities.add(listedOf(entity), subjectsOf(entity));
  }

  private async listing(blindata: Blindata, system: string): Listing['entities'] {
    const known = this.listings.get(system);
    if (known) return known.entities;
    const list = async (): Listing['entities'] => {
      const entities = new Namesakes();
      const startedAt = Date.now();
      let count = 0;
      for await (const entity of blindata.entities.list({ system })) {
        entities.add(listedOf(entity), subjectsOf(entity));
        count += 1;
      }
      listing.trustedUntil = Date.now() + trustMs(count, Date.now() - startedAt);
      return entities;
    };
    const listing: Listing = { entities: list(), trustedUntil: 0 };
    this.listings.set(system, listing);
    listing.entities.catch(() => this.listings.delete(system));
    return listing.entities;
  }
}

function trustMs(entities: number, listingMs: number): number {
  const bySize = Math.min(Math.floor(entities / 500) * TRUST_MS_PER_500_ENTITIES, LONGEST_TRUST_MS);
  return bySize && Math.max(bySize, listingMs * TRUST_PER_LISTING_TIME);
}

export function isAt(entity: Entity, place: Place): boolean {
  return entity.system.uuid === place.system.uuid && fitOf(listedOf(entity), place) !== undefined;
}

/** A crawler may have stored `schema` where we have `database.schema`. */
export function lacksDatabase(entity: Entity, place: Place): boolean {
  return fitOf(listedOf(entity), place) === 'without database';
}

/** The names sort from the best fit to the worst. */
export function fitOf(
  { schema, name, isOurs }: Listed,
  place: Place,
): 'as named' | 'without database' | undefined {
  const same = (a: string, b: string): boolean =>
    place.ignoresCase ? a.toLowerCase() === b.toLowerCase() : a === b;
  if (!same(name, place.name)) return undefined;
  if (same(schema, place.schema)) return 'as named';
  return place.database && !isOurs && same(`${place.database}.${schema}`, place.schema)
    ? 'without database'
    : undefined;
}

export function listedOf(entity: Entity): Listed {
  return { uuid: entity.uuid, schema: entity.schema ?? '', name: entity.name, isOurs: isCreatedByUs(entity) };
}

export interface Listed {
  uuid: string;
  schema: string;
  name: string;
  isOurs: boolean;
}

/** The entities of a System by their name, in any case, and by their subjects. */
export class Namesakes {
  /** A later record of an entity replaces an earlier one. */
  private readonly byName = new SpillMap<Listed & { isDeleted?: true }>();
  private readonly bySubject = new SpillMap<string>();

  of(name: string): Listed[] {
    const byUuid = new Map(this.byName.all(name.toLowerCase()).map((listed) => [listed.uuid, listed]));
    return [...byUuid.values()].filter(({ isDeleted }) => !isDeleted);
  }

  /** The uuid of an entity that stands for the subject, whatever its name. */
  standingFor(subject: string): string | undefined {
    return this.bySubject.get(subject);
  }

  add(listed: Listed, subjects: readonly string[] = []): void {
    for (const subject of subjects) this.bySubject.set(subject, listed.uuid);
    this.byName.add(listed.name.toLowerCase(), listed);
  }

  delete(listed: Listed): void {
    this.byName.add(listed.name.toLowerCase(), { ...listed, isDeleted: true });
  }
}
