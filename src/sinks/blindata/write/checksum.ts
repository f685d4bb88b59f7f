/** Lets a reconcile see in a listing that an entity is still as the sink left it. Nothing here calls Blindata. */
import { digest } from '../../../model/digest.js';
import { VERSION } from '../../../runtime/version.js';
import { type Entity, type Field, propertiesOf, valuesOf } from '../client/objects.js';
import type { Place, WantedEntity } from '../tenant/changes.js';
import { isStale, STAMPS } from '../tenant/stamps.js';
import type { Tenant } from '../tenant/tenant.js';

/**
 * Covers all that Tributary may write on an entity and its fields, in any order. It also covers what else decides how
 * a change is written, so that an upgrade or a new identity has every entity looked at again.
 */
export function checksumOf(entity: Entity, { deployment, definitions }: Tenant): string {
  const writer = [VERSION, deployment.mark, deployment.formerMarks, definitions.map(({ uuid }) => uuid)];
  return digest([writer, textOf(entity), entity.physicalFields?.map(textOf).sort()]);
}

/** Whether only a change to the entity itself, or to what is wanted of it, could make another write necessary. */
export function isSettled(entity: Entity, place: Place, { removedFields }: WantedEntity): boolean {
  // A stale field can go once the flows and checks that people tied to it have gone.
  const awaitsDeletion = removedFields.length > 0 && (entity.physicalFields ?? []).some(isStale);
  const isContested = place.mappedRival !== undefined || valuesOf(entity, STAMPS.database).length > 1;
  return !awaitsDeletion && !isContested;
}

/** A database cannot store the null character, so it cannot occur in the parts that it separates. */
function textOf(object: Entity | Field): string {
  const { uuid, name, schema, description, tableType, type, ordinalPosition } = object;
  const properties = propertiesOf(object).map((property) => `${property.name}\0${property.value ?? ''}`);
  return [uuid, name, schema, description, tableType, type, ordinalPosition, ...properties.sort()].join('\0');
}
