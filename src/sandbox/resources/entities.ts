import { z } from 'zod';
import { HttpError } from '../http/errors.js';
import { optional, optionalText, showDates } from './attributes.js';
import { entityTable, type Entity } from './entity-table.js';
import { fields } from './fields.js';
import { fieldsOf, planFields, replaceFields } from './nested-fields.js';
import type { Resource } from './resource.js';
import { MEMBER_KEY, memberBody, readMember, showMember } from './system-members.js';

const entityBody = memberBody.extend({
  tableType: optionalText,
  dataSet: optionalText,
  isHidden: optional(z.boolean()),
  isConsentView: optional(z.boolean()),
  // Fields have their own table; the entity keeps no copy of them.
  physicalFields: z
    .unknown()
    .optional()
    .transform(() => undefined),
});

export const entities: Resource<Entity> = {
  path: '/api/v1/physicalentities',
  table: entityTable,
  shape: entityBody,
  filters: MEMBER_KEY,
  sortable: ['schema', 'name', 'tableType'],

  write(body, { catalog, behaviour }, existing) {
    const entity = readMember(entityBody, body, catalog);
    // Its flows would be left naming a System that no longer has the entity.
    if (existing && existing.data.system !== entity.system) {
      throw new HttpError(400, 'A physical entity cannot move to another System');
    }
    if (behaviour.ignoreNestedFields) return catalog.table(entityTable).save(entity, existing);
    const plan = planFields(body, catalog, existing);
    const row = catalog.table(entityTable).save(entity, existing);
    replaceFields(plan, catalog, row);
    return row;
  },

  show: (row, context, request) => ({
    ...showMember(row),
    ...showDates(row),
    physicalFields: context.behaviour.hideFields
      ? []
      : fieldsOf(row, context.catalog).map((field) => fields.show(field, context, request)),
  }),
};
