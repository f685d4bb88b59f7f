/** How an entity is recognized after a person has renamed it. Nothing here calls Blindata. */
import { distinct } from '../../../model/collections.js';
import { parseNamespace } from '../../../model/names/namespace.js';
import { subjectId } from '../../../model/ref.js';
import type { Entity } from '../client/objects.js';
import { valuesOf } from '../client/properties.js';
import type { Place } from '../tenant/changes.js';
import { JOB_TABLE_TYPE } from '../resolve/wanted-entity.js';
import { claimsOn } from '../tenant/claims.js';
import { isStale, ORIGIN } from '../tenant/stamps.js';

/** The subjects that the entity stands for. A stale one has no claim left, but still shows what it was. */
export function subjectsOf(entity: Entity): string[] {
  if (!isStale(entity)) return distinct(claimsOn(entity).map(({ subject }) => subject));
  const [namespace = ''] = valuesOf(entity, ORIGIN.namespace);
  const [spelling = ''] = valuesOf(entity, ORIGIN.name);
  if (entity.tableType === JOB_TABLE_TYPE) return [subjectId({ type: 'job', namespace, name: spelling })];
  const name = parseNamespace(namespace).store.ignoresCase ? spelling.toLowerCase() : spelling;
  return [subjectId({ type: 'dataset', namespace, name })];
}

/** Whether an entity that we created has another name than we gave it. */
export function isRenamedEntity(
  entity: Pick<Entity, 'schema' | 'name' | 'additionalProperties'>,
  place: Place,
): boolean {
  const [spelling = ''] = valuesOf(entity, ORIGIN.name);
  const differs = (stored: string, wanted: string): boolean => {
    if (stored === wanted) return false;
    if (!place.ignoresCase || stored.toLowerCase() !== wanted.toLowerCase()) return true;
    // Events can change the spelling too. The one that we last wrote is in the entity's properties.
    return !spelling.includes(stored);
  };
  return differs(entity.schema ?? '', place.schema) || differs(entity.name, place.name);
}
