import { type Definition, policyFor } from '../../engine/definition.js';
import type { Cause } from '../../engine/records.js';
import type { Survey } from '../../engine/survey.js';
import { distinct } from '../../model/collections.js';
import { subjectId } from '../../model/ref.js';
import type { Removal } from '../../model/removal.js';
import { SpillMap } from '../../runtime/spill-map.js';
import { type Blindata, Refusal } from './client/blindata.js';
import { type Entity, propertiesOf, type System } from './client/objects.js';
import { entitiesWithClaims } from './compare/listings.js';
import { type Locator, locator, placementOf } from './resolve/places.js';
import { ownersOf, SYSTEM_STAMPS } from './resolve/system-rules.js';
import type { EntityChange } from './tenant/changes.js';
import { claimantOf, claimsOn } from './tenant/claims.js';
import { hasPeoplesWork } from './tenant/stamps.js';
import type { Tenant } from './tenant/tenant.js';
import { contestFor } from './write/database-contest.js';
import { lacksDatabase } from './write/entity-index.js';
import { type WriteCacheEntry, entityKey } from './write/write-cache.js';

interface Suspect extends Required<Pick<Removal, 'ref' | 'entity'>> {
  isInPlace: boolean;
  /** It is a crawled table that a mapping has given to another database. */
  isOutranked: boolean;
}

/**
 * The entities that carry the definition's claim for a subject that now lives elsewhere. It runs after
 * the doubted subjects have been rechecked. A claim for a subject that the catalog lacks proves nothing.
 */
export async function findMisplaced(
  blindata: Blindata,
  tenant: Tenant,
  definition: Definition,
  surveyed: Survey,
  systems: readonly System[],
): Promise<Removal[]> {
  const locate = locator(definition, systems);
  const removals: Removal[] = [];
  /** The subjects that have an entity in the right place. */
  const housed = new SpillMap<true>();
  const awaitingSuccessor: Suspect[] = [];
  for (const system of systems) {
    try {
      for await (const entities of entitiesWithClaims(blindata, tenant, system, { withFields: false })) {
        const suspects = entities.flatMap((entity) =>
          suspectsOn(entity, system, surveyed, locate, tenant, definition),
        );
        const cacheEntries = await tenant.cache.get<WriteCacheEntry>(
          suspects.map(({ ref }) => entityKey(tenant, definition.name, subjectId(ref))),
        );
        suspects.forEach((suspect, index) => {
          const cacheEntry = cacheEntries[index];
          if (suspect.isInPlace) housed.set(subjectId(suspect.ref), true);
          if (suspect.isOutranked || (cacheEntry && isReplaced(suspect, cacheEntry)))
            removals.push(removalOf(suspect));
          else if (!cacheEntry && !suspect.isInPlace) awaitingSuccessor.push(suspect);
        });
      }
    } catch (error) {
      // A System that cannot be listed proves nothing, and holds up no other.
      if (!(error instanceof Refusal)) throw error;
    }
  }
  // An entity goes only once its successor is there, or it is known that there is to be none.
  const succeeded = awaitingSuccessor.filter(
    ({ ref }) => housed.has(subjectId(ref)) || !surveyed.get(subjectId(ref))?.isWanted,
  );
  housed.clear();
  return removals.concat(succeeded.map(removalOf));
}

/**
 * The sink has the last word on which entity a subject has: it tells two in one place apart, and while a new rule is
 * being rolled out it may still follow the old one.
 */
function isReplaced({ entity, isInPlace }: Suspect, { stored, isRefused }: WriteCacheEntry): boolean {
  return stored ? stored.uuid !== entity.uuid : !isRefused && !isInPlace;
}

function removalOf({ ref, entity }: Suspect): Removal {
  return { ref, reason: 'MISPLACED', entity };
}

/** The changes that have the sink take the definition's claim off those entities. */
export function releasesOf(
  removals: readonly Removal[],
  tenant: Tenant,
  definition: Definition,
  cause: Cause,
): EntityChange[] {
  return removals.flatMap(({ ref, entity }): EntityChange | [] => {
    if (!entity) return [];
    const { uuid, system, predecessors } = entity;
    return {
      causes: [cause],
      subject: subjectId(ref),
      connection: tenant.connection,
      ref,
      definitions: [definition.name],
      predecessors,
      // The names that the entity should have there. They show whether a person has renamed it.
      place: placementOf(definition, ref).placeIn({ system }),
      misplaced: uuid,
      mayCreate: false,
      mayReplaceDocumentation: ref.type === 'dataset' && policyFor(definition, ref).replaceUserDocumentation,
    };
  });
}

/** Deletes the Systems that those removals have emptied, if the definition created them and nobody has touched them. */
export async function removeEmptiedSystems(
  blindata: Blindata,
  definition: Definition,
  removals: readonly Removal[],
): Promise<number> {
  const isEmpty = async (objects: AsyncIterable<unknown>): Promise<boolean> =>
    Boolean((await objects[Symbol.asyncIterator]().next()).done);
  let removed = 0;
  for (const uuid of distinct(removals.flatMap(({ entity }) => entity?.system.uuid ?? []))) {
    try {
      const system = await blindata.systems.get(uuid);
      if (!system || !ownersOf(system).includes(definition.uuid) || isTouched(system)) continue;
      if (
        !(await isEmpty(blindata.entities.list({ system: uuid }))) ||
        !(await isEmpty(blindata.routines.list({ system: uuid })))
      )
        continue;
      await blindata.systems.remove(uuid);
      removed += 1;
    } catch (error) {
      // An empty System does no harm, and deleting one needs a permission of its own.
      if (!(error instanceof Refusal)) throw error;
    }
  }
  return removed;
}

/** A System is created with its owner's stamp and one other. Any more is a mapping that somebody relies on. */
function isTouched(system: System): boolean {
  const stamps: string[] = Object.values(SYSTEM_STAMPS);
  const foreign = propertiesOf(system).filter(({ name }) => !stamps.includes(name));
  return (
    foreign.length > 0 ||
    propertiesOf(system).length - ownersOf(system).length > 1 ||
    hasPeoplesWork({ ...system, additionalProperties: [] })
  );
}

function suspectsOn(
  entity: Entity,
  system: System,
  surveyed: Survey,
  locate: Locator,
  tenant: Tenant,
  definition: Definition,
): Suspect[] {
  const claims = claimsOn(entity);
  return distinct(claims.map(({ subject }) => subject)).flatMap((id): Suspect | [] => {
    const { ref, spelling, isWanted, predecessors } = surveyed.get(id) ?? {};
    if (!ref) return [];
    const claimant = claimantOf(tenant, [definition.name], predecessors);
    if (!claims.some((claim) => claim.subject === id && claimant.owns(claim))) return [];
    const place = isWanted ? locate(ref, spelling).place : undefined;
    const contest = place && lacksDatabase(entity, place) ? contestFor(entity, id, place) : undefined;
    // A subject has one name in a System, so an entity of another name there is its own, renamed.
    const isInPlace = place?.system.uuid === system.uuid;
    return {
      ref,
      entity: {
        uuid: entity.uuid,
        system: { uuid: system.uuid, name: system.name },
        schema: entity.schema ?? '',
        name: entity.name,
        predecessors: predecessors?.length ? predecessors : undefined,
      },
      isInPlace,
      isOutranked: isInPlace && contest !== undefined && contest.hasTable && contest.isOutranked,
    };
  });
}
