/** Whether a table or column that is gone is deleted from Blindata, or only marked stale. */
import type { Definition } from '../../../engine/definition.js';
import type { CurrentEntity, CurrentView } from '../../../model/current.js';
import { statementsAbout } from '../../../model/links.js';
import { listingsOf } from '../../../model/listings.js';
import { inventedColumns, wasRemovedByDrop } from '../../../model/removal.js';
import { standingOf } from '../../../model/standing.js';
import { ofKind } from '../../../model/statement.js';
import type { Subject } from '../../../model/subject.js';
import type { EntityChange, WantedEntity } from '../tenant/changes.js';
import { fieldName } from './wanted-entity.js';

/** Whether the table has been dropped, so that a sweep will remove it unless it is created again. */
export function awaitsRemoval(subject: Subject, { name, rules }: Definition): boolean {
  if (subject.ref.type !== 'dataset' || !rules.cleanup.enabled) return false;
  return ofKind(subject.statements, 'drop').length > 0 && standingOf(subject, name)?.droppedAt !== undefined;
}

/**
 * How withdrawn claims are shown where the policy forbids deleting. There is no mark for an entity that never stood
 * for a table of its own, such as a table's path or a name that a replay took back: Tributary deletes what it created.
 */
export function staleMarkFor(subject: Subject, claims: CurrentView['claims']): EntityChange['staleMark'] {
  if (claims.some(({ definition }) => wasRemovedByDrop(subject, definition))) return 'ALWAYS';
  // A failed run is no proof that the table is missing, so a crawler's entity is not marked because of it.
  const isOfFailedRun = subject.ref.type === 'dataset' && claims.some(({ state }) => state === 'hidden');
  return isOfFailedRun ? 'IF_CREATED_BY_US' : undefined;
}

/** Sorts the gone columns into those whose fields are deleted and those whose fields are marked. */
export function absentFields(
  subject: Subject,
  { goneColumns, definitions }: CurrentEntity,
  mayDelete: boolean,
): Pick<WantedEntity, 'removedFields' | 'goneFields' | 'hasWholeSchema'> {
  if (mayDelete || goneColumns.length === 0) return { removedFields: goneColumns.map(fieldName) };
  // A cleanupMode protects what once existed. A column that only Tributary's earlier rules invented never did.
  const invented = inventedColumns(subject);
  const isInvented = (column: string): boolean => invented.has(column.toLowerCase());
  const { schemas } = listingsOf(statementsAbout(subject, definitions));
  return {
    removedFields: goneColumns.filter(isInvented).map(fieldName),
    goneFields: goneColumns.filter((column) => !isInvented(column)).map(fieldName),
    hasWholeSchema: schemas.some(({ replaces }) => replaces) || undefined,
  };
}
