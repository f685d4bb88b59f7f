import type { Row } from '../store/table.js';
import { showReference } from './attributes.js';
import { memberTable, type SystemMember } from './system-members.js';

// Kept apart from the entity resource, which nests fields, because fields in turn refer to entities.

export type Entity = SystemMember;

export const entityTable = memberTable('physical entity');

export function showEntityReference(row: Row<Entity>): object {
  return { ...showReference(row), schema: row.data.schema };
}

export function showEntityWithSystem(row: Row<Entity>): object {
  return { ...showEntityReference(row), system: showReference(row.data.system) };
}
