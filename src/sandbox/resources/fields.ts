import { z } from 'zod';
import { HttpError, validate } from '../http/errors.js';
import type { Row, TableDefinition } from '../store/table.js';
import { catalogObject, optional, optionalText, reference, showAttributes, showDates } from './attributes.js';
import { entityTable, showEntityWithSystem, type Entity } from './entity-table.js';
import type { Resource } from './resource.js';

export const fieldAttributes = catalogObject.extend({
  type: optionalText,
  ordinalPosition: optional(z.int32()),
});
const fieldBody = fieldAttributes.extend({ physicalEntity: reference });

export type Field = { physicalEntity: Row<Entity>; name: string };

export const fieldTable: TableDefinition<Field> = {
  label: 'physical field',
  columns: { physicalEntityUuid: (field) => field.physicalEntity.uuid, name: (field) => field.name },
  key: ['physicalEntityUuid', 'name'],
};

export const fields: Resource<Field> = {
  path: '/api/v1/physicalfields',
  table: fieldTable,
  shape: fieldBody,
  filters: ['physicalEntityUuid'],
  sortable: ['name', 'type', 'ordinalPosition'],

  write(body, { catalog }, existing) {
    const attributes = validate(fieldBody, body);
    const physicalEntity = catalog.resolve(entityTable, attributes.physicalEntity);
    // Its flows would be left naming an entity that no longer has the field.
    if (existing && existing.data.physicalEntity !== physicalEntity) {
      throw new HttpError(400, 'A physical field cannot move to another entity');
    }
    return catalog.table(fieldTable).save({ ...attributes, physicalEntity }, existing);
  },

  show(row) {
    const physicalEntity = showEntityWithSystem(row.data.physicalEntity);
    return { ...showAttributes(row), ...showDates(row), physicalEntity };
  },
};
