import { type Blindata, nothingIfRefused, Refusal } from '../../blindata/blindata.js';
import type { Entity, System } from '../../blindata/objects.js';
import { propertiesOf, valuesOf } from '../../blindata/properties.js';
import { type Definition, policyFor } from '../../config/definition.js';
import { distinct } from '../../model/collections.js';
import { subjectId } from '../../model/ref.js';
import type { Removal } from '../../model/removal.js';
import type { Cause } from '../records.js';
import type { EntityChange } from '../resolve/changes.js';
import { ownersOf, SYSTEM_STAMPS } from '../resolve/system-rules.js';
import { isAt } from '../sink/entity-index.js';
import { type Receipt, receiptKey } from '../sink/receipts.js';
import { STAMPS } from '../sink/stamps.js';
import type { Tenant } from '../tenant.js';
import type { Survey } from './sweep.js';

/**
 * The entities that carry the definition's claim for a subject that now lives elsewhere. It runs after
 * every subject has been rechecked. A claim for a subject that the catalog lacks proves nothing.
 */
export async function findMisplaced(
  blindata: Blindata,
  tenant: Tenant,
  definition: Definition,
  surveyed: Survey,
  systems: readonly System[],
): Promise<Removal[]> {
  const suspects: (Required<Pick<Removal, 'ref' | 'entity'>> & { isInPlace: boolean })[] = [];
  for (const { uuid, name: systemName } of systems) {
    for await (const entity of entitiesOf(blindata, uuid)) {
      for (const id of subjectsClaimed(entity, definition)) {
        const { ref, place } = surveyed.get(id) ?? {};
        if (!ref) continue;
        const where = {
          uuid: entity.uuid,
          system: { uuid, name: systemName },
          schema: entity.schema ?? '',
          name: entity.name,
        };
        suspects.push({ ref, entity: where, isInPlace: place !== undefined && isAt(entity, place) });
      }
    }
  }
  // The sink has the last word on which entity a subject has: it tells two in one place apart, and
  // while a new rule is being rolled out it may still follow the old one.
  const receipts = await tenant.cache.get<Receipt>(
    suspects.map(({ ref }) => receiptKey(tenant, definition.name, subjectId(ref))),
  );
  const housed = new Set(suspects.filter(({ isInPlace }) => isInPlace).map(({ ref }) => subjectId(ref)));
  return suspects
    .filter(({ ref, entity, isInPlace }, index) => {
      const receipt = receipts[index];
      // An entity goes only once its successor is there, or it is known that there is to be none.
      if (receipt)
        return receipt.stored ? receipt.stored.uuid !== entity.uuid : !receipt.isRefused && !isInPlace;
      return !isInPlace && (housed.has(subjectId(ref)) || !surveyed.get(subjectId(ref))?.isWanted);
    })
    .map(({ ref, entity }) => ({ ref, reason: 'MISPLACED', entity }));
}

/** With their stamps. A System that Blindata cannot list is left to the next reconcile, and holds up no other. */
async function* entitiesOf({ entities }: Blindata, system: string): AsyncGenerator<Entity> {
  try {
    for await (const listed of entities.list({ system })) {
      const isWhole = listed.physicalFields ?? listed.additionalProperties?.length;
      yield isWhole ? listed : ((await entities.get(listed.uuid)) ?? listed);
    }
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
  }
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
    const { uuid, ...place } = entity;
    return {
      causes: [cause],
      subject: subjectId(ref),
      connection: tenant.connection,
      ref,
      definitions: [definition.name],
      place: { ...place, ignoresCase: false },
      misplaced: uuid,
      mayCreate: false,
      mayReplaceDocumentation:
        ref.type === 'dataset' && policyFor(definition, ref.namespace).replaceUserDocumentation,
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
  const stamps: string[] = Object.values(SYSTEM_STAMPS);
  let removed = 0;
  for (const uuid of distinct(removals.flatMap(({ entity }) => entity?.system.uuid ?? []))) {
    const system = await blindata.systems.get(uuid).catch(nothingIfRefused);
    if (!system || !ownersOf(system).includes(definition.uuid)) continue;
    const properties = propertiesOf(system);
    // It was created with the owner's stamp and one other.
    if (
      system.description ||
      system.teamCode ||
      properties.length > 2 ||
      properties.some(({ name }) => !stamps.includes(name))
    )
      continue;
    try {
      if (!(await isEmpty(blindata.entities.list({ system: uuid })))) continue;
      if (!(await isEmpty(blindata.routines.list({ system: uuid })))) continue;
      await blindata.systems.remove(uuid);
      removed += 1;
    } catch (error) {
      // An empty System does no harm, and deleting one needs a permission of its own.
      if (!(error instanceof Refusal)) throw error;
    }
  }
  return removed;
}

function subjectsClaimed(entity: Entity, { uuid }: Definition): string[] {
  return valuesOf(entity, STAMPS.claim).flatMap((claim) =>
    claim.endsWith(`/${uuid}`) ? claim.slice(0, -uuid.length - 1) : [],
  );
}
